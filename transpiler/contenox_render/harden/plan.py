"""Edit and audit in turn until nothing more can be closed, then prove that the edits widen nothing.

All of it is done as a colleague with an empty home has the workspace, and then as this user has it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from contenox_render.diff.change import Change
from contenox_render.diff.files import Scope
from contenox_render.diff.projects import compare_projects
from contenox_render.edit.edits import edited
from contenox_render.edit.grants import envelope_of, overrides_home, with_and_without_home
from contenox_render.emit.build import Build
from contenox_render.harden.goals import Goal, invariant_edits
from contenox_render.harden.remedies import ASK, DENY_FIRST, NEVER_ASK, Closing, Withdrawn
from contenox_render.harden.rounds import FILE_TOOLS, SETTINGS, Closings, Request, Round
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.reach.audit import audited_names
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import Route
from contenox_render.reach.spellings import MIN_SUBSTRING
from contenox_render.resolve.envelopes import MAX_CHAIN
from contenox_render.runtimes.contenox.tool_checks import DENIED_SUBSTRINGS

# Each envelope of a chain waits for its ancestors, and may need a few rounds of its own.
_MOST_ROUNDS = 8 * MAX_CHAIN
_ASKING = (ASK, DENY_FIRST)
_STRICTER: dict[Closing, Closing | None] = {ASK: DENY_FIRST, DENY_FIRST: None, NEVER_ASK: None}


class StillOpen(NamedTuple):
    """A goal that could not be closed, its plainest route, and what the user can do about it."""

    policy: str
    goal: Goal
    route: Route
    reason: str


class Plan(NamedTuple):
    """The edited files, and what there is to say about them."""

    runtimes: dict[str, Sequence[str]]
    """For each policy that was hardened, the runtimes that were covered."""
    files: dict[str, bytes]
    withdrawn: list[Withdrawn]
    still_open: list[StillOpen]
    short_substrings: list[str]
    """New ones that are likely to hide ordinary files from a search."""


def _is_homes(origin: Origin | None) -> bool:
    return bool(origin and origin.by_user and origin.source.layer == "home")


def _names(project: Project, request: Request) -> list[str]:
    """Asked again after each edit, as a shipped envelope becomes the workspace's own once it is edited."""
    names = []
    for wanted in request.wanted:
        with suppress(Invalid):  # Only home has it.
            names += audited_names(project, [wanted])
    return list(dict.fromkeys(names if request.wanted else audited_names(project, ())))


class _Planner:
    def __init__(self, project: Project, request: Request) -> None:
        self.request, self.views = request, with_and_without_home(project)[::-1]
        self.before = {view: Reach(view, runtimes=request.runtimes) for view in self.views}
        self.closings: dict[str, Closing | None] = {}
        self.lost_from_home: dict[str, Origin] = {}
        """By envelope, a line of home's that restating one of its grants would drop."""
        build = project.build("default")
        envelopes = {envelope_of(build, name) for name in _names(project, request)}
        for name, each in build.envelopes.items():
            if envelopes.intersection(each.lineage) and self._never_asked(project, name):
                self.closings[name] = NEVER_ASK

    def _never_asked(self, view: Project, name: str) -> bool:
        return self.before[view].asking_route(name) is None

    def _obstacle(self, build: Build, name: str, goal: Goal, route: Route) -> str:
        envelope = envelope_of(build, name)
        if route.means == "settings":
            return "mend or remove the declaration that is refused"
        if name in build.inputs.hand_written:
            return "the policy is hand-written; `contenox-render import` turns it into an envelope"
        if envelope is None or (_is_homes(route.origin) and route.tool not in FILE_TOOLS):
            return "your home folder's agents.toml opens this, and harden edits only the workspace's: change it there"
        for owner in (each for each in (envelope, SETTINGS) if self.closings.get(each, ASK) is None):
            if lost := self.lost_from_home.get(owner):
                return (
                    f"the edit would override {lost.place()}: copy that setting into the workspace's file, or remove it"
                )
            return f"every edit of {owner} that would close it could make another call or policy looser"
        if route.tool not in FILE_TOOLS:
            return "no edit of the workspace's agents.toml closes it"
        owners = [(), *(("agents", each) for each in build.config.agents)]
        if any(overrides_home(build, (*owner, "tools_policies", route.tool[0], DENIED_SUBSTRINGS)) for owner in owners):
            return f"your home folder's agents.toml sets {DENIED_SUBSTRINGS}: move its entries to the workspace's file"
        if route.setup and route.setup.kind == "link" and goal.question.ignore_case:
            return (
                f"a link can spell the name in a case that {DENIED_SUBSTRINGS} misses; choose other runtimes with --in"
            )
        if build.inputs.hand_written_chains:
            return "give each hand-written chain the workspace's _denied_path_substrings"
        return "_denied_path_substrings cannot single these files out; give them a longer name, or make that tool ask"

    def _last_round(self, view: Project, plan: Plan, closings: Closings) -> Round:
        """Add to the plan until nothing more can be closed in this view, and return the audit of the result."""
        like, settled = self.before[view], set[str]()
        for _ in range(_MOST_ROUNDS):
            current = Round(view.with_files(plan.files), self.request, closings, like)
            names = _names(current.project, self.request)
            # An edit opens nothing, so a policy with nothing open can wait for the last audit.
            current.audit([name for name in names if name not in settled])
            if (step := current.next_step(names)) is None:
                break
            plan.files.update(step.files)
            plan.withdrawn.extend(step.withdrawn)
            plan.short_substrings.extend(each for each in step.substrings if len(each) < MIN_SUBSTRING)
            settled = set(names) - {each.policy for each in current.open}
        else:
            raise Invalid(error("limit", None, "the edits do not come to an end", "harden one policy at a time"))
        current.audit([name for name in names if name in settled])
        current.itemise()
        return current

    def _audit(self, view: Project, plan: Plan, request: Request) -> Round:
        audit = Round(view.with_files(plan.files), request, {}, self.before[view])
        audit.audit(_names(audit.project, request))
        audit.itemise()
        return audit

    def plan(self) -> Plan:
        """Return the edits that follow from the present closings, not yet proved."""
        plan = Plan({}, {}, [], [], [])
        audits = [self._last_round(view, plan, self.closings) for view in self.views]
        audits = [*(self._audit(view, plan, self.request) for view in self.views[:-1]), audits[-1]]
        still_open: dict[tuple[str, str, str], StillOpen] = {}
        for audit in audits:
            plan.runtimes.update({n: audit.reach.subjects.runtimes_of(n) for n in _names(audit.project, self.request)})
            for name, goal, (route, *_) in audit.open:
                found = StillOpen(name, goal, route, self._obstacle(audit.build, name, goal, route))
                still_open.setdefault((name, goal.form, goal.text), found)
        if self.request.runtimes:  # `test` holds an invariant to the usual runtimes, whichever were chosen here.
            audits.append(self._audit(self.views[0], plan, self.request._replace(runtimes=())))
        failing = {(name, goal.form, goal.text) for audit in audits for name, goal, _ in audit.open}
        order, shared = list(plan.runtimes).index, audits[0]
        closed = {
            goal: sorted((name for name in names if (name, goal.form, goal.text) not in failing), key=order)
            for goal, names in shared.closed.items()
        }
        plan.files.update(edited(shared.project.fs, invariant_edits(shared.goals, closed)))
        return plan._replace(still_open=list(still_open.values()))

    def _suspects(self, build: Build, name: str, changes: Sequence[Change]) -> Iterator[list[str]]:
        """Yield who may have widened a policy: the envelopes whose lines decide, then all that it takes rules from."""
        yield [SETTINGS] if any(change.setting.startswith("tools_policies.") for change in changes) else []
        origins = (change.new_origin for change in changes)
        yield [origin.envelope for origin in origins if origin and origin.envelope and origin.by_user]
        yield list(build.lineage(name)) if name in build.names else []

    def _stricter(self, build: Build, name: str, changes: Sequence[Change]) -> dict[str, Closing | None]:
        lost = next((change.old_origin for change in changes if _is_homes(change.old_origin)), None)
        for owners in self._suspects(build, name, changes):
            if present := {owner: closing for owner in owners if (closing := self.closings.get(owner, ASK))}:
                self.lost_from_home |= dict.fromkeys(present, lost) if lost else {}
                return {owner: _STRICTER[closing] for owner, closing in present.items()}
        message = f"cannot prove that the edits leave {quote(name)} no wider, so nothing is changed"
        raise Invalid(error("output", None, message, "`contenox-render audit` shows each route, to close by hand"))

    def _new_askers(self, view: Project, after: Reach) -> Iterator[str]:
        """Yield the envelopes whose edits make a policy ask that never did, such as a child's that inherits them."""
        old, new = view.build("default"), after.project.build("default")
        for name in (each for each in old.names if old.policy(each).rules != new.policy(each).rules):
            route = after.asking_route(name) if self._never_asked(view, name) else None
            if route and route.origin and route.origin.envelope:
                yield route.origin.envelope

    def corrections(self, plan: Plan) -> dict[str, Closing | None]:
        """Return stricter closings for the envelopes whose edits make a policy begin to ask, or widen one."""
        stricter: dict[str, Closing | None] = {}
        for view in self.views:
            view.progress("proving that nothing got wider")
            after = Reach(view.with_files(plan.files), like=self.before[view], runtimes=self.request.runtimes)
            if askers := [each for each in self._new_askers(view, after) if self.closings.get(each, ASK) in _ASKING]:
                return dict.fromkeys(askers, NEVER_ASK)
            for each in compare_projects(view, after.project, Scope(only_wider=True)).policies:
                if each.needs_acceptance:
                    wider = [change for change in each.changes if change.direction in ("wider", "unknown")]
                    stricter |= self._stricter(view.build("default"), each.name, wider)
        return stricter


def proved_plan(project: Project, request: Request) -> Plan:
    """Return edits that are proved to widen no policy, with home and without.

    An envelope whose edits widen something denies in place of asking; if that fails too, it is left as it is.
    """
    audited_names(project, request.wanted)  # Raises for an unknown name.
    planner = _Planner(project, request)
    while (plan := planner.plan()).files and (stricter := planner.corrections(plan)):
        planner.closings |= stricter
    return plan
