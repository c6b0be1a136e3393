"""The disk as a shell line meets it: where `cd` leads, what a glob matches, and which files the arguments name."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial

from contenox_render.runtimes.hooks.judge_files import FileJudge
from contenox_render.runtimes.hooks.requests import Ruling
from contenox_render.runtimes.hooks.rules import code
from contenox_render.shell.bash_words import Word
from contenox_render.shell.expand import Argument, arguments_of, matches_on_disk

Folders = frozenset[str]
"""The folders that the shell may be in at one point of the line."""
Outcome = tuple[Folders, Folders]
"""Where the shell may be after a command succeeds, and after it fails."""

# Stands for a folder that cannot be known. Nothing can exist below it.
UNKNOWN_FOLDER = "/dev/null/unknown"


class LineDisk:
    """Answers one line's questions about the disk."""

    def __init__(self, files: FileJudge) -> None:
        self._files, self._policy = files, files.policy
        self.may_have_changed = False
        """An earlier command of the line may have written files."""
        self._left: set[str] = set()
        """The folders that a `cd` has left."""

    def expand(self, word: Word, folder: str) -> list[Argument]:
        """Return the arguments that a word becomes in a folder."""
        return arguments_of(word, self._policy.home, partial(self._matches, folder))

    def _matches(self, folder: str, pattern: str) -> list[str]:
        if self._files.imagined is None:
            return matches_on_disk(folder, pattern)
        names = (os.path.relpath(os.path.join(self._files.folders.top, each), folder) for each in self._files.imagined)
        return sorted(name for name in names if name.count("/") == pattern.count("/") and fnmatchcase(name, pattern))

    def named_files(self, arguments: Iterable[Argument], folder: str) -> Iterator[Ruling]:
        """Judge each argument that names a file as a read of it. This is a courtesy: a command can find other files."""
        folder, files = self._files.real(folder), self._files
        values = (each.text.partition("=")[2] if each.text.startswith("-") else each.text for each in arguments)
        # A lone slash is far more often a separator, as in `cut -d /`.
        for name in dict.fromkeys(value for value in values if value.strip("/")):
            path = os.path.join(folder, name)
            if files.imagined is not None:
                is_file, is_folder = files.folders.relative(os.path.normpath(path)) in files.imagined, False
            else:
                is_file, is_folder = os.path.isfile(path) and not name.startswith("/dev/"), os.path.isdir(path)
            if is_file or is_folder:
                ruling = files.judge("read", name, folder)
                is_by_path = ruling.rule is not None and self._policy.rules[ruling.rule].is_on_path
                if ruling.action != "allow" and (is_file or is_by_path):
                    yield ruling

    def folder_problem(self, folder: str) -> str:
        """Return the folder in words if a command should not run there unasked; else nothing."""
        if folder.startswith(UNKNOWN_FOLDER):
            return "a folder that cannot be known"
        real = self._files.real(folder)
        relative = self._files.folders.relative(real)
        if relative is None:
            return f"{code(real)}, which is outside the project"
        is_unknown = self._files.folders.has_unknown_repository(real)
        return f"{code(relative)}, which git would take for another repository" if is_unknown else ""

    def _destinations(self, target: Argument, folder: str) -> Folders:
        if not target.is_fixed or (target.text == "-" and not self._left):
            return frozenset({UNKNOWN_FOLDER})
        if target.text == "-":
            return frozenset(self._left)
        path = os.path.join(folder, target.text)
        if folder.startswith(UNKNOWN_FOLDER) and not os.path.isabs(target.text):
            return frozenset({UNKNOWN_FOLDER})
        # Bash takes `..` as text, and follows links first only if that fails.
        tidy, real = os.path.normpath(path), self._files.real(path)
        return frozenset({tidy} if real == self._files.real(tidy) else {tidy, real})

    def stays_inside(self, target: Argument, folder: str) -> bool:
        """Return whether a `cd` surely ends in the project."""
        folders = map(self._files.real, self._destinations(target, folder))
        return all(map(self._files.folders.relative, folders))

    def move(self, target: Argument, folder: str) -> Outcome:
        """Follow a `cd`. It is taken to succeed only if the folder is there now, and nothing could remove it first."""
        destinations = self._destinations(target, folder)
        self._left.add(folder)
        is_sure = not self.may_have_changed and self._files.imagined is None and target.text != "-"
        is_sure = is_sure and all(os.path.isdir(each) and os.access(each, os.X_OK) for each in destinations)
        is_sure = is_sure and os.path.isdir(os.path.join(folder, target.text))
        return destinations, frozenset() if is_sure else frozenset({folder})
