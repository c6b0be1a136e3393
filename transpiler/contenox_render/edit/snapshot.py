"""Remember each file as it was first read, so that a save can tell whether its work is still valid."""

import os
from collections.abc import Iterator

from attrs import evolve

from contenox_render.files.disk import FILE
from contenox_render.files.file_system import FileSystem
from contenox_render.project import Project

# Other files may come and go in a folder without changing any policy.
_INPUT_SUFFIXES = (".toml", ".json", ".md")

Entries = list[tuple[str, bool]]


def _inputs_among(entries: Entries) -> list[str]:
    return [name for name, _ in entries if name.lower().endswith(_INPUT_SUFFIXES)]


class Snapshot:
    """A file system that gives the same answer every time: the one that it got first."""

    def __init__(self, below: FileSystem) -> None:
        self._below = below
        self._contents: dict[str, bytes] = {}
        self._kinds: dict[str, str] = {}
        self._entries: dict[tuple[str, str], Entries] = {}

    def read(self, path: str, limit: int) -> bytes:
        if path in self._contents:
            return self._contents[path]
        data = self._below.read(path, limit)
        if len(data) <= limit:
            self._contents[path] = data
        return data

    def read_named(self, path: str, limit: int) -> bytes:
        # A pipe cannot be read a second time, so there is nothing to compare it with.
        return self.read(path, limit) if self.kind(path) == FILE else self._below.read_named(path, limit)

    def kind(self, path: str) -> str:
        if path not in self._kinds:
            self._kinds[path] = self._below.kind(path)
        return self._kinds[path]

    def entries(self, path: str, prefix: str = "") -> Entries:
        if (path, prefix) not in self._entries:
            self._entries[path, prefix] = self._below.entries(path, prefix)
        return list(self._entries[path, prefix])

    def real(self, path: str) -> str:
        return self._below.real(path)

    def changed_files(self) -> Iterator[str]:
        """Yield each file that was edited, added or removed since it was first looked at."""
        for path, kind in self._kinds.items():
            if (kind == FILE) != (self._below.kind(path) == FILE):
                yield path
        for path, data in self._contents.items():
            if self._below.kind(path) != FILE or self._below.read(path, len(data)) != data:
                yield path
        for (folder, prefix), entries in self._entries.items():
            names = {*_inputs_among(entries)} ^ {*_inputs_among(self._below.entries(folder, prefix))}
            yield from (os.path.join(folder, name) for name in sorted(names))


def for_editing(project: Project) -> Project:
    """Return the project to work out an edit on, and to hand to `save`. Call it before reading anything."""
    return project if isinstance(project.fs, Snapshot) else evolve(project, fs=Snapshot(project.fs))
