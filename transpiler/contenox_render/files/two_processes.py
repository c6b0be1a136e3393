"""Sharing work with a second process. Threads would only take turns.

An unchanged render imports this module, so it must import next to nothing.
"""

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn, TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

# With fewer, starting a process costs about what it saves.
MIN_ITEMS = 500
BATCH_SIZE = 16


def _has_second_processor() -> bool:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1) > 1


class Helper:
    """A copy of this process that does some work. Only its result comes back, made of what `marshal` can hold."""

    def __init__(self, work: "Callable[[], object]") -> None:
        reading, writing = os.pipe()
        self._pipe = open(reading, "rb")  # noqa: SIM115 (`end` closes it)
        self._is_working = True
        try:
            self._id = os.fork()
            if self._id == 0:
                self._do(work, writing)
        finally:
            os.close(writing)

    def _do(self, work: "Callable[[], Any]", pipe: int) -> "NoReturn":
        """Whatever happens, it says nothing and never returns into its parent's code."""
        try:
            self._pipe.close()
            with open(pipe, "wb") as stream:
                marshal.dump(work(), stream)
        finally:
            os._exit(0)

    def result(self) -> "Any":
        """None if it failed or was killed."""
        try:
            result = marshal.load(self._pipe)
        except EOFError:
            return None
        self._is_working = False
        return result

    def end(self) -> None:
        self._pipe.close()
        try:
            if self._is_working:
                from signal import SIGKILL

                os.kill(self._id, SIGKILL)
            os.waitpid(self._id, 0)
        except (ProcessLookupError, ChildProcessError):  # Whoever started us ignores SIGCHLD, so it is gone already.
            return


def start_helper(work: "Callable[[], object]", items: int) -> Helper | None:
    """None where a helper would not pay for this many items, or cannot be had."""
    if items < MIN_ITEMS or not hasattr(os, "fork") or not _has_second_processor():
        return None
    try:
        return Helper(work)
    except OSError:
        return None


def map_in_two_processes(
    job: "Callable[[Sequence[Item]], list[Result]]",
    items: "Sequence[Item]",
    undo: "Callable[[Item], None]" = lambda _: None,
) -> "list[Result]":
    """Each item's result, in order. `job` gives those of a few items at a time.

    If the helper fails, its items are undone and done again here, so a fault is raised as it would be without one.
    The helper is gone by the time this returns or raises, and stops by itself if this process is killed.
    """
    batches = [items[start : start + BATCH_SIZE] for start in range(0, len(items), BATCH_SIZE)]
    parent = os.getpid()
    helper = start_helper(lambda: [job(batch) for batch in batches[1::2] if os.getppid() == parent], len(items))
    if helper is None:
        return [result for batch in batches for result in job(batch)]
    try:
        ours, theirs = [job(batch) for batch in batches[::2]], helper.result()
    finally:
        helper.end()
    if theirs is None:
        for batch in batches[1::2]:
            for item in batch:
                undo(item)
        theirs = [job(batch) for batch in batches[1::2]]
    in_order = ours + theirs
    in_order[::2], in_order[1::2] = ours, theirs
    return [result for results in in_order for result in results]
