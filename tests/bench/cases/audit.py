def measure(bench):
    usual = bench.workspace(3, 5)
    bench.against_python("audit default", ["audit", "default"], usual, 25)
    bench.against_python("audit: 100 envelopes, 200 agents", ["audit"], bench.workspace(100, 200), 250, runs=3)
    bench.against_python("harden default", ["harden", "default"], usual, 150, runs=3)
