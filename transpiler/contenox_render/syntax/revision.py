"""A git revision, seen as a disk. The work tree and the index are never touched."""

import errno
import os
import subprocess
from collections.abc import Collection
from typing import NamedTuple, Self

from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import quote
from contenox_render.syntax.disk import FILE, FOLDER, MISSING, OTHER, Disk
from contenox_render.syntax.paths import is_inside

_TREE, _LINK, _SUBMODULE = "040000", "120000", "160000"
_MAX_LINKS = 40


class _Entry(NamedTuple):
    mode: str
    object_id: str
    size: int = 0


def _git(folder: str, *arguments: str, help: str = "", complaint: str = "") -> str:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise Invalid(error("git", None, "--base needs git, which is not on PATH")) from None
    if done.returncode:
        raise Invalid(error("git", None, complaint or f"git: {os.fsdecode(done.stderr).strip()}", help))
    return os.fsdecode(done.stdout)


class RevisionDisk(Disk):
    """Paths inside the repository are read from the revision, links included; any other from the real disk."""

    def __init__(self, folder: str, revision: str, from_disk: Collection[str] = ()) -> None:
        """`from_disk` names the files that are ours, though they lie in the repository."""
        super().__init__()
        self.revision, self._from_disk = revision, from_disk
        top = _git(folder, "rev-parse", "--show-toplevel", help="--base compares with a revision of a git repository")
        self.top = os.path.realpath(top.removesuffix("\n"))
        help = "in a shallow clone, fetch it first; with actions/checkout, set fetch-depth: 0"
        unknown = f"git knows no revision {quote(revision)}"
        verify = ("rev-parse", "--verify", "--end-of-options")
        self._root = _Entry(_TREE, _git(folder, *verify, f"{revision}^{{tree}}", help=help, complaint=unknown).strip())
        self._trees: dict[str, dict[str, _Entry]] = {}
        pipe = subprocess.PIPE
        self._blobs = subprocess.Popen(["git", "-C", self.top, "cat-file", "--batch"], stdin=pipe, stdout=pipe)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._blobs.communicate()

    def _children(self, tree: _Entry) -> dict[str, _Entry]:
        if tree.object_id not in self._trees:
            children = self._trees[tree.object_id] = {}
            for row in _git(self.top, "ls-tree", "-z", "-l", tree.object_id).split("\0")[:-1]:
                facts, _, name = row.partition("\t")
                mode, _, object_id, size = facts.split()
                children[name] = _Entry(mode, object_id, int(size) if size.isdigit() else 0)
        return self._trees[tree.object_id]

    def _blob(self, entry: _Entry) -> bytes:
        requests, answers = self._blobs.stdin, self._blobs.stdout
        assert requests
        assert answers
        requests.write(f"{entry.object_id}\n".encode())
        requests.flush()
        if b" blob " not in answers.readline():
            raise OSError(errno.EIO, f"git lacks this file's content at {self.revision}")
        return answers.read(entry.size + 1)[:-1]

    def _resolve(self, path: str, links: int = 0) -> tuple[str, _Entry | str | None]:
        """The path without links, and its entry or its kind. None: it is not the repository's to answer."""
        if not is_inside(path, self.top) or path in self._from_disk:
            return path, self._root if path == self.top else None
        entry, here, parts = self._root, self.top, os.path.relpath(path, self.top).split(os.sep)
        for number, part in enumerate(parts, 1):
            child = self._children(entry).get(part) if entry.mode == _TREE else None
            if child is None or links > _MAX_LINKS:
                return path, OTHER if child else MISSING
            if child.mode == _SUBMODULE:
                message = f"{quote(os.path.join(here, part))} is a submodule at {self.revision}, so we cannot tell"
                raise Invalid(error("git", None, message, "render both revisions with --out, and diff the folders"))
            if child.mode == _LINK:
                target = os.path.join(here, os.fsdecode(self._blob(child)), *parts[number:])
                return self._resolve(os.path.normpath(target), links + 1)
            entry, here = child, os.path.join(here, part)
        return here, entry

    def kind(self, path: str) -> str:
        path, entry = self._resolve(path)
        if isinstance(entry, _Entry):
            return FOLDER if entry.mode == _TREE else FILE
        return entry or super().kind(path)

    def read(self, path: str, limit: int) -> bytes:
        path, entry = self._resolve(path)
        if entry is None:
            return super().read(path, limit)
        if not isinstance(entry, _Entry) or entry.mode == _TREE:
            raise OSError(errno.ENOENT, f"It is not a file at {self.revision}")
        return self._blob(entry) if entry.size <= limit else bytes(limit + 1)

    def entries(self, path: str, prefix: str = "") -> list[tuple[str, bool]]:
        path, entry = self._resolve(path)
        if entry is None:
            return super().entries(path, prefix)
        if not isinstance(entry, _Entry) or entry.mode != _TREE:
            raise OSError(errno.ENOTDIR, f"It is not a folder at {self.revision}")
        return sorted(
            (name, self.kind(os.path.join(path, name)) == FOLDER if mode == _LINK else mode in (_TREE, _SUBMODULE))
            for name, (mode, _, _) in self._children(entry).items()
            if name.startswith(prefix)
        )

    def real(self, path: str) -> str:
        path, entry = self._resolve(path)
        return path if entry else super().real(path)
