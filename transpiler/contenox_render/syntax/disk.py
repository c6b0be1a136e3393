"""The real disk as a `FileSystem`. Each look is remembered, so that a later run can repeat it.

An unchanged render imports this module, so it must import next to nothing.
"""

import errno
import os
import stat
from hashlib import sha256

FILE, FOLDER, MISSING, OTHER = "file", "folder", "missing", "other"

# Without O_NONBLOCK, opening a pipe that was left in a file's place would wait for ever.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def digest(data: bytes) -> bytes:
    return sha256(data).digest()


def read_file(path: str, limit: int) -> bytes:
    """A regular file's bytes. Of a file past the limit, one byte more than the limit."""
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "It is a folder" if stat.S_ISDIR(status.st_mode) else "Not a regular file")
        return os.read(descriptor, min(status.st_size, limit) + 1)
    finally:
        os.close(descriptor)


class Disk:
    def __init__(self) -> None:
        self.seen: dict[tuple[str | int, ...], object] = {}
        self.repeatable = True

    def read(self, path: str, limit: int) -> bytes:
        try:
            data = read_file(path, limit)
        except OSError:
            self.repeatable = False
            raise
        self.seen["read", path, limit] = digest(data)
        return data

    def read_named(self, path: str, limit: int) -> bytes:
        """A file that was named on the command line, where a pipe such as `<(git show ...)` is welcome."""
        if self.kind(path) != OTHER:
            return self.read(path, limit)
        self.repeatable = False
        with open(path, "rb") as stream:
            return stream.read(limit + 1)

    def kind(self, path: str) -> str:
        """What is at a path, links followed. A broken link, or anything we may not look at, is OTHER."""
        try:
            mode = os.stat(path).st_mode
            kind = FILE if stat.S_ISREG(mode) else FOLDER if stat.S_ISDIR(mode) else OTHER
        except (FileNotFoundError, NotADirectoryError):
            kind = OTHER if os.path.islink(path) else MISSING
        except OSError:
            kind = OTHER
        self.seen["kind", path] = kind
        return kind

    def entries(self, path: str, prefix: str = "") -> list[tuple[str, bool]]:
        """A folder's names that start with the prefix, sorted, each with whether it leads to a folder."""
        try:
            with os.scandir(path) as found:
                wanted = (entry for entry in found if entry.name.startswith(prefix))
                entries = sorted((e.name, os.path.isdir(e) if e.is_symlink() else e.is_dir()) for e in wanted)
        except OSError:
            self.repeatable = False
            raise
        self.seen["entries", path, prefix] = entries
        return entries

    def plain_files(self, path: str) -> dict[str, bool]:
        """A folder's names, each with whether it is a regular file and no link."""
        with os.scandir(path) as found:
            files = {entry.name: entry.is_file(follow_symlinks=False) for entry in found}
        self.seen["plain_files", path] = files
        return files

    def wrote(self, path: str, data: bytes) -> None:
        self.seen["read", path, len(data)] = digest(data)

    def real(self, path: str) -> str:
        self.seen["real", path] = real = os.path.realpath(path)
        return real

    def still_sees(self, seen: dict[tuple[str | int, ...], object]) -> bool:
        """Whether each of an earlier run's looks has the same result now."""
        for look, answer in seen.items():
            question, *arguments = look
            getattr(self, str(question))(*arguments)
            if self.seen[look] != answer:
                return False
        return True
