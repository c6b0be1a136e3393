"""Compare a git revision with the work tree, for every workspace at or below the start folder."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.abilities import with_abilities
from contenox_render.diff.agent_files import AgentFiles
from contenox_render.diff.change import Compared, Comparison, edited
from contenox_render.diff.differ import digest_of
from contenox_render.diff.files import input_files
from contenox_render.diff.projects import compare_projects
from contenox_render.diff.repository import Repository, Start, has_inputs
from contenox_render.diff.settings_files import Settings
from contenox_render.model.diagnostic import Diagnostic, Invalid, warning
from contenox_render.project import Project
from contenox_render.read.accepted import ACCEPTED_NAME
from contenox_render.read.places import CONFIG_NAME, STATE_FOLDER
from contenox_render.runtimes.by_name import CONTENOX, RUNTIMES
from contenox_render.runtimes.exports import HookCommand
from contenox_render.runtimes.permission_paths import hook_scripts

_THIS_WORKSPACE = "./"


class BaseComparison(NamedTuple):
    comparison: Comparison
    diagnostics: list[Diagnostic]
    runtimes: dict[str, list[str]]
    """The runtimes that were compared, each with the policies that it follows, or none for all."""


def workspace_name(folder: str, project: Project) -> str:
    return os.path.relpath(folder, project.places.workspace).replace(os.sep, "/")


def _at_revision(invalid: Invalid, revision: str) -> Invalid:
    def named(each: Diagnostic) -> Diagnostic:
        is_old = each.origin and each.origin.source.label.startswith(f"{revision}:")
        return evolve(each, message=f"at {revision}: {each.message}") if is_old else each

    return Invalid(*map(named, invalid.diagnostics))


class _Review:
    def __init__(self, repository: Repository, chosen: Sequence[str]) -> None:
        self.repository, self.chosen, scope = repository, chosen, repository.scope
        self.diagnostics: list[Diagnostic] = []
        self.seen: set[tuple[str | None, str | None]] = set()
        self.runtimes = [each for name, each in RUNTIMES.items() if name in chosen or not chosen]
        starts = repository.settings_starts() if self.runtimes else []
        self.settings = {start: Settings(*repository.projects(start), scope, self.runtimes) for start in starts}

    def hooks_into(self, project: Project) -> list[HookCommand]:
        """Return the exported hooks that load this workspace, wherever their settings are."""
        loading = (
            each for each in self.settings.values() if each.new.project.places.workspace == project.places.workspace
        )
        return list(dict.fromkeys(hook for settings in loading for hook in settings.hooks))

    def what_applies(self, project: Project) -> str | None:
        workspace = project.places.workspace
        return workspace if has_inputs(project.fs, workspace) else None

    def files(self, project: Project) -> object:
        try:
            files = input_files(project.places, self.repository.scope)
        except Invalid:  # Git cannot show a submodule's files.
            return None
        # Accepting a change must not itself be a change.
        files.pop(f"{STATE_FOLDER}/{ACCEPTED_NAME}", None)
        return files, []  # Stored acceptances hold digests of this form.

    def cannot_tell(self, start: Start, reason: str) -> Compared:
        before, after = (digest_of(self.files(each)) for each in self.repository.projects(start))
        change = edited("unknown", "workspace", True, True, reason)
        return Compared(_THIS_WORKSPACE, [change], lambda: (before, after), "workspace")

    def compare(self, old: Project, new: Project) -> list[Compared]:
        self.seen.add((self.what_applies(old), self.what_applies(new)))
        try:
            scope = self.repository.scope._replace(runtimes=self.chosen, hooks=self.hooks_into(new))
            found = with_abilities(compare_projects(old, new, scope).policies, old, new, self.chosen)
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

    def other(self, start: Start, old: Project, new: Project) -> list[Compared]:
        """Return what changed in a nested workspace. One that does not load must not stop the review of the rest."""
        try:
            is_seen = (self.what_applies(old), self.what_applies(new)) in self.seen
            has_other_defaults = new.defaults or any(hook.defaults for hook in self.hooks_into(new))
            if is_seen or (not has_other_defaults and self.files(old) == self.files(new)):
                return []
            return [each for each in self.compare(old, new) if each.changes or each.opens]
        except Invalid as invalid:
            self.diagnostics += invalid.diagnostics
            return [self.cannot_tell(start, "its configuration does not load, before or after the change")]

    def nested(self) -> Iterator[tuple[Start, list[Compared]]]:
        for start in self.repository.other_starts():
            yield start, self.other(start, *self.repository.projects(start))
        for start, settings in self.settings.items():
            if settings.hooks:
                yield start, self.other(start, settings.old.project, settings.new.project)
            yield start, settings.compare()

    def agent_files(self) -> list[Compared]:
        """Return the changes in prompts, in what hooks run or read, and in any other file that steers an agent."""
        repository, folders = self.repository, self.settings.values()
        scripts = {path for each in folders for side in (each.old, each.new) for path in hook_scripts(side.itself)}
        hooked = (hook.project(each.new.project) for each in folders for hook in each.hooks if hook.defaults)
        defaults = {each.defaults for each in hooked if each.defaults and each.defaults != repository.project.defaults}
        compared = {each.new.path(name) for each in folders for name in each.names}
        # With --in, the settings of the other runtimes are left out, and not passed on as unknown files.
        others = (name for runtime in RUNTIMES.values() for name in runtime.settings_files)
        compared |= {each.new.path(name) for name in others for each in folders}
        paths = {*repository.agent_files, *filter(repository.scope.lists, scripts | defaults)} - compared
        files = AgentFiles(*repository.projects(repository.own_start), scripts, defaults)
        found = (files.compare(repository.then(path), path) for path in sorted(paths) if self.runtimes)
        targets = ((path, repository.new_target_outside(path)) for path in repository.agent_files if self.runtimes)
        reason = "it is a link or a submodule whose content is not under review"
        unseen = (files.out_of_sight(path, reason, target) for path, target in targets if target)
        return [each for each in (*found, *unseen) if each.changes]

    def covered(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {name: [] for name in self.chosen or [CONTENOX]}
        for hook in (hook for each in self.settings.values() for hook in each.hooks if not self.chosen):
            if hook.runtime in RUNTIMES and hook.policy not in found.setdefault(hook.runtime, []):
                found[hook.runtime].append(hook.policy)
        return found


def compare_with_revision(repository: Repository, runtimes: Sequence[str] = ()) -> BaseComparison:
    """Compare everything under review, for these runtimes or else for contenox and each export."""
    review, project = _Review(repository, runtimes), repository.project
    found = review.own()
    for start, compared in review.nested():
        name = "" if start.now == project.places.workspace else workspace_name(start.now, project)
        found += [each._replace(workspace=name) for each in compared]
    found += review.agent_files()
    if review.seen == {(None, None)} and not review.settings and not any(each.workspace for each in found):
        message = f"neither side has a {STATE_FOLDER}/{CONFIG_NAME} or an agent, so only the defaults were compared"
        help = "is this the right folder? -C names another"
        review.diagnostics.append(warning("other-workspace", None, message, help))
    return BaseComparison(Comparison(found), review.diagnostics, review.covered())
