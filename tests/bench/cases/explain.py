import json
import random
from statistics import median

LINES = (
    "git status", "go test ./pkg{n}", "ls -la && cat notes{n}.txt", "grep -r 'todo {n}' . | wc -l", "rm -rf build{n}",
    "echo $(date) > log{n}", "sh -c 'make t{n}'", "for f in a{n} b; do cat $f; done", "npm test -- -t case{n}",
)  # fmt: skip


def calls(bench, kind, total, target):
    chance, path = random.Random(1), bench.scratch / "calls.jsonl"
    with path.open("w") as stream:
        for n in range(total):
            if kind == "file":
                folder = chance.choice(("src/app", "/home/user/project/docs", ".git", "/home/user/.ssh"))
                tool, args = chance.choice(("read_file", "write_file")), {"path": f"{folder}/file{n}.py"}
            else:
                tool, args = "local_shell", {"command": chance.choice(LINES).format(n=n), "shell": n % 2 == 0}
            toolset = "local_fs" if kind == "file" else "local_shell"
            print(json.dumps({"tools": toolset, "tool": tool, "args": args}), file=stream)
    runs = [bench.run([bench.command, "explain", "default", "--calls", str(path)], bench.scratch) for _ in range(3)]
    rate = total / median(seconds for seconds, _ in runs)
    figure = f"{rate:,.0f} a second ({runs[0][1]:.0f} MB)"
    bench.report(f"explain --calls: {total:,} {kind} calls", figure, f"{target:,} a second", rate >= target)


def measure(bench):
    calls(bench, "file", 200_000, target=20_000)
    calls(bench, "shell", 50_000, target=5_000)
