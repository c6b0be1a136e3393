"""Sharing a long list of small jobs with a second process. Threads would only take turns.

An unchanged render imports this module, so it must import next to nothing.
"""

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn, TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

# With fewer, starting a process costs about what it saves.
MIN_ITEMS = 500


def _has_second_processor() -> bool:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1) > 1


class _Helper:
    """A copy of this process that does some of the jobs, and sends their results through a pipe."""

    def __init__(self, job: "Callable[[Item], object]", items: "Sequence[Item]") -> None:
        parent, (reading, writing) = os.getpid(), os.pipe()
        self._pipe = open(reading, "rb")  # noqa: SIM115 (`end` closes it)
        with open(writing, "wb") as pipe:
            self._id = os.fork()
            if self._id == 0:
                self._work(job, items, parent, pipe.fileno())

    def _work(self, job: "Callable[[Item], object]", items: "Sequence[Item]", parent: int, pipe: int) -> "NoReturn":
        """It never returns into its parent's code, and does not work on for a parent that was killed."""
        try:
            self._pipe.close()
            results = [job(item) for item in items if os.getppid() == parent]
            with open(pipe, "wb") as stream:
                stream.write(marshal.dumps(results))
        finally:
            os._exit(0)

    def results(self) -> "list[Result] | None":
        """None if it failed or was killed."""
        try:
            return list(marshal.loads(self._pipe.read()))
        except EOFError:
            return None

    def stop(self) -> None:
        from signal import SIGKILL

        try:
            os.kill(self._id, SIGKILL)
        except ProcessLookupError:
            return

    def end(self) -> None:
        self._pipe.close()
        try:
            os.waitpid(self._id, 0)
        except ChildProcessError:  # Whoever started us ignores SIGCHLD, so the system has tidied up.
            return


def _helper_for(job: "Callable[[Item], object]", items: "Sequence[Item]") -> _Helper | None:
    if len(items) < MIN_ITEMS or not hasattr(os, "fork") or not _has_second_processor():
        return None
    try:
        return _Helper(job, items[1::2])
    except OSError:  # No more processes are allowed.
        return None


def map_in_two_processes(
    job: "Callable[[Item], Result]", items: "Sequence[Item]", undo: "Callable[[Item], None]" = lambda _: None
) -> "list[Result]":
    """Each item's result, in order. It must be made of what `marshal` can hold; all else in memory may be lost.

    If the helper fails, its jobs are undone and done again here, so a fault is raised as it would be without one.
    The helper is gone by the time this returns or raises.
    """
    helper = _helper_for(job, items)
    if helper is None:
        return [job(item) for item in items]
    try:
        ours = [job(item) for item in items[::2]]
        theirs: list[Result] | None = helper.results()
    except BaseException:
        helper.stop()
        raise
    finally:
        helper.end()
    if theirs is None:
        for item in items[1::2]:
            undo(item)
        theirs = [job(item) for item in items[1::2]]
    results = ours + theirs
    results[::2], results[1::2] = ours, theirs
    return results
