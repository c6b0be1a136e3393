"""What is enforced right now: whether each policy's copy is current, and what a run without `exec` would load."""

from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.bounds import compare_bounds
from contenox_render.diff.change import Change, Verdict, verdict
from contenox_render.diff.rules import compare_rules
from contenox_render.enforce.install import Installed, find_copy, policy_names
from contenox_render.engine.calls import call_document
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.disk import MISSING
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.policy import Call, Policy, is_wider
from contenox_render.project import Project
from contenox_render.read.installed import installed_policies
from contenox_render.read.places import MARKER_NAME
from contenox_render.read.policy_file import read_policy
from contenox_render.report import Document
from contenox_render.runtimes.contenox.entry_points import FALLBACK_POLICY, PLAIN_RUN
from contenox_render.runtimes.contenox.lookup import candidates, shadow_of_copy
from contenox_render.solver.solver import Solver

_OWN_EXAMPLES = 16
"""This many policies get a search of their own before earlier examples are tried first."""
_CALLS_KEPT = 32


class PlainRun(NamedTuple):
    """What `contenox run --policy NAME` loads, and how that compares with our policy."""

    verdict: Verdict
    file: str | None = None
    is_fallback: bool = False
    """Home has no policy of the name."""
    example: Change | None = None
    doubt: str = ""


class PolicyStatus(NamedTuple):
    name: str
    installed: Installed
    installed_name: str
    plain_run: PlainRun | None
    """None for a copy whose source is gone."""
    notes: list[str]

    def to_json(self) -> Document:
        run = self.plain_run
        shown = run.example if run else None
        example = shown and {"before": shown.before, "after": shown.after} | (
            {"call": call_document(shown.call)} if shown.call else {"setting": shown.setting}
        )
        return {
            "name": self.name,
            "installed": self.installed,
            "installed_name": self.installed_name,
            "plain_run": run.verdict if run else None,
            "plain_run_file": run.file if run else None,
            "plain_run_change": example,
            "notes": [*self.notes, *([run.doubt] if run and run.doubt else [])],
        }


class StatusReport(NamedTuple):
    policies: list[PolicyStatus]
    has_workspace_id: bool

    @property
    def stale(self) -> list[str]:
        return [each.name for each in self.policies if each.installed == "stale"]

    def to_json(self) -> Document:
        return {"policies": [each.to_json() for each in self.policies], "has_workspace_id": self.has_workspace_id}


def _most_telling(changes: Sequence[Change], outcome: Verdict) -> Change | None:
    """A call before a setting, and one that runs unasked before one that is only asked about."""
    showing = (each for each in changes if each.direction == outcome)
    return min(showing, key=lambda each: (each.call is None, each.after != "allow"), default=None)


class _Home:
    """Home as the runtime sees it, whatever we were told to read."""

    def __init__(self, project: Project) -> None:
        self._places, home = project.places, project.places.real_home
        self._project = evolve(project, start=home, workspace=home, use_home=True, reading="runtime", tolerant=False)
        self._solver = Solver()
        self._widened_calls: deque[Call] = deque(maxlen=_CALLS_KEPT)
        self._examples_found = 0
        self._changes = cache(self._compare)
        self._load = cache(self._look_up)

    def _known_widening(self, ours: Policy, loaded: Policy) -> Change | None:
        """One call settles the verdict, and that of an earlier policy mostly serves a later one."""
        evaluators = Evaluator(ours), Evaluator(loaded)
        for call in self._widened_calls:
            before, after = (evaluator.decide(call) for evaluator in evaluators)
            if before.certain and after.certain and is_wider(after.action, before.action):
                self._widened_calls.remove(call)
                self._widened_calls.appendleft(call)
                return Change("wider", before.action, after.action, call)
        return None

    def _compare(self, ours: Policy, loaded: Policy) -> list[Change]:
        if self._examples_found >= _OWN_EXAMPLES and (known := self._known_widening(ours, loaded)):
            return [known]
        changes = [*compare_rules(ours, loaded, self._solver), *compare_bounds(ours, loaded)]
        # Not only the most telling call is kept: that one is often about a path of this policy's own.
        if calls := [each.call for each in changes if each.direction == "wider" and each.call]:
            self._examples_found += 1
            self._widened_calls.extendleft(reversed(calls))
        return changes

    def _look_up(self, name: str) -> tuple[str, Policy] | None:
        fs = self._places.fs
        for source, is_generated in candidates(self._places, name, PLAIN_RUN):
            if is_generated and name in self._project.build().names:
                return source.label, self._project.build().policy(name)
            if fs.kind(source.path) != MISSING:
                return source.label, read_policy(source, fs.read)
        return None

    def plain_run(self, name: str, ours: Policy) -> PlainRun:
        try:
            named = self._load(name)
            loaded = named or self._load(FALLBACK_POLICY)
        except Invalid as invalid:
            fault = invalid.diagnostics[0]
            where = f"{fault.origin.source.path}: " if fault.origin else ""
            return PlainRun("unknown", doubt=f"cannot tell what home has: {where}{fault.message}")
        if loaded is None:
            return PlainRun("unknown", doubt=f"home has neither this policy nor {FALLBACK_POLICY}")
        changes = self._changes(ours, loaded[1])
        example = _most_telling(changes, verdict(changes))
        if example and example.direction == "unknown":
            return PlainRun("unknown", loaded[0], named is None, doubt=f"cannot tell: {example.reason}")
        return PlainRun(verdict(changes), loaded[0], named is None, example)


def _policy_status(project: Project, home: _Home, name: str) -> PolicyStatus:
    build, copy = project.build(), find_copy(project.places, name)
    if name not in build.enforced_names:
        return PolicyStatus(name, copy.state(None), copy.name, None, ["its source is gone"])
    wanted, notes = build.enforced_content(name), []
    if obstacle := copy.obstacle(wanted):
        notes.append(f"{copy.path}: {obstacle.message}")
    elif copy.state(wanted) == "stale" and not copy.is_as_we_wrote_it:
        notes.append("the copy was changed after it was installed")
    if name in build.names and (hand_written := build.inputs.hand_written.get(name)):
        notes.append(f"the hand-written {hand_written.label} shadows it, so that is what gets installed")
    if shadow := shadow_of_copy(project.places, copy.name):
        notes.append(f"{shadow.label} would shadow the copy, so exec refuses to start")
    return PolicyStatus(name, copy.state(wanted), copy.name, home.plain_run(name, build.enforced_policy(name)), notes)


def status(project: Project, wanted: Sequence[str] = ()) -> StatusReport:
    """With no name: the policies that the workspace defines or changes, and any other that it has installed."""
    places, home = project.places, _Home(project)
    installed = installed_policies(places)
    names = [each if each in installed else policy_names(project, [each])[0] for each in wanted]
    names = list(dict.fromkeys(names or (*project.build().affected_names, *installed)))
    policies = []
    for number, name in enumerate(names, 1):
        project.progress(f"comparing {number} of {len(names)} policies")
        policies.append(_policy_status(project, home, name))
    return StatusReport(policies, places.has(places.workspace, MARKER_NAME))
