import json

FILES = 100_000
# Each with its tool, its arguments, and its target as a multiple of `python -c pass`.
CALLS = {
    "a file": ("Edit", {"file_path": "src/app.py"}, 4),
    "a plain command": ("Bash", {"command": "go test ./..."}, 4),
    "a joined line": ("Bash", {"command": "cd src && go test ./... 2>&1 | tail -20; ls *.py"}, 5),
    "a host of 30,000 characters": ("WebFetch", {"url": f"https://{'a' * 30_000}!/"}, 5),
    f"a search of {FILES:,} files": ("Grep", {"pattern": "x"}, 40),
}


def write_tree(root):
    (root / ".git").mkdir()
    (root / ".gitignore").write_text(".env\n*.log\nbuild/\n")
    (root / ".env").touch()
    for number in range(FILES // 20):
        folder = root / f"src/package{number // 50}/part{number}"
        folder.mkdir(parents=True)
        for index in range(20):
            (folder / f"module{index}.py").touch()


def measure(bench):
    root, path = bench.workspace(3, 5), bench.scratch / "event.json"
    write_tree(root)
    arguments = ["hook", "claude-code", "squad1"]
    for kind, (tool, given, target) in CALLS.items():
        event = {"hook_event_name": "PreToolUse", "cwd": str(root), "tool_name": tool, "tool_input": given}
        path.write_text(json.dumps(event))
        bench.run([bench.command, *arguments], root, stdin=path)
        bench.against_python(f"hook: {kind}", arguments, root, target, runs=21, stdin=path)
