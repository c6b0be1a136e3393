import json
import shutil
import subprocess
from statistics import median

RUNS = 15


def beside_a_bare_engine(bench, case, root, target):
    settings = bench.scratch / "bare.json"
    filesystem = {"denyRead": [], "allowWrite": [str(root)], "denyWrite": []}
    settings.write_text(json.dumps({"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": filesystem}))
    commands = (["srt", "--settings", settings, "--", "true"], [bench.command, "sandbox", "squad0", "--", "true"])
    samples = [[bench.run(command, root)[0] for command in commands] for _ in range(RUNS)]
    bare, ours = map(median, zip(*samples, strict=True))
    bench.report(case, f"{ours / bare:.2f}x srt ({ours * 1000:.0f} ms)", f"{target}x srt", ours / bare <= target)


def measure(bench):
    if not shutil.which("srt"):
        print("sandbox: skipped, as srt is not on PATH")
        return
    root = bench.workspace(3, 5)
    with (root / ".contenox/agents.toml").open("a") as stream:
        stream.write("\n[sandbox.squad0]\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    (root / ".env").write_text("A=1\n")
    beside_a_bare_engine(bench, "sandbox: a command that does nothing", root, 1.4)
    for number in range(100_000):
        folder = root / f"packages/p{number // 1000}/m{number // 20}"
        if number % 20 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{number}.{'pem' if number % 5000 == 0 else 'js'}").touch()
    beside_a_bare_engine(bench, "sandbox: the same, among 100,000 files", root, 2.5)
