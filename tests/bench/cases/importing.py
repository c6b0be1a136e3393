import json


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
