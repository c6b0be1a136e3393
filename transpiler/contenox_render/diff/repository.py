"""Find, in a git repository, the workspaces and settings to review, and where each was in the base revision."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.agent_files import STEERING_NAME, is_agent_file
from contenox_render.diff.files import INPUT_FOLDERS, Scope, files_below
from contenox_render.files.disk import FILE, FOLDER, MISSING
from contenox_render.files.file_system import FileSystem, Overlay
from contenox_render.files.git import LINK, SUBMODULE, TREE, Git
from contenox_render.files.paths import ancestors, is_inside, is_within
from contenox_render.project import Project
from contenox_render.read.places import MARKER_NAME, STATE_FOLDER
from contenox_render.syntax.json_file import MAX_JSON_BYTES

ANY_SUBFOLDER = "*"

_TOOL_FOLDERS = frozenset(name.partition("/")[0] for name in INPUT_FOLDERS)


class Start(NamedTuple):
    """A folder that an agent can be started in: its path in the revision, and now."""

    then: str
    now: str


def _marker(folder: str) -> str:
    return os.path.join(folder, STATE_FOLDER, MARKER_NAME)


def has_inputs(fs: FileSystem, folder: str) -> bool:
    return any(fs.kind(os.path.join(folder, *name.split("/"))) != MISSING for name in INPUT_FOLDERS)


def _owners(path: str) -> Iterator[str]:
    """Yield the folders whose configuration a file may belong to."""
    parts = path.split(os.sep)
    return (os.sep.join(parts[:at]) or os.sep for at, part in enumerate(parts) if part in _TOOL_FOLDERS)


def _owner(path: str) -> str:
    """Return the folder whose agents a file steers: the one that holds its `.claude`, say."""
    # The repository itself may lie below such a folder, so the last one counts.
    return path[: max((found.start() for found in STEERING_NAME.finditer(path)), default=0)] or os.sep


class Repository:
    """The work tree, and a revision of it."""

    def __init__(self, project: Project, git: Git, revision: FileSystem) -> None:
        self.project, self.git, self._revision = project, git, revision
        self.start = project.places.start
        self.scope = Scope(git.top, self._lists, git.tracked.__contains__, has_subfolders=True, each_entry=True)

    def _lists(self, path: str) -> bool:
        """Return whether git lists a path on either side, or a link that leads to it."""
        return any(map(self._files.__contains__, ancestors(path)))

    @cached_property
    def _files(self) -> set[str]:
        then = (path for path, entry in self.git.in_revision.items() if entry.mode != TREE)
        return {*then, *self.git.tracked, *self.git.untracked}

    @cached_property
    def _configured(self) -> list[str]:
        """The folders of the whole repository that hold configuration, outermost first."""
        marks = tuple(os.sep + name for name in _TOOL_FOLDERS)
        owners = {owner for path in self._files if any(mark in path for mark in marks) for owner in _owners(path)}
        return sorted(owner for owner in owners if is_within(owner, [self.git.top]))

    @cached_property
    def fs(self) -> FileSystem:
        """The revision, plus the `workspace.id` files that people keep out of git, which count on both sides."""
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
        """Return the folder that git says most of this one's files came from. Configuration counts before the rest."""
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
        """The start folder. If it is named through a link, its old self is where that link led then."""
        written = self.project.start
        if written != self.start and not self.is_new(written):
            return Start(self._revision.real(written), self.start)
        return self._start_at(self.start)

    @property
    def start_has_no_past(self) -> bool:
        """Whether there is nothing to compare the start folder with: it is new, and may be a moved workspace."""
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
        """Return the nested workspaces. Where a `workspace.id` came or went, a subfolder of it is one too."""
        nested = list(self._nested())
        below = [
            Start(os.path.join(then, ANY_SUBFOLDER), os.path.join(now, ANY_SUBFOLDER))
            for then, now in (self.own_start, *nested)
            if (self.fs.kind(_marker(then)) == FILE) != (self.project.fs.kind(_marker(now)) == FILE)
        ]
        return [*nested, *(Start(path, path) for path in self._linked()), *below]

    def then(self, path: str) -> str:
        """Return where a file of the work tree was in the revision, if a workspace around it was renamed."""
        starts = (each for each in reversed(self._starts) if is_inside(path, each.now))
        return next((each.then + path.removeprefix(each.now) for each in starts), path)

    def _now(self, path: str) -> str:
        starts = (each for each in reversed(self._starts) if is_inside(path, each.then))
        moved = next((each.now + path.removeprefix(each.then) for each in starts), path)
        return moved if self.project.fs.kind(path) == MISSING else path

    @cached_property
    def _starts(self) -> list[Start]:
        """Those that moved, outermost first."""
        return [each for each in (self.own_start, *self._nested()) if each.then != each.now]

    def _is_reviewed(self, path: str) -> bool:
        """From a subfolder, the workspace's own files count too, but not those of the folders beside it."""
        workspace = self.project.places.workspace
        return is_inside(path, self.start) or (is_inside(path, workspace) and _owner(path) in ancestors(self.start))

    @cached_property
    def agent_files(self) -> list[str]:
        """The files of either side that steer an agent, but for contenox's own. Paths are the work tree's."""
        top = len(self.git.top)
        listed = {self._now(path) for path in self._files if is_agent_file(path[top:].replace(os.sep, "/"))}
        behind_links = (
            files_below(project, path, self.scope)
            for path in listed
            for project in self.projects(self.own_start)
            if project.fs.kind(path) == FOLDER and self.git.tracked.get(path) != SUBMODULE
        )
        found = {path for path in listed.union(*behind_links) if is_agent_file(path[top:].replace(os.sep, "/"))}
        return sorted(filter(self._is_reviewed, found))

    def new_target_outside(self, path: str) -> str:
        """Return where a link or a submodule now leads, if that has changed and is not in this repository."""
        if self.git.tracked.get(path) == SUBMODULE:
            return self.git.submodule_commit(path) if self.git.has_changed(path) else ""
        real = self.project.fs.real(path)
        is_new = not is_inside(real, self.git.top) and real != self.fs.real(self.then(path))
        return self.project.places.label(real) if is_new else ""

    def settings_starts(self) -> list[Start]:
        """Return the folders that have a runtime's settings on either side."""
        folders = sorted({_owner(path) for path in self.agent_files if path.endswith(".json")})
        return [Start(os.path.dirname(self.then(os.path.join(folder, "_"))), folder) for folder in folders]
