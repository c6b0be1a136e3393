"""Read an SQLite file that another program owns, without changing it or leaving anything beside it."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_ATTEMPTS = 4
_LOG, _LOG_INDEX, _JOURNAL = "-wal", "-shm", "-journal"


class _WrittenMeanwhileError(Exception):
    """What was read without a lock may be half old and half new."""


def _connect(path: str, options: str = "") -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro{options}", uri=True, isolation_level=None)
    connection.text_factory = bytes  # One row that is not UTF-8 must not stop the rest.
    connection.execute("BEGIN")  # Every query then sees the same moment.
    return closing(connection)


def _version(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def _unchanged(path: str) -> Iterator[None]:
    before = _version(path)
    try:
        yield
    finally:
        if _version(path) != before:
            raise _WrittenMeanwhileError


@contextmanager
def _snapshot(path: str) -> Iterator[sqlite3.Connection]:
    """`mode=ro` alone would create the log and its index where they are missing, and write to the index."""
    has_log, has_index, has_journal = (os.path.exists(path + suffix) for suffix in (_LOG, _LOG_INDEX, _JOURNAL))
    if (has_log and has_index) or has_journal:
        with _connect(path, "&readonly_shm=1") as connection:
            yield connection
    elif has_log:  # Copied without its index, which SQLite can rebuild only beside the log.
        with _unchanged(path), tempfile.TemporaryDirectory() as folder:
            copy = shutil.copyfile(path, os.path.join(folder, "copy"))
            shutil.copyfile(path + _LOG, copy + _LOG)
            with _connect(copy) as connection:
                yield connection
    else:
        with _unchanged(path), _connect(path, "&immutable=1") as connection:
            yield connection


def read_database(path: str, read: Callable[[sqlite3.Connection], T]) -> T:
    """Call `read` on a snapshot, again if a writer got in its way. Raises `sqlite3.Error` or `OSError`."""
    for _ in range(_ATTEMPTS - 1):
        with (
            suppress(_WrittenMeanwhileError, sqlite3.OperationalError),
            _snapshot(os.path.realpath(path)) as connection,
        ):
            return read(connection)
    with suppress(_WrittenMeanwhileError), _snapshot(os.path.realpath(path)) as connection:
        return read(connection)
    raise sqlite3.OperationalError("it kept changing while it was read")
