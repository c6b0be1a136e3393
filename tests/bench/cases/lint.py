import json


def _globs(bench, axis, count):
    root = bench.workspace(0, 0)
    globs = [f"**/folder{number}/**" if number % 2 else f"**/*.kind{number}" for number in range(count)]
    grant = f'{{ grant = "allow", deny_paths = {json.dumps(globs)} }}'
    (root / ".contenox/agents.toml").write_text(f"[envelopes.many]\nfiles.{axis} = {grant}\n")
    return bench.run([bench.command, "lint"], root, exits=(0, 1))


def measure(bench):
    usual = bench.workspace(3, 5)
    bench.against_python("lint: 3 envelopes, 5 agents", ["lint"], usual, 25, exits=(0, 1))
    bench.against_python("lint --diff: the same, with fixes proved", ["lint", "--diff"], usual, 100, exits=(0, 1))
    for axis in ("write", "read"):
        (small, _), (large, megabytes) = (_globs(bench, axis, count) for count in (200, 2000))
        figure = f"{large / small:.1f}x ({large:.1f} s, {megabytes:.0f} MB)"
        met = large <= 12 * small and megabytes <= 250
        bench.report(f"lint: 2000 {axis} globs against 200", figure, "12x, 250 MB", met)
