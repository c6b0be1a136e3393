"""What the sandbox needs to know of git: where the repository is, what it holds, and the user's settings.

All this runs unconfined, on files that the last confined command could write. So nothing here trusts the index, no
git command that is used runs a hook or a filter, and a `.git` file counts only if the repository points back at it.
"""

import hashlib
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from contenox_render.files.disk import read_file
from contenox_render.files.paths import ancestors

_LOADS_CODE = ("LD_", "DYLD_", "NODE_", "SRT_", "RIPGREP_", "OPENSSL_", "BASH_ENV")
"""Variables that start like this can make a program load code."""
_MAX_POINTER_BYTES = 2**16
_MAX_COMPARED_BYTES = 2**26
"""A larger file counts as not committed, and so stays hidden."""


class Repository(NamedTuple):
    top: str
    """The top of the work tree."""
    git_dir: str
    common_dir: str
    """Where the objects and the config are. It differs from `git_dir` in a linked worktree."""


class Setting(NamedTuple):
    scope: str
    file: str
    key: str
    value: str | None
    """None for a key that stands alone, which means true."""


def _text(path: str) -> str:
    try:
        return os.fsdecode(read_file(path, _MAX_POINTER_BYTES)).strip()
    except OSError:
        return ""


def _leads_to(folder: str, written: str) -> str:
    return os.path.realpath(os.path.join(folder, written.partition("\0")[0]))


def _repository_at(top: str) -> Repository | None:
    dot_git = os.path.join(top, ".git")
    if os.path.islink(dot_git):
        return None
    # A confined command can delete HEAD, but not the config.
    if os.path.isfile(os.path.join(dot_git, "config")):
        return Repository(top, dot_git, dot_git)
    if not (pointer := _text(dot_git)).startswith("gitdir:"):
        return None
    git_dir = _leads_to(top, pointer.removeprefix("gitdir:").strip())
    worktrees = os.path.dirname(git_dir)
    if os.path.basename(worktrees) == "worktrees" and _leads_to(git_dir, _text(f"{git_dir}/gitdir")) == dot_git:
        return Repository(top, git_dir, os.path.dirname(worktrees))
    lines = (line.partition("=") for line in _text(f"{git_dir}/config").splitlines())
    is_submodule = any(
        key.strip() == "worktree" and _leads_to(git_dir, value.strip()) == top for key, _, value in lines
    )
    return Repository(top, git_dir, git_dir) if is_submodule else None


def find_repository(folder: str) -> Repository | None:
    """Return the nearest repository at or above a folder, given as a real path."""
    return next(filter(None, map(_repository_at, ancestors(folder))), None)


def control_paths(git_dir: str) -> Iterator[str]:
    """Yield the files of a git folder that make git run code, with those of its worktrees and submodules."""
    yield from (os.path.join(git_dir, name) for name in ("config", "hooks"))
    with suppress(OSError):
        for worktree in os.scandir(os.path.join(git_dir, "worktrees")):
            yield from (os.path.join(worktree.path, name) for name in ("commondir", "gitdir", "config.worktree"))
    for folder, folders, files in os.walk(os.path.join(git_dir, "modules")):
        if "HEAD" in files:
            folders.clear()
            yield from control_paths(folder)


def trusted_environment(environment: Mapping[str, str], changeable: Sequence[str]) -> dict[str, str]:
    """Return the environment for what we run unconfined: git and the engine.

    PATH loses the folders that a confined command can change, such as `.venv/bin`, where it could plant a `git`.
    """
    roots = {*changeable, *map(os.path.realpath, changeable)}

    def is_trusted(folder: str) -> bool:
        return os.path.isabs(folder) and roots.isdisjoint((*ancestors(folder), *ancestors(os.path.realpath(folder))))

    folders = filter(is_trusted, environment.get("PATH", os.defpath).split(os.pathsep))
    kept = {name: value for name, value in environment.items() if not name.startswith(_LOADS_CODE) and name != "ENV"}
    return kept | {"PATH": os.pathsep.join(folders) or os.devnull}


class Git:
    """Asks git what is committed, and how it is set up. Give it a `trusted_environment`."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        ours = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}  # A fetch would run what the config names.
        settings = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
        kept = {name: value for name, value in environment.items() if not name.startswith("GIT_") or name in settings}
        self._environment = kept | ours
        self._readers: dict[str, subprocess.Popen[bytes]] = {}
        self._repositories: dict[str, Repository | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for reader in self._readers.values():
            reader.communicate()

    def _start(self, repository: Repository | None, *arguments: str) -> subprocess.Popen[bytes]:
        where = [f"--git-dir={repository.git_dir}"] if repository else []
        pipe, command = subprocess.PIPE, ["git", *where, *arguments]
        return subprocess.Popen(
            command, cwd=os.sep, env=self._environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )

    def settings(self, repository: Repository | None) -> list[Setting]:
        """Return git's settings for a repository, weakest first. Without git there are none."""
        try:
            output = self._start(repository, "config", "-z", "--list", "--show-scope", "--show-origin").communicate()[0]
        except OSError:
            return []
        fields = os.fsdecode(output).split("\0")[:-1]
        rows = zip(fields[::3], fields[1::3], (entry.partition("\n") for entry in fields[2::3]), strict=False)
        return [
            Setting(scope, origin.removeprefix("file:"), key, value if has_value else None)
            for scope, origin, (key, has_value, value) in rows
        ]

    def _in_head(self, path: str) -> tuple[str, str]:
        """Return the id and the type of what the last commit has at a path, or two empty strings."""
        folder = os.path.dirname(path)
        if folder not in self._repositories:
            self._repositories[folder] = find_repository(folder)
        repository = self._repositories[folder]
        if repository is None or "\n" in path or path.endswith("\r"):
            return "", ""
        try:
            if repository.top not in self._readers:
                self._readers[repository.top] = self._start(repository, "cat-file", "--batch-check")
            reader = self._readers[repository.top]
            assert reader.stdin
            assert reader.stdout
            os.write(reader.stdin.fileno(), b"HEAD:%s\n" % os.fsencode(os.path.relpath(path, repository.top)))
            answer = os.fsdecode(reader.stdout.readline()).split()
        except OSError:
            return "", ""
        return (answer[0], answer[1]) if len(answer) == 3 and answer[2].isdigit() else ("", "")

    def has_folder(self, path: str) -> bool:
        """Whether committed files may lie in a folder."""
        return self._in_head(path)[1] == "tree" or _repository_at(path) is not None

    def has_file(self, path: str) -> bool:
        """Whether the last commit has a file of this name, with whatever content."""
        return self._in_head(path)[1] == "blob"

    def holds_content(self, path: str) -> bool:
        """Whether a file's present content is committed.

        The content is hashed here. A command can forge the index or a commit, but not the hash of what it cannot read.
        """
        object_id, kind = self._in_head(path)
        if kind != "blob":
            return False
        try:
            content = read_file(path, _MAX_COMPARED_BYTES)
        except OSError:
            return False
        algorithm = "sha1" if len(object_id) == 40 else "sha256"
        as_committed = {content, content.replace(b"\r\n", b"\n")}
        return any(
            hashlib.new(algorithm, b"blob %d\0" % len(each) + each).hexdigest() == object_id for each in as_committed
        )
