"""Say what is enforced right now: the state of each installed copy and export, and what contenox loads by itself."""

from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from attrs import evolve

from contenox_render.diff.bounds import compare_bounds
from contenox_render.diff.change import Change, Verdict, verdict
from contenox_render.diff.rules import compare_rules
from contenox_render.enforce.copies import Installed, find_copy
from contenox_render.enforce.export import export, present_exports
from contenox_render.enforce.install import policy_names, refusals_behind, wanted_copy
from contenox_render.engine.calls import call_document
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.disk import MISSING
from contenox_render.files.paths import shown_from
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.policy import Call, Policy, is_wider
from contenox_render.project import Project
from contenox_render.read.installed import installed_policies
from contenox_render.read.places import MARKER_NAME
from contenox_render.read.policy_file import read_policy
from contenox_render.report import Document
from contenox_render.runtimes.by_name import RUNTIMES, Runtime
from contenox_render.runtimes.contenox.entry_points import FALLBACK_POLICY, PLAIN_RUN
from contenox_render.runtimes.contenox.lookup import candidates, shadow_of_copy
from contenox_render.solver.solver import Solver

_OWN_EXAMPLES = 16
"""This many policies get a search of their own before earlier examples are tried first."""
_CALLS_KEPT = 32
_FAULTS_SHOWN = 3


class PlainRun(NamedTuple):
    """What `contenox run --policy NAME` loads, and how that compares with our policy."""

    verdict: Verdict
    file: str | None = None
    is_fallback: bool = False
    """Whether home lacks the name, so that its default policy decides."""
    example: Change | None = None
    doubt: str = ""


class PolicyStatus(NamedTuple):
    """How one policy stands with contenox."""

    name: str
    installed: Installed
    installed_name: str
    plain_run: PlainRun | None
    """None for a copy whose source is gone."""
    notes: list[str]
    has_sandbox: bool = False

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


class ExportStatus(NamedTuple):
    """How one export stands."""

    runtime: Runtime
    policy: str | None
    """None if the file does not load."""
    state: Literal["current", "stale", "broken"]
    obstacles: list[str]
    """What keeps it from loading or working, each with its remedy."""

    def to_json(self) -> Document:
        where = {"runtime": self.runtime.name, "file": self.runtime.export_file}
        return where | {"policy": self.policy, "state": self.state, "obstacles": self.obstacles}


class StatusReport(NamedTuple):
    """The result of `status`."""

    policies: list[PolicyStatus]
    exports: list[ExportStatus]
    has_workspace_id: bool

    @property
    def stale(self) -> list[str]:
        return [each.name for each in self.policies if each.installed == "stale"]

    def to_json(self) -> Document:
        return {
            "policies": [each.to_json() for each in self.policies],
            "exports": [each.to_json() for each in self.exports],
            "has_workspace_id": self.has_workspace_id,
        }


def _most_telling(changes: Sequence[Change], outcome: Verdict) -> Change | None:
    """Pick the change to show: a call before a setting, and a call that runs unasked before one that asks."""
    showing = (each for each in changes if each.direction == outcome)
    return min(showing, key=lambda each: (each.call is None, each.after != "allow"), default=None)


class _Home:
    """Compares our policies with those that contenox finds in home, even under --no-home."""

    def __init__(self, project: Project) -> None:
        self._places, home = project.places, project.places.real_home
        self._project = evolve(project, start=home, workspace=home, use_home=True, reading="runtime", tolerant=False)
        self._solver = Solver()
        self._widened_calls: deque[Call] = deque(maxlen=_CALLS_KEPT)
        self._examples_found = 0
        self._changes = cache(self._compare)
        self._load = cache(self._look_up)

    def _known_widening(self, ours: Policy, loaded: Policy) -> Change | None:
        """Try the calls that showed earlier policies to be wider: one settles the verdict, and spares a search."""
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
        refused = [f"its declaration has an error: {each.message}" for each in refusals_behind(build, copy)[:1]]
        return PolicyStatus(name, copy.state(None), copy.name, None, refused or ["its source is gone"])
    wanted, notes, has_sandbox = wanted_copy(project, name), [], build.sandbox(name) is not None
    if has_sandbox:
        notes.append("it has a sandbox, so under contenox only exec can start it")
    if obstacle := copy.obstacle(wanted):
        notes.append(f"{copy.path}: {obstacle.message}")
    elif copy.state(wanted) == "stale" and not copy.is_as_we_wrote_it:
        notes.append("the copy was changed after it was installed")
    if name in build.names and (hand_written := build.inputs.hand_written.get(name)):
        notes.append(f"the hand-written {hand_written.label} shadows it, so that is what gets installed")
    if shadow := shadow_of_copy(project.places, copy.name):
        notes.append(f"{shadow.label} would shadow the copy, so exec refuses to start")
    plain_run = home.plain_run(name, build.enforced_policy(name))
    return PolicyStatus(name, copy.state(wanted), copy.name, plain_run, notes, has_sandbox)


def _in_words(project: Project, remark: Diagnostic) -> str:
    where = f"{shown_from(project.working_folder, remark.origin.source.path)}: " if remark.origin else ""
    return f"{where}{remark.message}" + (f" ({' '.join(remark.help.split())})" if remark.help else "")


def _export_status(project: Project, runtime: Runtime) -> ExportStatus | None:
    hooks = []
    try:
        if not (hooks := present_exports(project, [runtime.name])):
            return None
        report = export(project, hooks[0], on_this_machine=True)
    except Invalid as invalid:
        faults = [_in_words(project, each) for each in invalid.diagnostics[:_FAULTS_SHOWN]]
        return ExportStatus(runtime, hooks[0].policy if hooks else None, "broken", faults)
    obstacles = [_in_words(project, each) for each in (*report.obstacles, *report.warnings)]
    return ExportStatus(runtime, report.policy, "current" if report.is_current else "stale", obstacles)


def status(project: Project, wanted: Sequence[str] = ()) -> StatusReport:
    """Report on the named policies, or on all that the workspace defines, changes, has installed or exports."""
    places, home = project.places, _Home(project)
    installed = installed_policies(places)
    names = [each if each in installed else policy_names(project, [each])[0] for each in wanted]
    names = list(dict.fromkeys(names or (*project.build().affected_names, *installed)))
    policies = []
    for number, name in enumerate(names, 1):
        project.progress(f"comparing {number} of {len(names)} policies")
        policies.append(_policy_status(project, home, name))
    found = (_export_status(project, runtime) for runtime in RUNTIMES.values())
    exports = [each for each in found if each and (not wanted or each.policy in (*names, None))]
    return StatusReport(policies, exports, places.has(places.workspace, MARKER_NAME))
