import errno
import os
import subprocess

import pytest

import contenox_render
from support import COMMAND, contents


@pytest.fixture
def large(ws):
    ws.config("".join(f"[envelopes.e{number}]\n" for number in range(520)))
    ws.draft = ws.root / ".contenox/.render-cache/first-render"
    return ws


def test_it_gives_the_same_folder_and_clears_what_a_killed_one_left(large):
    large.write(".contenox/.render-cache/first-render/hitl-policy-e1.json", "{")
    assert large.run().out.startswith(".contenox/.generated: 528 created")
    assert contents(large.generated) == contenox_render.load().files()
    assert not large.draft.exists()


def test_a_file_that_is_changed_afterwards_is_noticed(large):
    large.run()
    assert "up to date" in large.run().out
    (large.generated / "hitl-policy-e7.json").write_text("{}")
    assert "1 changed" in large.run().out


def test_a_full_disk_is_a_clear_error_and_leaves_no_file(large, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "write", full)
    result = large.run()
    assert (result.code, "No space left" in result.err) == (2, True)
    assert (contents(large.generated), large.draft.exists()) == ({}, False)


def test_several_at_once_take_turns(large):
    renders = [subprocess.Popen(COMMAND, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    said = [render.communicate()[0] for render in renders]
    assert [render.returncode for render in renders] == [0] * 4
    assert sum("528 created" in each for each in said) == 1
    assert contents(large.generated) == contenox_render.load().files()
