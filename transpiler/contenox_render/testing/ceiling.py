"""Check a `within` invariant: prove, as `diff` does, that a policy allows no more than an envelope."""

from collections.abc import Iterator
from functools import cache

from contenox_render.diff.chains import Values, compare_settings, settings_in_force
from contenox_render.diff.change import Change
from contenox_render.diff.differ import Differ
from contenox_render.diff.projects import sections_without_agent, with_stand_ins
from contenox_render.diff.under_hooks import Followed, matters_to_hooks, only_under_hook
from contenox_render.diff.version import version_in
from contenox_render.diff.wording import change_in_words
from contenox_render.emit.build import Build
from contenox_render.engine.evaluator import Decision
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Related
from contenox_render.model.policy import PERMISSIVENESS
from contenox_render.model.text import count
from contenox_render.project import Project
from contenox_render.resolve.tools import has_toolset
from contenox_render.runtimes.by_name import CONTENOX, RUNTIMES
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of, root_access
from contenox_render.testing.checks import CANNOT_TELL, Breach


def _every_access(build: Build) -> Iterator[ToolAccess]:
    """An envelope can be used with any agent's `tools_policies`, those of an agent in someone's home included."""
    for each in (build, with_stand_ins(build, sections_without_agent(build))):
        yield from (a for name in (*each.agents, *each.inputs.hand_written_chains) for a in accesses_of(each, name))
    yield root_access(build)


def _values(access: ToolAccess, toolset: str) -> Values:
    return settings_in_force(toolset, dict(access.values_for(toolset)))


def _settings_changes(ceiling: Build, build: Build) -> list[Change]:
    """Compare each of a workspace's `tools_policies` with the root's of another workspace."""
    limits, changes = root_access(ceiling), []
    for access in {each.identity: each for each in _every_access(build)}.values():
        offered = (
            name for name in {**limits.settings, **access.settings} if has_toolset(access.toolbox.toolsets, name)
        )
        for toolset in offered:
            for change in compare_settings(toolset, _values(limits, toolset), _values(access, toolset)):
                stated = access.stated(toolset, change.setting.removeprefix(f"tools_policies.{toolset}."))
                changes.append(change._replace(new_origin=stated.origin if stated else None))
    return changes


def _may_be_wider(change: Change) -> bool:
    return change.direction == "wider" or (change.direction == "unknown" and change.may_be_wider)


def _breach(change: Change, others: int) -> Breach:
    doubt = (change.reason or "the two cannot be compared") if change.direction == "unknown" else ""
    action = next((each for each in PERMISSIVENESS if each == change.after), None)
    decision = Decision(action, None, not doubt) if action else CANNOT_TELL
    why = "this line allows more" if change.new_origin else "this line sets the limit"
    cause = Related(origin, why) if (origin := change.new_origin or change.old_origin) else None
    what = change_in_words(change, is_new=True)
    what = (
        f"cannot tell: {what}: {doubt}"
        if doubt
        else what + (f", and {count(others, 'more difference')}" * bool(others))
    )
    return Breach(what, change.call, decision, cause, doubt=doubt)


class Ceilings:
    """Compares policies with envelopes, sharing the work between policies that have the same rules."""

    def __init__(self, owner: Project, is_baseline: bool) -> None:
        """`owner` is the workspace that defines the envelopes. `is_baseline` says that it is not the one under test."""
        self._owner, self._is_baseline = owner, is_baseline
        self._differ, self._settings_changes = Differ(each_entry=True, only_wider=True), cache(_settings_changes)

    def breach(self, ceiling: str, project: Project, name: str, reading: Reading, runtime: str) -> Breach | None:
        """Return what a project's policy allows beyond an envelope, in one runtime and under one reading."""
        limits, build = self._owner.build(reading), project.build(reading)
        # The limit is the envelope itself, even where a hand-written file has its name.
        limit = version_in(limits, ceiling)._replace(policy=limits.policy(ceiling))
        changes = list(self._differ.permissions(limit, version_in(build, name)))
        if self._is_baseline:  # Within one workspace, both are used with the same tools_policies.
            changes += self._settings_changes(limits, build)
        if runtime != CONTENOX:
            changes = list(filter(matters_to_hooks, changes))
        if runtime != CONTENOX and reading == project.reading:  # A hook follows one reading.
            sides = Followed(self._owner, ceiling), Followed(project, name)
            changes += only_under_hook(*sides, RUNTIMES[runtime], self._differ, changes)
        wider = sorted(filter(_may_be_wider, changes), key=lambda each: each.direction != "wider")
        return _breach(wider[0], len(wider) - 1) if wider else None
