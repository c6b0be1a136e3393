"""Becoming the runtime. An unchanged `exec` does so from here, so this module must import next to nothing."""

import os
import signal
import sys

from contenox_render.cli.cache import HomeEntry
from contenox_render.runtimes.contenox.entry_points import EntryPoint, entry_point_of, overriding_flag, with_policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# Python ignores these as it starts, and an ignored signal stays so across exec.
_IGNORED_BY_PYTHON = ("SIGPIPE", "SIGXFSZ")


def split_at_separator(argv: list[str]) -> tuple[list[str], list[str]]:
    """Our own words, and the command after the first `--`."""
    at = argv.index("--") if "--" in argv else len(argv)
    return argv[:at], argv[at + 1 :]


def cache_entry(argv: list[str], entry_point: EntryPoint) -> HomeEntry:
    """The prompt plays no part, so it is neither in the key nor on the disk."""
    return HomeEntry((split_at_separator(argv)[0], entry_point.name, os.getcwd()))


def find_program(word: str, start: str) -> str | None:
    """As a shell in the start folder would."""
    folders = [""] if os.sep in word else os.get_exec_path()
    paths = (os.path.join(start, folder, word) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def exec_runtime(
    program: str, command: list[str], entry_point: EntryPoint, installed_name: str, start: str
) -> "NoReturn":
    """The runtime finds its workspace from the start folder, as we did."""
    sys.stdout.flush()
    sys.stderr.flush()
    if start != os.getcwd():
        os.chdir(start)
        os.environ["PWD"] = start
    for name in _IGNORED_BY_PYTHON:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        os.execv(program, [command[0], *with_policy(command[1:], entry_point, installed_name)])
    except OSError as fault:
        raise OSError(fault.errno, f"cannot start the program: {fault.strerror}", command[0]) from None


def launch_if_unchanged(argv: list[str]) -> None:
    """Returns if there is work to do, or anything to refuse."""
    command = split_at_separator(argv)[1]
    entry_point = entry_point_of(command[1:])
    if entry_point is None or overriding_flag(command[1:]):
        return
    last = cache_entry(argv, entry_point).recall()
    if last is None:
        return
    installed_name, start, warnings = last
    if program := find_program(command[0], start):
        sys.stderr.write(warnings)
        exec_runtime(program, command, entry_point, installed_name, start)
