import errno
import os
import pty
import resource
import signal
import subprocess
import sys

import pytest

import contenox_render
from contenox_render.cli import console
from support import COMMAND, CONFIG, contents

# Runs the command, and sends itself a signal just before the Nth call that changes the disk.
SIGNALLED = """
import os, signal, sys
from contenox_render.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
left, number = int(sys.argv[1]), int(sys.argv[2])
def counted(real):
    def call(*arguments):
        global left
        left -= 1
        if left == 0:
            os.kill(os.getpid(), number)
        return real(*arguments)
    return call
os.write, os.replace, os.unlink = map(counted, (os.write, os.replace, os.unlink))
sys.exit(main(sys.argv[3:]))
"""


def signalled(step, number, *argv):
    return subprocess.run(
        [sys.executable, "-c", SIGNALLED, str(step), str(int(number)), *argv], capture_output=True, text=True
    )


@pytest.fixture
def stale(ws):
    """An --out folder in which the next render must change one file, create one and remove one."""
    ws.config("[envelopes.kept]\n[envelopes.gone]")
    ws.run("--out", "out")
    ws.config("[envelopes.kept]\nshell = 'deny'\n[envelopes.new]")
    return ws.root / "out"


def assert_one_line(result, code, words):
    assert result.code == code
    assert len([line for line in result.err.splitlines() if not line.startswith("  help")]) == 1
    assert words in result.err


def test_killed_at_any_step_every_file_is_whole_and_the_next_run_heals(ws, stale):
    old, new = contents(stale), contenox_render.load(ws.root).files()
    for step in range(1, 50):
        for path in stale.iterdir():
            path.unlink()
        for name, data in old.items():
            (stale / name).write_bytes(data)
        if signalled(step, signal.SIGKILL, "--out", "out").returncode == 0:
            break
        for name, data in contents(stale).items():
            assert name.startswith(".") or data in (old.get(name), new.get(name))
        assert ws.run("--out", "out").code == 0
        assert contents(stale) == new | {".contenox-render-files": "".join(f"{name}\n" for name in new).encode()}
    assert 8 < step < 49


def test_ctrl_c(stale):
    before = contents(stale)
    done = signalled(2, signal.SIGINT, "--out", "out")
    assert (done.returncode, done.stderr) == (130, "contenox-render: interrupted\n")
    assert contents(stale) == before


def test_eight_renders_at_once(ws):
    for number in range(20):
        ws.agent(f"agent{number}")
    ws.write(".contenox/.generated/hitl-policy-orphan.json", "{}")
    runs = [subprocess.Popen(COMMAND, stdout=subprocess.DEVNULL) for _ in range(8)]
    assert [run.wait() for run in runs] == [0] * 8
    assert contents(ws.generated) == contenox_render.load(ws.root).files()


@pytest.mark.parametrize(("call", "number"), [("write", errno.ENOSPC), ("open", errno.EACCES), ("open", errno.EROFS)])
def test_a_full_disk_or_a_read_only_folder(ws, stale, monkeypatch, call, number):
    """Simulated, as root may write anywhere and a test cannot fill a disk. The first file still succeeds."""
    before, real, changes = contents(stale), getattr(os, call), []

    def failing(target, argument, *others):
        if call == "write" or argument & os.O_CREAT:
            changes.append(target)
            if len(changes) > 1:
                raise OSError(number, os.strerror(number))
        return real(target, argument, *others)

    monkeypatch.setattr(os, call, failing)
    assert_one_line(ws.run("--out", "out"), 2, f"out: error: cannot write here: {os.strerror(number)}")
    assert contents(stale) == before


def test_a_write_that_the_system_cuts_short(ws, stale):
    before = contents(stale)
    result = ws.spawn("--out", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert_one_line(result, 2, "cannot write here: File too large")
    assert contents(stale) == before


@pytest.mark.parametrize("is_link", [True, False])
def test_a_link_or_folder_in_a_files_place(ws, is_link):
    ws.run()
    precious, place = ws.write("precious/notes", "mine"), ws.generated / "hitl-policy-strict.json"
    place.unlink()
    place.symlink_to(precious) if is_link else place.mkdir()
    assert_one_line(ws.run(), 2, "hitl-policy-strict.json: error: a link or folder is in this file's place")
    assert precious.read_text() == "mine"
    assert ws.run("--check").code == 1


def test_a_linked_generated_folder_does_not_make_other_files_ours(ws):
    mine = ws.write("elsewhere/hitl-policy-mine.json", "{}")
    ws.config("")
    ws.generated.symlink_to(mine.parent)
    assert ws.run().code == 0
    assert mine.exists()


def test_a_file_in_the_folders_place(ws):
    ws.write("out", "mine")
    assert_one_line(ws.run("--out", "out"), 2, "a file is in the folder's place")


def test_a_pipe_in_an_inputs_place_does_not_hang(ws):
    (ws.root / ".contenox").mkdir()
    os.mkfifo(ws.root / CONFIG)
    assert_one_line(ws.run(), 2, "Not a regular file")


@pytest.mark.parametrize("argv", [["show", "default"], ["lint", "--shipped"], ["schema"]])
def test_a_closed_pipe(ws, argv):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, *argv], stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    "text",
    [
        None,
        "a = " + "[" * 500_000,
        "a." * 400_000 + "a = 1",
        "".join(f"k{n}." + "a." * 900 + "a = 1\n" for n in range(500)),
        "a = [" + "0," * 500_000 + "]",
        "a = " + "9" * 900_000,
        "envelopes.e.files.read = { grant = 'allow', deny_paths = ['" + "{a,b}" * 50_000 + "'] }",
    ],
    ids=["huge", "brackets", "dots", "many-dots", "entries", "digits", "braces"],
)
def test_input_past_the_limits_is_refused_in_512_mb(ws, text):
    path = ws.write(CONFIG, text or "")
    if text is None:
        os.truncate(path, 2**32)
    result = ws.spawn(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (512 * 2**20,) * 2))
    assert result.code == 2
    assert result.err.startswith(".contenox/agents.toml")
    assert len(result.err) < 1000


def test_a_long_run_shows_progress_on_a_terminal_and_clears_it(monkeypatch):
    ours, theirs = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "_PROGRESS_AFTER_SECONDS", 0)
    with open(theirs, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        with console.Console() as shown:
            shown.status = "rendering 1 of 2 files"
            seen = b""
            while b"rendering 1 of 2 files" not in seen:
                seen += os.read(ours, 1000)
            shown.aside("done")
        while b"done" not in seen:
            seen += os.read(ours, 1000)
    os.close(ours)
    assert b"\r\x1b[Kdone" in seen
