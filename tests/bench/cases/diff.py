import json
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
    _folders(bench)
    _many_braces(bench)


def _many_braces(bench):
    root = bench.scratch / "diff-braces"
    (root / ".contenox").mkdir(parents=True)
    globs = json.dumps([f"**/d{number}/" + "{a,b}" * 11 for number in range(180)])
    (root / ".contenox/agents.toml").write_text(f'envelopes.a.files.read = {{ grant = "allow", deny_paths = {globs} }}')
    seconds = bench.run([bench.command, "diff", "default", "a"], root, exits=(1,))[0]
    bench.report("diff: 180 globs of 2,048 patterns against default", f"{seconds:.2f} s", "5 s", seconds < 5)


def _folders_that_differ_in_one_line(bench, scale):
    root = bench.workspace(100 * scale, 200 * scale)
    config = root / ".contenox/agents.toml"
    bench.run([bench.command, "render", "--out", "old"], root)
    config.write_text(config.read_text().replace('"make check7"', '"make check7", "ls"'))
    bench.run([bench.command, "render", "--out", "new"], root)
    runs = [bench.run([bench.command, "diff", "old/", "new/"], root, exits=(1,)) for _ in range(3)]
    return median(seconds for seconds, _ in runs), max(megabytes for _, megabytes in runs)


def _folders(bench):
    (usual, _), (seconds, megabytes) = (_folders_that_differ_in_one_line(bench, scale) for scale in (1, 10))
    figure = f"{seconds / usual:.1f}x ({seconds:.2f} s, {megabytes:.0f} MB)"
    holds = seconds <= min(12 * usual, 2) and megabytes <= 250
    bench.report("diff of folders, one line: ten times 100 and 200", figure, "12x, 2 s, 250 MB", holds)
