"""Track what `exec`'s tests read besides the workspace's files, so that its cache never skips a changed input.

The cache compares files and variables. A proof may also ask git which files it tracks, so git's index counts as a file.
"""

import os
from collections.abc import ItemsView, Iterator, Mapping

from contenox_render.files.disk import FILE, FOLDER, MISSING, Disk
from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import ancestors
from contenox_render.files.text_file import MIB
from contenox_render.project import Project

_MAX_INDEX_BYTES = 64 * MIB
# With one of these set, git may use another index than the one that `.git` leads to.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CEILING_DIRECTORIES")


def _git_index(fs: FileSystem, workspace: str) -> bytes | None:
    """Return the content of the index: empty if there is none, and None if it cannot be read."""
    candidates = (os.path.join(folder, ".git") for folder in ancestors(workspace))
    git_dir = next((path for path in candidates if fs.kind(path) != MISSING), None)
    if git_dir is None:
        return b""
    try:
        if fs.kind(git_dir) != FOLDER:  # In a linked worktree or a submodule, a file names the folder.
            named = os.fsdecode(fs.read(git_dir, MIB)).removeprefix("gitdir:").strip()
            git_dir = os.path.join(os.path.dirname(git_dir), named)
        path = os.path.join(git_dir, "index")
        index = fs.read(path, _MAX_INDEX_BYTES) if fs.kind(path) == FILE else b""
    except (OSError, ValueError):
        return None
    return index if len(index) <= _MAX_INDEX_BYTES else None


class WatchedEnvironment(Mapping[str, str]):
    """A project's environment, which notes each variable that is read, and whether all are handed on to git."""

    def __init__(self, project: Project) -> None:
        self._project, self._variables = project, project.environment
        self._names_read: set[str] = set()
        self._git_was_run = False
        self._index_before: bytes | None = None

    def __getitem__(self, name: str) -> str:
        self._names_read.add(name)
        return self._variables[name]

    def __iter__(self) -> Iterator[str]:
        if not self._git_was_run:
            self._git_was_run, self._index_before = True, _git_index(Disk(), self._project.places.workspace)
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def items(self) -> ItemsView[str, str]:
        # Git is handed every variable, but only a few of them bear on its answer.
        iter(self)
        return self._variables.items()

    def cacheable_names(self) -> tuple[str, ...] | None:
        """Return the variables that the cache must compare, or None if it cannot vouch for what git answered."""
        if not self._git_was_run:
            return tuple(sorted(self._names_read))
        # Reading the index through the project makes it one of the files that the cache compares.
        index = _git_index(self._project.fs, self._project.places.workspace)
        if index is None or index != self._index_before or any(map(self._variables.get, _GIT_LOCATIONS)):
            return None
        return tuple(sorted({*self._names_read, *_GIT_LOCATIONS, "PATH"}))
