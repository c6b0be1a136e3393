"""Every folder at or below the start in which a workspace applies, or applied at a revision."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from attrs import evolve

from contenox_render.analysis.diff.files import INPUT_FOLDERS, Scope
from contenox_render.project import Project
from contenox_render.read.places import MARKER_NAME, STATE_FOLDER
from contenox_render.syntax.disk import FILE, FOLDER, MISSING
from contenox_render.syntax.file_system import FileSystem, Overlay
from contenox_render.syntax.git import LINK, SUBMODULE, TREE, Git
from contenox_render.syntax.json_file import MAX_JSON_BYTES
from contenox_render.syntax.paths import ancestors, is_inside

ANY_SUBFOLDER = "*"

_TOOL_FOLDERS = frozenset(name.partition("/")[0] for name in INPUT_FOLDERS)


class Start(NamedTuple):
    """A folder that an agent can be started in."""

    then: str
    now: str


def _at_or_below(path: str, folder: str) -> bool:
    return path == folder or is_inside(path, folder)


def _marker(folder: str) -> str:
    return os.path.join(folder, STATE_FOLDER, MARKER_NAME)


def has_inputs(fs: FileSystem, folder: str) -> bool:
    return any(fs.kind(os.path.join(folder, *name.split("/"))) != MISSING for name in INPUT_FOLDERS)


def _owners(path: str) -> Iterator[str]:
    """The folders that a file may be configuration of."""
    parts = path.split(os.sep)
    return (os.sep.join(parts[:at]) or os.sep for at, part in enumerate(parts) if part in _TOOL_FOLDERS)


class Repository:
    """The work tree, and a revision of it."""

    def __init__(self, project: Project, git: Git, revision: FileSystem) -> None:
        self.project, self.git, self._revision = project, git, revision
        self.start = project.places.start
        self.scope = Scope(git.top, self._lists, git.tracked.__contains__, has_subfolders=True)

    def _lists(self, path: str) -> bool:
        """A link to a folder is listed, and what it leads to is not."""
        return any(map(self._files.__contains__, ancestors(path)))

    @cached_property
    def _files(self) -> set[str]:
        then = (path for path, entry in self.git.in_revision.items() if entry.mode != TREE)
        return {*then, *self.git.tracked, *self.git.untracked}

    @cached_property
    def _configured(self) -> list[str]:
        """In the whole repository, each before those inside it."""
        marks = tuple(os.sep + name for name in _TOOL_FOLDERS)
        owners = {owner for path in self._files if any(mark in path for mark in marks) for owner in _owners(path)}
        return sorted(owner for owner in owners if _at_or_below(owner, self.git.top))

    @cached_property
    def fs(self) -> FileSystem:
        """The revision, with the markers that people keep out of git: those were there all along, for all we know."""
        kept: dict[str, bytes | None] = {}
        for folder in sorted({*self._configured, *ancestors(self.start)}):
            marker = _marker(folder)
            if not is_inside(marker, self.git.top) or self.project.fs.kind(marker) != FILE:
                continue
            if self.project.fs.real(marker) in self.git.tracked or self._revision.kind(marker) == FILE:
                continue
            # One that git would add is a change, if it takes the folder out of another workspace.
            is_first = not any(_marker(a) in kept or self._revision.kind(_marker(a)) == FILE for a in ancestors(folder))
            if is_first or not self._lists(marker):
                kept[marker] = self.project.fs.read(marker, MAX_JSON_BYTES)
        return Overlay(self._revision, kept) if kept else self._revision

    def projects(self, start: Start) -> tuple[Project, Project]:
        old = evolve(self.project, fs=self.fs, start=start.then, revision=self.git.revision)
        return old, self.project if start.now == self.start else evolve(self.project, start=start.now)

    def is_new(self, folder: str) -> bool:
        return self._revision.kind(folder) != FOLDER

    def renamed_from(self, folder: str) -> str | None:
        """The folder that git says most of this one's files came from. Configuration outvotes all else."""
        votes: Counter[tuple[bool, str]] = Counter()
        for source, target in self.git.renames:
            below = target.removeprefix(folder)
            if is_inside(target, folder) and source.endswith(below):
                votes[any(_owners(below)), source.removesuffix(below)] += 1
        return max(votes, key=lambda vote: (vote[0], votes[vote]))[1] if votes else None

    def _start_at(self, folder: str) -> Start:
        return Start((self.is_new(folder) and self.renamed_from(folder)) or folder, folder)

    @cached_property
    def own_start(self) -> Start:
        """Through a link, the folder that it led to then."""
        written = self.project.start
        if written != self.start and not self.is_new(written):
            return Start(self._revision.real(written), self.start)
        return self._start_at(self.start)

    @property
    def start_has_no_past(self) -> bool:
        """A new folder in a workspace has that one's past, unless it may be another workspace that was moved there."""
        if not self.is_new(self.own_start.then):
            return False
        some_went = any(
            not has_inputs(self.project.fs, each) and has_inputs(self._revision, each) for each in self._configured
        )
        return some_went or self.is_new(self.project.places.workspace)

    def _linked(self) -> Iterator[str]:
        """Links to folders that hold configuration, and submodules that hold some and have changed."""
        then = {path: entry.mode for path, entry in self.git.in_revision.items()}
        modes = then | self.git.tracked
        for path in sorted({path for path, mode in modes.items() if mode in (LINK, SUBMODULE)} | self.git.untracked):
            if not is_inside(path, self.start) or any(_owners(path.removeprefix(self.start))):
                continue
            is_configured = self.project.fs.kind(path) == FOLDER and has_inputs(self.project.fs, path)
            if modes.get(path) == SUBMODULE:
                yield from [path] if is_configured and self.git.has_changed(path) else ()
            elif is_configured or (then.get(path) == LINK and has_inputs(self._revision, path)):
                yield path

    def _nested(self) -> Iterator[Start]:
        then, now = self.own_start
        folders = {each for each in self._configured if is_inside(each, now)}
        folders |= {now + each.removeprefix(then) for each in self._configured if is_inside(each, then)}
        starts = [Start(then + each.removeprefix(now), each) for each in sorted(folders)]
        starts = [self._start_at(each.now) if self.is_new(each.then) else each for each in starts]
        moved = {each.then for each in starts if self.project.fs.kind(each.now) == FOLDER and each.then != each.now}
        yield from (each for each in starts if each.now not in moved or self.project.fs.kind(each.now) == FOLDER)

    def other_starts(self) -> list[Start]:
        """A marker says what applies in the folders below, so where one comes or goes, such a folder is tried too."""
        nested = list(self._nested())
        below = [
            Start(os.path.join(then, ANY_SUBFOLDER), os.path.join(now, ANY_SUBFOLDER))
            for then, now in (self.own_start, *nested)
            if (self.fs.kind(_marker(then)) == FILE) != (self.project.fs.kind(_marker(now)) == FILE)
        ]
        return [*nested, *(Start(path, path) for path in self._linked()), *below]
