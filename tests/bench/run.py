"""Time the installed command as whole processes, and exit 1 if a target is missed."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import permutations
from pathlib import Path
from statistics import median

from workspaces import write_workspace

SHIPPED = ("read_only", "ask_always", "auto_edit", "default", "strict", "acpx", "oracle", "serve")
LINES = (
    "git status", "go test ./pkg{n}", "ls -la && cat notes{n}.txt", "grep -r 'todo {n}' . | wc -l", "rm -rf build{n}",
    "echo $(date) > log{n}", "sh -c 'make t{n}'", "for f in a{n} b; do cat $f; done", "npm test -- -t case{n}",
)  # fmt: skip


class Bench:
    def __init__(self, scratch, bin_folder):
        self.scratch, self.missed = scratch, 0
        self.python, self.command = str(bin_folder / "python"), str(bin_folder / "contenox-render")
        (scratch / "home").mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home")}

    def run(self, argv, cwd, exits=(0,)):
        """Seconds, and peak memory in MB."""
        started = time.perf_counter()
        process = subprocess.Popen(argv, cwd=cwd, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in exits:
            sys.exit(f"{argv} exited with {process.returncode}")
        return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    def report(self, case, figure, target, met):
        self.missed += not met
        print(f"{case:<52}{figure:<32}{target:<18}{'ok' if met else 'MISSED'}", flush=True)

    def workspace(self, envelopes, agents):
        root = self.scratch / f"workspace-{envelopes}"
        write_workspace(root, envelopes, agents)
        return root

    def render(self, envelopes, agents, runs, unchanged_target, empty_target):
        root = self.workspace(envelopes, agents)
        for case, target in (("empty output folder", empty_target), ("nothing changed", unchanged_target)):
            bare, samples = [], []
            for _ in range(runs):
                for name in (".generated", ".render-cache") if case.startswith("empty") else ():
                    shutil.rmtree(root / ".contenox" / name, ignore_errors=True)
                bare += [self.run([self.python, "-c", "pass"], root)[0] for _ in range(3)]
                samples.append(self.run([self.command], root))
            seconds, memory = median(each for each, _ in samples), max(each for _, each in samples)
            ratio = seconds / median(bare)
            figure = f"{ratio:.1f}x ({seconds * 1000:.0f} ms, {memory:.0f} MB)"
            met = ratio <= target and memory <= 150
            self.report(f"{envelopes} envelopes, {agents} agents: {case}", figure, f"{target}x, 150 MB", met)

    def calls(self, kind, total, target):
        chance, path = random.Random(1), self.scratch / "calls.jsonl"
        with path.open("w") as stream:
            for n in range(total):
                if kind == "file":
                    folder = chance.choice(("src/app", "/home/user/project/docs", ".git", "/home/user/.ssh"))
                    tool, args = chance.choice(("read_file", "write_file")), {"path": f"{folder}/file{n}.py"}
                else:
                    tool, args = "local_shell", {"command": chance.choice(LINES).format(n=n), "shell": n % 2 == 0}
                toolset = "local_fs" if kind == "file" else "local_shell"
                print(json.dumps({"tools": toolset, "tool": tool, "args": args}), file=stream)
        runs = [self.run([self.command, "explain", "default", "--calls", str(path)], self.scratch) for _ in range(3)]
        rate = total / median(seconds for seconds, _ in runs)
        figure = f"{rate:,.0f} a second ({runs[0][1]:.0f} MB)"
        self.report(f"explain --calls: {total:,} {kind} calls", figure, f"{target:,} a second", rate >= target)

    def diffs(self):
        pairs = permutations(SHIPPED, 2)
        worst = max(self.run([self.command, "diff", *pair], self.scratch, exits=(0, 1))[0] for pair in pairs)
        self.report("diff: slowest pair of shipped envelopes", f"{worst:.2f} s", "1 s", worst < 1)
        root = self.workspace(100, 200)
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "base"]):
            self.run(["git", *words], root)
        rule = 'tools = "local_fs", tool = "*", when_key = "path", when_op = "glob", when_value = "**/vault/**"'
        with (root / ".contenox/agents.toml").open("a") as stream:
            stream.write(f"\n[envelopes.read_only]\nalways_deny = [{{ {rule} }}]\n")
        seconds = median(self.run([self.command, "diff", "--base", "HEAD"], root, exits=(1,))[0] for _ in range(3))
        self.report("diff --base: read_only edited, 100 and 200", f"{seconds:.2f} s", "5 s", seconds < 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venv", type=Path, help="time this install instead of making a fresh one")
    venv = parser.parse_args().venv
    with tempfile.TemporaryDirectory() as folder:
        if venv is None:
            venv = Path(folder, "venv")
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            install = [venv / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*install, Path(__file__).resolve().parents[2]], check=True)
        bench = Bench(Path(folder), venv.absolute() / "bin")
        print(f"{'CASE':<52}{'MEASURED':<32}TARGET")
        bench.render(3, 5, runs=21, unchanged_target=2.5, empty_target=14)
        bench.render(1000, 2000, runs=9, unchanged_target=25, empty_target=100)
        bench.calls("file", 200_000, target=20_000)
        bench.calls("shell", 50_000, target=5_000)
        bench.diffs()
    return int(bench.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
