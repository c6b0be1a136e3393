"""A git revision against the work tree, for every workspace at or below the start folder."""

import os
from typing import NamedTuple

from attrs import evolve

from contenox_render.analysis.diff.abilities import with_abilities
from contenox_render.analysis.diff.change import edited
from contenox_render.analysis.diff.comparison import Compared, Comparison
from contenox_render.analysis.diff.digests import digest_of
from contenox_render.analysis.diff.exports import compare_exports, exports_in
from contenox_render.analysis.diff.files import input_files
from contenox_render.analysis.diff.projects import compare_projects
from contenox_render.analysis.diff.workspaces import Repository, Start, has_inputs
from contenox_render.model.diagnostic import Diagnostic, Invalid, warning
from contenox_render.project import Project
from contenox_render.read.accepted import ACCEPTED_NAME
from contenox_render.read.places import CONFIG_NAME, STATE_FOLDER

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
