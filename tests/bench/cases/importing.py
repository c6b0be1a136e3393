import json

_ACTIONS = ("deny", "allow", "approve")


def _interleaved(count):
    """Globs of every action in turn, each followed by a rule on a connected tool."""
    for n in range(count):
        glob = (f"**/d{n}/**", f"src/m{n}/**", f"**/*.e{n}", f"docs/f{n}*")[n % 4]
        tool, action = ("read_file", "write_file", "*")[n % 3], _ACTIONS[n // 3 % 3]
        when = [{"key": "path", "op": "glob", "value": glob}]
        yield {"tools": "local_fs", "tool": tool, "action": action, "when": when}
        yield {"tools": f"s{n % 40}", "tool": f"t{n}", "action": _ACTIONS[n % 3]}


_KINDS = {
    "commands": ("Bash(make run{}:*)", "Bash(make drop{}:*)"),
    "paths": ("Edit(src{}/**)", "Read(vault{}/*.key)"),
    "servers": ("mcp__forge__get{}", "mcp__s{}__put"),
}


def _settings(kind, count):
    allow, deny = ([rule.format(n) for n in range(count)] for rule in _KINDS[kind])
    return {"allow": allow, "deny": deny}


def measure(bench):
    root = bench.scratch / "importing"
    root.mkdir()
    rules = {
        "allow": [f"Bash(tool{n} run:*)" for n in range(300)],
        "deny": [*(f"Bash(tool{n} drop:*)" for n in range(100)), *(f"Read(vault{n}/*.key)" for n in range(100))],
    }
    (root / "settings.json").write_text(json.dumps({"permissions": rules}))
    bench.run([bench.command, "render", "default", "--out", "."], root)
    for label, file in (("the default policy", "hitl-policy-default.json"), ("500 settings rules", "settings.json")):
        seconds = min(bench.run([bench.command, "import", file], root)[0] for _ in range(3))
        bench.report(f"import: {label}", f"{seconds:.2f} s", "2 s", seconds < 2)
    (root / "large.json").write_text(json.dumps({"rules": list(_interleaved(150))}))
    seconds = min(bench.run([bench.command, "import", "large.json"], root)[0] for _ in range(3))
    bench.report("import: 150 interleaved globs, 150 tools", f"{seconds:.2f} s", "5 s", seconds < 5)
    for kind in _KINDS:
        times = []
        for count in (200, 2000):
            (root / "settings.json").write_text(json.dumps({"permissions": _settings(kind, count)}))
            times.append(min(bench.run([bench.command, "import", "settings.json"], root)[0] for _ in range(2)))
        ratio = times[1] / times[0]
        bench.report(f"import: {kind}, 400 to 4,000 rules", f"{ratio:.1f}x ({times[1]:.2f} s)", "12x", ratio <= 12)
