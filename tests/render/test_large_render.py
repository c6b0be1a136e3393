"""A render that is large enough to be shared with a second process."""

import errno
import os
import signal
import subprocess
import sys

import pytest

import contenox_render
from contenox_render.files import two_processes
from contenox_render.render import head_start
from support import CONFIG, contents, deny_rule

# Runs the command, and signals its first process, the helper or both when the helper stages its tenth file.
SIGNALLED = """
import os, signal, sys
from contenox_render.cli.main import main
from contenox_render.files import two_processes
two_processes._has_second_processor = lambda: True
signal.signal(signal.SIGINT, signal.default_int_handler)
first, write, written = os.getpid(), os.write, []
def counted(*arguments):
    written.append(os.getpid())
    if os.getpid() != first and len(written) == 10:
        for whom in sys.argv[2:]:
            os.kill(first if whom == "first" else os.getpid(), int(sys.argv[1]))
    return write(*arguments)
os.write = counted
sys.exit(main([]))
"""


@pytest.fixture
def large(ws, monkeypatch):
    monkeypatch.setattr(two_processes, "_has_second_processor", lambda: True)
    ws.run()
    ws.config("".join(f"[envelopes.e{n:03}]\nextends = 'default'\n" for n in range(two_processes.MIN_ITEMS + 50)))
    return ws


def signalled(number, *whom):
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), *whom]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def is_rendered(ws):
    return contents(ws.generated) == contenox_render.load(ws.root).files()


def test_a_change_to_a_file_of_either_process_is_noticed_and_mended(large, full_runs):
    large.run()
    full_runs.clear()
    assert "up to date" in large.run().out
    assert full_runs == []
    for name in ("hitl-policy-e500.json", "hitl-policy-e516.json"):
        path = large.generated / name
        path.write_bytes(path.read_bytes().replace(b'"deny"', b'"DENY"'))
        assert large.run("--check").code == 1
        assert f"1 changed, 557 unchanged\n  changed {name}" in large.run().out
    assert is_rendered(large)


@pytest.mark.parametrize("name", ["hitl-policy-e500.json", "hitl-policy-e516.json"])
def test_a_full_disk_in_either_process_leaves_the_folder_as_it_was(large, monkeypatch, name):
    before, real = contents(large.generated), os.open

    def failing(path, *others):
        if path.endswith(name):
            raise OSError(errno.ENOSPC, "the disk is full")
        return real(path, *others)

    monkeypatch.setattr(os, "open", failing)
    result = large.run()
    assert (result.code, result.err.count("cannot write here: the disk is full")) == (2, 1)
    assert contents(large.generated) == before


def test_a_killed_helper_costs_only_time(large):
    assert signalled(signal.SIGKILL, "helper").returncode == 0
    assert is_rendered(large)


def test_the_helper_of_a_killed_render_publishes_nothing_and_the_next_run_heals(large):
    before = contents(large.generated)
    assert signalled(signal.SIGKILL, "first").returncode == -signal.SIGKILL
    assert {name: data for name, data in contents(large.generated).items() if name[0] != "."} == before
    assert large.run().code == 0
    assert is_rendered(large)


def test_ctrl_c_reaches_both(large):
    before = contents(large.generated)
    done = signalled(signal.SIGINT, "first", "helper")
    assert (done.returncode, done.stderr) == (130, "contenox-render: interrupted\n")
    assert contents(large.generated) == before


@pytest.mark.parametrize("options", [(), ("--as-runtime",)])
def test_the_head_start_renders_under_the_reading_that_was_asked_for(large, options):
    large.config(f"policy.always_deny = [{deny_rule('**/hr')}]\n" + (large.root / CONFIG).read_text())
    large.run(*options)
    alone = large.run("render", "e000", "--stdout", *options).out
    assert (large.generated / "hitl-policy-e000.json").read_text() == alone
    assert ("**/hr" in alone) == (not options)


def test_a_head_start_that_is_killed_costs_only_time(large, monkeypatch):
    monkeypatch.setattr(head_start, "envelope_files", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    assert large.run().code == 0
    assert is_rendered(large)
