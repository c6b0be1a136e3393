"""Ask git about a revision and the work tree, and present a revision as a file system. Nothing is written."""

import errno
import os
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple, Self

from contenox_render.files.disk import FILE, FOLDER, MISSING, OTHER
from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import is_inside
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import quote

TREE, LINK, SUBMODULE = "040000", "120000", "160000"

# A hook gets these. With GIT_DIR alone, git takes whatever folder it is run in for the top of the work tree.
_SET_FOR_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Entry(NamedTuple):
    mode: str
    object_id: str


def _environments(given: Mapping[str, str], working_folder: str) -> Iterator[dict[str, str]]:
    """Yield the environments to run git in, best first. Only a repository kept apart from its files needs GIT_DIR."""
    plain = {name: value for name, value in given.items() if name not in _SET_FOR_HOOKS}
    if not ("GIT_DIR" in given and os.path.isabs(given.get("GIT_WORK_TREE", ""))):
        yield plain
    if "GIT_DIR" in given:
        places = {"GIT_DIR": given["GIT_DIR"], "GIT_WORK_TREE": given.get("GIT_WORK_TREE", "")}
        yield plain | {name: os.path.join(working_folder, path) for name, path in places.items()}


class Git:
    """One repository, and a revision of it unless that is empty. Paths are absolute."""

    def __init__(self, folder: str, revision: str, environment: Mapping[str, str], working_folder: str) -> None:
        self.revision, self.top = revision, folder
        for self._environment in _environments(environment, working_folder):
            if (done := self._attempt("rev-parse", "--show-toplevel")).returncode == 0:
                break
        else:
            raise _complaint(done, "--base compares with a revision of a git repository")
        self.top = os.path.realpath(os.fsdecode(done.stdout).removesuffix("\n"))
        self.tree = self._tree_of(revision) if revision else ""

    def _tree_of(self, revision: str) -> str:
        done = self._attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        if done.returncode:
            help = "in a shallow clone, fetch it first; with actions/checkout, set fetch-depth: 0"
            raise Invalid(error("git", None, f"git knows no revision {quote(revision)}", help))
        return done.stdout.decode().strip()

    def _attempt(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        # A repository's own settings could name a program as its file system monitor.
        command = ["git", "-c", "core.fsmonitor=false", "-C", self.top, *arguments]
        try:
            return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=self._environment)
        except FileNotFoundError:
            raise Invalid(error("git", None, "--base needs git, which is not on PATH")) from None

    def _rows(self, command: str, *arguments: str) -> list[str]:
        done = self._attempt(command, "-z", *arguments)
        if done.returncode:
            raise _complaint(done)
        return os.fsdecode(done.stdout).split("\0")[:-1]

    def _path(self, name: str) -> str:
        return os.path.join(self.top, name.rstrip("/").replace("/", os.sep))

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen(["git", "-C", self.top, *arguments], stdin=pipe, stdout=pipe, env=self._environment)

    @cached_property
    def in_revision(self) -> dict[str, Entry]:
        """Each file and folder of the revision."""
        rows = (row.partition("\t") for row in self._rows("ls-tree", "-r", "-t", self.tree))
        return {self._path(name): Entry(*facts.split()[::2]) for facts, _, name in rows}

    @cached_property
    def tracked(self) -> dict[str, str]:
        """Each file of the index, with its mode."""
        rows = (row.partition("\t") for row in self._rows("ls-files", "--stage"))
        return {self._path(name): facts.split()[0] for facts, _, name in rows}

    @cached_property
    def untracked(self) -> set[str]:
        """The untracked files that git does not ignore."""
        return set(map(self._path, self._rows("ls-files", "--others", "--exclude-standard")))

    @cached_property
    def renames(self) -> list[tuple[str, str]]:
        rows = self._rows("diff-index", "-M", "-l0", "--name-status", "--diff-filter=R", self.tree, "--")
        return list(zip(map(self._path, rows[1::3]), map(self._path, rows[2::3]), strict=True))

    def ever_committed(self) -> list[str]:
        """Return each file that some commit, stash or reflog entry holds."""
        options = (
            "--all",
            "--reflog",
            "-m",
            "--root",
            "--format=",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
        )
        return [self._path(name) for name in self._rows("log", *options) if name]

    def submodule_commit(self, submodule: str) -> str:
        return self._rows("ls-files", "--stage", "--", f":(literal){submodule}")[0].split()[1]

    def has_changed(self, submodule: str) -> bool:
        options = ("--name-only", "--ignore-submodules=none")
        return bool(self._rows("diff-index", *options, self.tree, "--", f":(literal){submodule}"))


def held_paths(folder: str, environment: Mapping[str, str], working_folder: str, history: bool) -> list[str]:
    """Return the files in git's index and, with `history`, in any commit. Outside a repository there are none."""
    try:
        git = Git(folder, "", environment, working_folder)
    except Invalid:
        return []
    return sorted({*git.tracked, *(git.ever_committed() if history else ())})


def _complaint(done: subprocess.CompletedProcess[bytes], help: str = "") -> Invalid:
    return Invalid(error("git", None, f"git: {os.fsdecode(done.stderr).strip()}", help))


_MAX_LINKS = 40


class _InSubmoduleError(Exception):
    """A path leads into the submodule that this names."""


class RevisionDisk:
    """A file system that shows a revision, links included. Paths outside the repository are read from `below`."""

    def __init__(
        self, git: Git, below: FileSystem, from_below: Collection[str], is_needed: Callable[[str], bool]
    ) -> None:
        """`from_below` names our own installed files, which are read from the disk even inside the repository.

        Git cannot show a submodule's files. One that `is_needed` raises `Invalid`. Any other is read from the disk, or
        counts as missing if the submodule has changed.
        """
        self._git, self._below, self._from_below, self._is_needed = git, below, from_below, is_needed
        self._has_changed = cache(git.has_changed)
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
        """Resolve one name in a folder that is already resolved."""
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
            raise _InSubmoduleError(path)
        if child and child.mode == LINK:
            target, found = self._resolve(os.path.join(here, os.fsdecode(self._content(child))), links + 1)
            return target, OTHER if found == MISSING else found
        return path, child or MISSING

    def _resolve(self, path: str, links: int = 0) -> tuple[str, Entry | str | None]:
        """Return the path without links, and its entry or kind; None for a path outside the repository."""
        folder, name = os.path.split(path)
        if path in self._from_below or folder == path:
            return path, self._root if path == self._git.top else None
        if links > _MAX_LINKS:
            return path, OTHER
        if folder not in self._folders:
            self._folders[folder] = self._resolve(folder, links)
        return self._step(*self._folders[folder], name, links)

    def _look_up(self, path: str) -> tuple[str, Entry | str | None]:
        try:
            return self._resolve(path)
        except _InSubmoduleError as error_at:
            submodule = str(error_at)
        if self._is_needed(path):
            message = f"{quote(submodule)} is a submodule at {self._git.revision}, so its files cannot be compared"
            raise Invalid(error("git", None, message, "render both revisions with --out, and diff the folders"))
        return self._below.real(path), MISSING if self._has_changed(submodule) else None

    def kind(self, path: str) -> str:
        path, entry = self._look_up(path)
        if isinstance(entry, Entry):
            return FOLDER if entry.mode == TREE else FILE
        return entry or self._below.kind(path)

    def read(self, path: str, limit: int) -> bytes:
        path, entry = self._look_up(path)
        if entry is None:
            return self._below.read(path, limit)
        if not isinstance(entry, Entry) or entry.mode == TREE:
            raise OSError(errno.ENOENT, f"It is not a file at {self._git.revision}")
        return self._content(entry)[: limit + 1]

    def read_named(self, path: str, limit: int) -> bytes:
        return self._below.read_named(path, limit) if self._look_up(path)[1] is None else self.read(path, limit)

    def entries(self, path: str, prefix: str = "") -> list[tuple[str, bool]]:
        path, entry = self._look_up(path)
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
        return self._look_up(path)[0]
