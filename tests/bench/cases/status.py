def measure(bench):
    bench.against_python("status: 1000 envelopes, 2000 agents", ["status"], bench.workspace(1000, 2000), 250, runs=3)
