import errno
import os
import signal

import pytest

from contenox_render.files import two_processes
from contenox_render.files.two_processes import BATCH_SIZE, MIN_ITEMS, map_in_two_processes

ITEMS = range(MIN_ITEMS + 1)


def mapped(job, items, *undo):
    return map_in_two_processes(lambda batch: list(map(job, batch)), items, *undo)


@pytest.fixture(autouse=True)
def helpers(monkeypatch):
    """The id of each process that was started. None may outlive its test, even as a zombie."""
    ids, fork = [], os.fork
    monkeypatch.setattr(two_processes, "_has_second_processor", lambda: True)
    monkeypatch.setattr(os, "fork", lambda: ids.append(fork()) or ids[-1])
    yield ids
    for id in ids:
        with pytest.raises(ChildProcessError):
            os.waitpid(id, os.WNOHANG)


def test_results_come_in_order_from_two_processes(helpers):
    items, ids = zip(*mapped(lambda item: (item, os.getpid()), ITEMS), strict=True)
    assert items == tuple(ITEMS)
    assert set(ids) == {os.getpid(), *helpers} != {os.getpid()}


def test_a_short_list_needs_no_helper(helpers):
    assert mapped(str, [1, 2]) == ["1", "2"]
    assert helpers == []


@pytest.mark.parametrize("failing", [2, BATCH_SIZE + 2])
def test_a_fault_in_either_process_is_raised_here(failing):
    with pytest.raises(ZeroDivisionError):
        mapped(lambda item: 1 / (item - failing), ITEMS)


def test_a_killed_helpers_jobs_are_undone_and_done_again():
    parent, undone = os.getpid(), []

    def job(item):
        if os.getpid() != parent and item > 99:
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    assert mapped(job, ITEMS, undone.append) == list(ITEMS)
    assert undone == [item for item in ITEMS if item // BATCH_SIZE % 2]


def test_when_no_process_can_be_started(monkeypatch):
    def refuse():
        raise OSError(errno.EAGAIN, "no more processes")

    monkeypatch.setattr(os, "fork", refuse)
    assert mapped(abs, ITEMS) == list(ITEMS)


def test_when_the_end_of_a_child_is_ignored():
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert mapped(abs, ITEMS) == list(ITEMS)
    finally:
        signal.signal(signal.SIGCHLD, previous)
