"""What git knows of a revision and of the work tree. No command here writes anything."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import quote

TREE, LINK, SUBMODULE = "040000", "120000", "160000"

# A hook gets these. With GIT_DIR alone, git takes whatever folder it is run in for the top of the work tree.
_SET_FOR_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Entry(NamedTuple):
    mode: str
    object_id: str


def _environments(given: Mapping[str, str], working_folder: str) -> Iterator[dict[str, str]]:
    """Best first. Only a repository that is kept apart from its work tree needs to be pointed out."""
    plain = {name: value for name, value in given.items() if name not in _SET_FOR_HOOKS}
    if not ("GIT_DIR" in given and os.path.isabs(given.get("GIT_WORK_TREE", ""))):
        yield plain
    if "GIT_DIR" in given:
        places = {"GIT_DIR": given["GIT_DIR"], "GIT_WORK_TREE": given.get("GIT_WORK_TREE", "")}
        yield plain | {name: os.path.join(working_folder, path) for name, path in places.items()}


class Git:
    """Paths are absolute."""

    def __init__(self, folder: str, revision: str, environment: Mapping[str, str], working_folder: str) -> None:
        self.revision, self.top = revision, folder
        for self._environment in _environments(environment, working_folder):
            if (done := self._attempt("rev-parse", "--show-toplevel")).returncode == 0:
                break
        else:
            raise _complaint(done, "--base compares with a revision of a git repository")
        self.top = os.path.realpath(os.fsdecode(done.stdout).removesuffix("\n"))
        done = self._attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        if done.returncode:
            help = "in a shallow clone, fetch it first; with actions/checkout, set fetch-depth: 0"
            raise Invalid(error("git", None, f"git knows no revision {quote(revision)}", help))
        self.tree = done.stdout.decode().strip()

    def _attempt(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = ["git", "-C", self.top, *arguments]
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
        """Each file and folder."""
        rows = (row.partition("\t") for row in self._rows("ls-tree", "-r", "-t", self.tree))
        return {self._path(name): Entry(*facts.split()[::2]) for facts, _, name in rows}

    @cached_property
    def tracked(self) -> dict[str, str]:
        """Each file of the index, with its mode."""
        rows = (row.partition("\t") for row in self._rows("ls-files", "--stage"))
        return {self._path(name): facts.split()[0] for facts, _, name in rows}

    @cached_property
    def untracked(self) -> set[str]:
        """Those that are not ignored."""
        return set(map(self._path, self._rows("ls-files", "--others", "--exclude-standard")))

    @cached_property
    def renames(self) -> list[tuple[str, str]]:
        rows = self._rows("diff-index", "-M", "-l0", "--name-status", "--diff-filter=R", self.tree, "--")
        return list(zip(map(self._path, rows[1::3]), map(self._path, rows[2::3]), strict=True))

    def has_changed(self, submodule: str) -> bool:
        options = ("--name-only", "--ignore-submodules=none")
        return bool(self._rows("diff-index", *options, self.tree, "--", f":(literal){submodule}"))


def _complaint(done: subprocess.CompletedProcess[bytes], help: str = "") -> Invalid:
    return Invalid(error("git", None, f"git: {os.fsdecode(done.stderr).strip()}", help))
