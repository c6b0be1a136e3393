"""Read the real disk as a `FileSystem`, and remember each lookup so that a cache can tell when one changes.

An unchanged render imports this module, so it must import next to nothing.
"""

import errno
import os
import stat
from _blake2 import blake2b

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE, FOLDER, MISSING, OTHER = "file", "folder", "missing", "other"
LIGHT_DIGEST_BYTES = 40

# Without O_NONBLOCK, opening a pipe that was left in a file's place would wait for ever.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
# SHA-256 is twice as quick as BLAKE2, but loading it takes as long as hashing this much.
_BYTES_WORTH_SHA256 = 3 * 2**20

Look = tuple[str | int, ...]
Fingerprint = tuple[int, bytes]
"""A file's size, and either of two digests, which differ in length."""


def digest(data: bytes) -> bytes:
    """Return the SHA-256 of the data."""
    import hashlib

    return hashlib.sha256(data).digest()


def light_digest(data: bytes) -> bytes:
    """Return a BLAKE2 digest, for the cache. It avoids `hashlib`, which is slow to import."""
    return blake2b(data, digest_size=LIGHT_DIGEST_BYTES).digest()


def read_file(path: str, limit: int) -> bytes:
    """Read a regular file. Of one past the limit, only one byte more than the limit is read."""
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "It is a folder" if stat.S_ISDIR(status.st_mode) else "Not a regular file")
        return os.read(descriptor, min(status.st_size, limit) + 1)
    finally:
        os.close(descriptor)


def _still_holds(path: str, fingerprint: Fingerprint) -> bool:
    size, expected = fingerprint
    # This runs for every input and output, so it spares the `fstat`: what is no longer a file gives other bytes.
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        data = os.read(descriptor, size + 1)
    finally:
        os.close(descriptor)
    return (light_digest(data) if len(expected) == LIGHT_DIGEST_BYTES else digest(data)) == expected


def _real_path(path: str, known: dict[str, str]) -> str:
    """Return `os.path.realpath(path)`, resolving each folder once. The hook checks dozens of paths in a few folders."""
    if path not in known:
        folder, name = os.path.split(path)
        is_plain = os.path.isabs(path) and name not in ("", ".", "..") and not os.path.islink(path)
        known[path] = os.path.join(_real_path(folder, known), name) if is_plain else os.path.realpath(path)
    return known[path]


class Disk:
    """The `FileSystem` of this machine. `seen` records every lookup and its answer."""

    def __init__(self) -> None:
        self.seen: dict[Look, Any] = {}
        self.repeatable = True
        self._bytes_hashed = 0

    def fingerprint(self, data: bytes) -> Fingerprint:
        self._bytes_hashed += len(data)
        return len(data), digest(data) if self._bytes_hashed > _BYTES_WORTH_SHA256 else light_digest(data)

    def read(self, path: str, limit: int) -> bytes:
        try:
            data = read_file(path, limit)
        except OSError:
            self.repeatable = False
            raise
        self.seen["read", path, limit] = self.fingerprint(data)
        return data

    def read_named(self, path: str, limit: int) -> bytes:
        """Read a file that was named on the command line, where a pipe such as `<(git show ...)` is welcome."""
        if self.kind(path) != OTHER:
            return self.read(path, limit)
        self.repeatable = False
        with open(path, "rb") as stream:
            return stream.read(limit + 1)

    def kind(self, path: str) -> str:
        """Say what is at a path, links followed. A broken link, or anything we may not look at, is OTHER."""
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
        """List a folder's names that start with the prefix, sorted, each with whether it leads to a folder."""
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
        """List a folder's names, each with whether it is a regular file and no link."""
        with os.scandir(path) as found:
            files = {entry.name: entry.is_file(follow_symlinks=False) for entry in found}
        self.seen["plain_files", path] = files
        return files

    def wrote(self, path: str, fingerprint: Fingerprint) -> None:
        """Record a file that this run wrote, so that the cache notices a later change to it."""
        self.seen["read", path, fingerprint[0]] = fingerprint

    def real(self, path: str) -> str:
        self.seen["real", path] = real = os.path.realpath(path)
        return real

    def _sees_again(self, look: "tuple[Any, ...]", answer: "Any", real_paths: dict[str, str]) -> bool:
        if look[0] == "read":
            return _still_holds(look[1], answer)
        if look[0] == "real":
            return bool(_real_path(look[1], real_paths) == answer)
        getattr(self, look[0])(*look[1:])
        return bool(self.seen[look] == answer)

    def still_sees(self, seen: "dict[Look, Any]") -> bool:
        """Return whether each lookup of an earlier run has the same answer now."""
        real_paths: dict[str, str] = {}
        return all(self._sees_again(look, answer, real_paths) for look, answer in seen.items())
