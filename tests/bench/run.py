"""Time the installed command as whole processes, and exit 1 if a target is missed."""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from workspaces import write_workspace


class Bench:
    def __init__(self, scratch, bin_folder):
        self.scratch, self.missed = scratch, 0
        self.python, self.command = str(bin_folder / "python"), str(bin_folder / "contenox-render")
        (scratch / "home").mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home")}

    def run(self, argv, cwd, exits=(0,), stdin=os.devnull):
        """Seconds, and peak memory in MB."""
        started = time.perf_counter()
        with open(stdin, "rb") as given:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(argv, cwd=cwd, env=self.env, stdin=given, stdout=quiet, stderr=quiet)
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
        root = Path(tempfile.mkdtemp(prefix="workspace-", dir=self.scratch))
        write_workspace(root, envelopes, agents)
        return root

    def against_python(self, case, arguments, cwd, target, runs=9, megabytes=150, before=None, **options):
        """Report the command's median time as a multiple of `python -c pass`, which is timed between its runs."""
        bare, samples = [], []
        for _ in range(runs):
            if before:
                before()
            bare += [self.run([self.python, "-c", "pass"], cwd)[0] for _ in range(3)]
            samples.append(self.run([self.command, *arguments], cwd, **options))
        seconds, memory = median(each for each, _ in samples), max(each for _, each in samples)
        ratio = seconds / median(bare)
        figure = f"{ratio:.1f}x ({seconds * 1000:.0f} ms, {memory:.0f} MB)"
        self.report(case, figure, f"{target}x, {megabytes} MB", ratio <= target and memory <= megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venv", type=Path, help="time this install instead of making a fresh one")
    parser.add_argument("topics", nargs="*", help="only these files of cases/")
    options = parser.parse_args()
    venv = options.venv
    with tempfile.TemporaryDirectory() as folder:
        if venv is None:
            venv = Path(folder, "venv")
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            install = [venv / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*install, f"{Path(__file__).resolve().parents[2]}[lsp]"], check=True)
        bench = Bench(Path(folder), venv.absolute() / "bin")
        print(f"{'CASE':<52}{'MEASURED':<32}TARGET")
        for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
            if not options.topics or path.stem in options.topics:
                runpy.run_path(str(path))["measure"](bench)
    return int(bench.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
