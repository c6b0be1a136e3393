from itertools import permutations
from statistics import median

SHIPPED = ("read_only", "ask_always", "auto_edit", "default", "strict", "acpx", "oracle", "serve")


def measure(bench):
    pairs = permutations(SHIPPED, 2)
    worst = max(bench.run([bench.command, "diff", *pair], bench.scratch, exits=(0, 1))[0] for pair in pairs)
    bench.report("diff: slowest pair of shipped envelopes", f"{worst:.2f} s", "1 s", worst < 1)
    root = bench.workspace(100, 200)
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "base"]):
        bench.run(["git", *words], root)
    rule = 'tools = "local_fs", tool = "*", when_key = "path", when_op = "glob", when_value = "**/vault/**"'
    with (root / ".contenox/agents.toml").open("a") as stream:
        stream.write(f"\n[envelopes.read_only]\nalways_deny = [{{ {rule} }}]\n")
    seconds = median(bench.run([bench.command, "diff", "--base", "HEAD"], root, exits=(1,))[0] for _ in range(3))
    bench.report("diff --base: read_only edited, 100 and 200", f"{seconds:.2f} s", "5 s", seconds < 5)
