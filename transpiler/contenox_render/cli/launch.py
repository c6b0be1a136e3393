"""Replace this process with the runtime. An unchanged `exec` does so from here, so this imports next to nothing."""

import os
import signal
import sys

from contenox_render.cli.cache import HomeEntry
from contenox_render.files.disk import light_digest
from contenox_render.runtimes.contenox.entry_points import (
    REFUSED_VARIABLES,
    EntryPoint,
    entry_point_of,
    refused_option,
    with_policy,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import NoReturn

# Python ignores these as it starts, and an ignored signal stays so across exec.
_IGNORED_BY_PYTHON = ("SIGPIPE", "SIGXFSZ")


def split_at_separator(argv: list[str]) -> tuple[list[str], list[str]]:
    """Return our own words, and the command after the first `--`."""
    at = argv.index("--") if "--" in argv else len(argv)
    return argv[:at], argv[at + 1 :]


def cache_entry(argv: list[str], entry_point: EntryPoint) -> HomeEntry:
    """Return the cache entry for an `exec` of contenox. The prompt is no part of it, so it is never stored."""
    own, command = split_at_separator(argv)
    return HomeEntry((own, command[0], entry_point.name, os.getcwd()))


def variables_digest(names: tuple[str, ...]) -> bytes:
    """Return a digest of these environment variables, so that the cache can compare them without holding them."""
    return light_digest(ascii([os.environ.get(name) for name in names]).encode())


def find_program(word: str, start: str) -> str | None:
    """Return the program that a shell in the start folder would run."""
    folders = [""] if os.sep in word else os.get_exec_path()
    paths = (os.path.join(start, folder, word) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def exec_runtime(program: str, command: list[str], folder: str, variables: "Mapping[str, str | None]") -> "NoReturn":
    """Become the program, in this folder. A variable whose value is None is unset."""
    sys.stdout.flush()
    sys.stderr.flush()
    changes = dict(variables)
    if folder != os.getcwd():
        os.chdir(folder)
        changes["PWD"] = folder
    environment = {name: value for name, value in (dict(os.environ) | changes).items() if value is not None}
    for name in _IGNORED_BY_PYTHON:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        os.execve(program, command, environment)
    except OSError as fault:
        raise OSError(fault.errno, f"cannot start the program: {fault.strerror}", command[0]) from None


def launch_if_unchanged(argv: list[str]) -> None:
    """Start contenox as the last `exec` did, if nothing that it read has changed. Otherwise return."""
    command = split_at_separator(argv)[1]
    entry_point = entry_point_of(command[1:])
    if entry_point is None or refused_option(command[1:]) or any(map(os.environ.get, REFUSED_VARIABLES)):
        return
    last = cache_entry(argv, entry_point).recall()
    if last is None:
        return
    installed_name, start, folder, warnings, (names, expected) = last
    if variables_digest(names) == expected and (program := find_program(command[0], start)):
        sys.stderr.write(warnings)
        exec_runtime(program, [command[0], *with_policy(command[1:], entry_point, installed_name)], folder, {})
