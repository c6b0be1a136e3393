"""Taking turns at a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Makes the folder. The lock dies with its process, so a staged file found under it was left by a killed one."""
    os.makedirs(folder, exist_ok=True)
    if os.name != "posix":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
