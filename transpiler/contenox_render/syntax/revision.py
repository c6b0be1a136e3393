"""A git revision, seen as a file system. The work tree and the index are never touched."""

import errno
import os
from collections.abc import Collection
from typing import Self

from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import quote
from contenox_render.syntax.disk import FILE, FOLDER, MISSING, OTHER
from contenox_render.syntax.file_system import FileSystem
from contenox_render.syntax.git import LINK, SUBMODULE, TREE, Entry, Git
from contenox_render.syntax.paths import is_inside

_MAX_LINKS = 40


class RevisionDisk:
    """Paths inside the repository are read from the revision, links included; any other from the file system below."""

    def __init__(self, git: Git, below: FileSystem, from_below: Collection[str] = ()) -> None:
        """`from_below` names the files that are ours, though they lie in the repository."""
        self._git, self._below, self._from_below = git, below, from_below
        self._root = Entry(TREE, git.tree)
        self._children: dict[str, dict[str, Entry]] = {}
        for path, entry in git.in_revision.items():
            folder, name = os.path.split(path)
            self._children.setdefault(folder, {})[name] = entry
        self._folders: dict[str, tuple[str, Entry | str | None]] = {}
        self._objects = git.start("cat-file", "--batch")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._objects.communicate()

    def _content(self, entry: Entry) -> bytes:
        requests, answers = self._objects.stdin, self._objects.stdout
        assert requests
        assert answers
        requests.write(f"{entry.object_id}\n".encode())
        requests.flush()
        size = answers.readline().rpartition(b" ")[2].strip()
        if not size.isdigit():
            message = f"git lacks a file's content at {self._git.revision}"
            raise Invalid(error("git", None, message, "fetch that revision in full"))
        return answers.read(int(size) + 1)[:-1]

    def _step(self, here: str, entry: Entry | str | None, name: str, links: int) -> tuple[str, Entry | str | None]:
        """From a folder without links to one of its names."""
        path = os.path.normpath(os.path.join(here, name))
        if name in (os.curdir, os.pardir, ""):
            return self._resolve(path, links)
        if path == self._git.top:
            return path, self._root
        if entry is None:
            real = self._below.real(path)
            if real == path or not (real == self._git.top or is_inside(real, self._git.top)):
                return real, None
            # A link from outside leads back in, and from there on the revision answers.
            return self._resolve(os.path.join(here, os.readlink(path)), links + 1)
        child = self._git.in_revision.get(path)
        if child and child.mode == SUBMODULE:
            message = f"{quote(path)} is a submodule at {self._git.revision}, so we cannot tell"
            raise Invalid(error("git", None, message, "render both revisions with --out, and diff the folders"))
        if child and child.mode == LINK:
            target, found = self._resolve(os.path.join(here, os.fsdecode(self._content(child))), links + 1)
            return target, OTHER if found == MISSING else found
        return path, child or MISSING

    def _resolve(self, path: str, links: int = 0) -> tuple[str, Entry | str | None]:
        """The path without links, and its entry or its kind. None: it is not the repository's to answer."""
        folder, name = os.path.split(path)
        if path in self._from_below or folder == path:
            return path, self._root if path == self._git.top else None
        if links > _MAX_LINKS:
            return path, OTHER
        if folder not in self._folders:
            self._folders[folder] = self._resolve(folder, links)
        return self._step(*self._folders[folder], name, links)

    def kind(self, path: str) -> str:
        path, entry = self._resolve(path)
        if isinstance(entry, Entry):
            return FOLDER if entry.mode == TREE else FILE
        return entry or self._below.kind(path)

    def read(self, path: str, limit: int) -> bytes:
        path, entry = self._resolve(path)
        if entry is None:
            return self._below.read(path, limit)
        if not isinstance(entry, Entry) or entry.mode == TREE:
            raise OSError(errno.ENOENT, f"It is not a file at {self._git.revision}")
        return self._content(entry)[: limit + 1]

    def read_named(self, path: str, limit: int) -> bytes:
        return self._below.read_named(path, limit) if self._resolve(path)[1] is None else self.read(path, limit)

    def entries(self, path: str, prefix: str = "") -> list[tuple[str, bool]]:
        path, entry = self._resolve(path)
        if entry is None:
            return self._below.entries(path, prefix)
        if not isinstance(entry, Entry) or entry.mode != TREE:
            raise OSError(errno.ENOTDIR, f"It is not a folder at {self._git.revision}")
        return sorted(
            (name, self.kind(os.path.join(path, name)) == FOLDER if mode == LINK else mode in (TREE, SUBMODULE))
            for name, (mode, _) in self._children.get(path, {}).items()
            if name.startswith(prefix)
        )

    def real(self, path: str) -> str:
        return self._resolve(path)[0]
