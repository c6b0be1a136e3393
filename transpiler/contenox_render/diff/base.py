"""Compare a git revision with the work tree, for every workspace at or below the start folder."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.abilities import with_abilities
from contenox_render.diff.change import Compared, Comparison, edited
from contenox_render.diff.differ import digest_of
from contenox_render.diff.exports import compare_exports, exports_in
from contenox_render.diff.files import INPUT_FOLDERS, Scope, input_files
from contenox_render.diff.projects import compare_projects
from contenox_render.files.disk import FILE, FOLDER, MISSING
from contenox_render.files.file_system import FileSystem, Overlay
from contenox_render.files.git import LINK, SUBMODULE, TREE, Git
from contenox_render.files.paths import ancestors, is_inside
from contenox_render.model.diagnostic import Diagnostic, Invalid, warning
from contenox_render.project import Project
from contenox_render.read.accepted import ACCEPTED_NAME
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, STATE_FOLDER
from contenox_render.syntax.json_file import MAX_JSON_BYTES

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
        self.scope = Scope(git.top, self._lists, git.tracked.__contains__, has_subfolders=True, each_entry=True)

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


_THIS_WORKSPACE = "./"


class BaseComparison(NamedTuple):
    comparison: Comparison
    diagnostics: list[Diagnostic]


def workspace_name(folder: str, project: Project) -> str:
    return os.path.relpath(folder, project.places.workspace).replace(os.sep, "/")


def _at_revision(invalid: Invalid, revision: str) -> Invalid:
    def named(each: Diagnostic) -> Diagnostic:
        is_old = each.origin and each.origin.source.label.startswith(f"{revision}:")
        return evolve(each, message=f"at {revision}: {each.message}") if is_old else each

    return Invalid(*map(named, invalid.diagnostics))


class _Review:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.diagnostics: list[Diagnostic] = []
        self.seen: set[tuple[str | None, str | None]] = set()

    def what_applies(self, project: Project) -> str | None:
        workspace = project.places.workspace
        return workspace if has_inputs(project.fs, workspace) or exports_in(project, self.repository.scope) else None

    def files(self, project: Project) -> object:
        try:
            files = input_files(project.places, self.repository.scope)
            exports = [(sorted(e.hooks), sorted(e.denies)) for e in exports_in(project, self.repository.scope)]
        except Invalid:  # A submodule's files are not git's to show.
            return None
        # Accepting a change must not be one.
        files.pop(f"{STATE_FOLDER}/{ACCEPTED_NAME}", None)
        return files, exports

    def cannot_tell(self, start: Start, reason: str) -> Compared:
        before, after = (digest_of(self.files(each)) for each in self.repository.projects(start))
        change = edited("unknown", "workspace", True, True, reason)
        return Compared(_THIS_WORKSPACE, [change], lambda: (before, after), "workspace")

    def compare(self, old: Project, new: Project) -> list[Compared]:
        self.seen.add((self.what_applies(old), self.what_applies(new)))
        try:
            found = with_abilities(compare_projects(old, new, self.repository.scope).policies, old, new)
            found += compare_exports(old, new, self.repository.scope)
        except Invalid as invalid:
            raise _at_revision(invalid, old.revision) from None
        self.diagnostics += [each for each in new.build("default").refusals if each.severity == "error"]
        return found

    def own(self) -> list[Compared]:
        start = self.repository.own_start
        found = self.compare(*self.repository.projects(start))
        if self.repository.start_has_no_past:
            revision = self.repository.git.revision
            reason = f"this folder is not in {revision}, and git sees no rename; after a move, run git add"
            found.append(self.cannot_tell(start, reason))
        return found

    def other(self, start: Start) -> list[Compared]:
        """Only what changed. One that does not load must not keep the rest from being reviewed."""
        old, new = self.repository.projects(start)
        try:
            is_seen = (self.what_applies(old), self.what_applies(new)) in self.seen
            if is_seen or (new.defaults is None and self.files(old) == self.files(new)):
                return []
            return [each for each in self.compare(old, new) if each.changes or each.opens]
        except Invalid as invalid:
            self.diagnostics += invalid.diagnostics
            return [self.cannot_tell(start, "one side of it does not load")]


def compare_with_revision(repository: Repository) -> BaseComparison:
    review = _Review(repository)
    found = review.own()
    for start in repository.other_starts():
        name = workspace_name(start.now, repository.project)
        found += [each._replace(workspace=name) for each in review.other(start)]
    if review.seen == {(None, None)} and not any(each.workspace for each in found):
        message = f"neither side has a {STATE_FOLDER}/{CONFIG_NAME} or an agent, so only the defaults were compared"
        review.diagnostics.append(
            warning("other-workspace", None, message, "is this the right folder? -C names another")
        )
    return BaseComparison(Comparison(found), review.diagnostics)
