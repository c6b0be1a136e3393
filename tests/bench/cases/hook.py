import json

CALLS = {"a file": ("Edit", {"file_path": "src/app.py"}), "a plain command": ("Bash", {"command": "go test ./..."})}


def measure(bench):
    root, path = bench.workspace(3, 5), bench.scratch / "event.json"
    arguments = ["hook", "claude-code", "squad1"]
    for kind, (tool, given) in CALLS.items():
        event = {"hook_event_name": "PreToolUse", "cwd": str(root), "tool_name": tool, "tool_input": given}
        path.write_text(json.dumps(event))
        bench.run([bench.command, *arguments], root, stdin=path)
        bench.against_python(f"hook, nothing changed: {kind}", arguments, root, 8, runs=21, stdin=path)
