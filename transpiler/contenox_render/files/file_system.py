"""The protocol that a workspace is read through, and an overlay that shows unsaved or proposed texts."""

import errno
import os
from collections.abc import Mapping
from typing import Protocol

from contenox_render.files.disk import FILE, FOLDER, MISSING
from contenox_render.files.paths import is_inside


class FileSystem(Protocol):
    """Read-only access to files. Paths are absolute, and a failure is an `OSError`."""

    def read(self, path: str, limit: int) -> bytes:
        """Read a regular file. For one past the limit, return more bytes than the limit."""

    def read_named(self, path: str, limit: int) -> bytes:
        """Read a file that the user named, which may be a pipe."""

    def kind(self, path: str) -> str:
        """Say what is at a path, links followed: FILE, FOLDER, MISSING or OTHER."""

    def entries(self, path: str, prefix: str = "") -> list[tuple[str, bool]]:
        """List a folder's names that start with the prefix, sorted, each with whether it leads to a folder."""

    def real(self, path: str) -> str:
        """Return the path with its links resolved."""


class Overlay:
    """A file system in which some files have other contents than in the one below. None takes a file away."""

    def __init__(self, below: FileSystem, files: Mapping[str, bytes | None]) -> None:
        self._below = below
        self._files = {below.real(path): data for path, data in files.items()}

    def _present_in(self, folder: str) -> list[str]:
        return [path for path, data in self._files.items() if data is not None and is_inside(path, folder)]

    def read(self, path: str, limit: int) -> bytes:
        if (real := self.real(path)) not in self._files:
            return self._below.read(path, limit)
        if (data := self._files[real]) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return data

    def read_named(self, path: str, limit: int) -> bytes:
        return self.read(path, limit) if self.real(path) in self._files else self._below.read_named(path, limit)

    def kind(self, path: str) -> str:
        if (real := self.real(path)) in self._files:
            return MISSING if self._files[real] is None else FILE
        return FOLDER if self._present_in(real) else self._below.kind(path)

    def entries(self, path: str, prefix: str = "") -> list[tuple[str, bool]]:
        folder = self.real(path)
        added = self._present_in(folder)
        is_only_here = added and self._below.kind(path) == MISSING
        found = dict([] if is_only_here else self._below.entries(path, prefix))
        for file in added:
            name, _, below = os.path.relpath(file, folder).partition(os.sep)
            if name.startswith(prefix):
                found[name] = bool(below)
        gone = {file for file, data in self._files.items() if data is None}
        return sorted(entry for entry in found.items() if os.path.join(folder, entry[0]) not in gone)

    def real(self, path: str) -> str:
        return self._below.real(path)
