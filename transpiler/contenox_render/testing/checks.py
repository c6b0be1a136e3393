"""Run one policy test, or prove or refute one invariant, under both readings."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from attrs import evolve

from contenox_render.engine.calls import AXIS_TOOLS, parse_tool, short_form_calls
from contenox_render.engine.evaluator import ANY, Decision, Evaluator
from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import glob_flaw
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.edit import respelt
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PERMISSIVENESS, Call, Condition, Policy, is_wider, pattern_tool
from contenox_render.model.policy_tests import EVERY_POLICY, Invariant, PolicyTest, PolicyTests, forms
from contenox_render.model.text import nearest, quote
from contenox_render.project import Project
from contenox_render.reach.questions import Question, question_of
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import Route
from contenox_render.reach.spellings import in_any_case
from contenox_render.reach.vouches import Vouch
from contenox_render.runtimes.contenox.tools import built_in_tools, is_gated
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.rulebook import contenders
from contenox_render.solver.solver import Conditions, Solver
from contenox_render.solver.tool_classes import general_tools


class Breach(NamedTuple):
    """A call that breaks an entry; or, with `doubt`, one that may."""

    call: Call
    decision: Decision
    origin: Origin | None
    doubt: str = ""
    route: Route | None = None
    gated: bool = True
    """False when the runtime never puts the call to the policy."""


def _ungated(call: Call) -> Breach:
    return Breach(call, Decision("allow", None, True), None, gated=False)


def try_test(test: PolicyTest, evaluator: Evaluator) -> Breach | None:
    ((form, text),) = forms(test).items()
    for call in [Call(*parse_tool(text), test.args or {})] if form == "call" else short_form_calls(form, text):
        if test.expect != "allow" and not is_gated(call.tools):
            return _ungated(call)
        decision = evaluator.decide(call)
        if not decision.certain:
            return Breach(call, decision, evaluator.origin(decision), "the call cannot be read reliably")
        if decision.action != test.expect:
            return Breach(call, decision, evaluator.origin(decision))
    return None


def ungated_breach(invariant: Invariant) -> Breach | None:
    """For an invariant whose pattern takes in a tool that no policy can stop."""
    if invariant.call is None or invariant.at_most == "allow":
        return None
    toolset, name = pattern_tool(invariant.call)
    if not is_gated(toolset) and name != ANY:
        return _ungated(Call(toolset, name, {}))
    free = [tool for tool in built_in_tools() if not is_gated(tool[0]) and toolset in (ANY, tool[0])]
    free.sort(key=lambda tool: "starts-agent" not in built_in_tools()[tool].effects)
    return next((_ungated(Call(*tool, {})) for tool in free if name in (ANY, tool[1])), None)


def _scopes(invariant: Invariant) -> list[Conditions]:
    glob = invariant.read or invariant.write
    if glob is None:
        return [()]
    return [(Condition("path", "glob", each),) for each in (in_any_case(glob) if invariant.ignore_case else (glob,))]


def _is_in_scope(invariant: Invariant, call: Call) -> bool:
    """The globs for every letter case take in some other paths too."""
    glob = invariant.read or invariant.write or ""
    return not invariant.ignore_case or glob_matches(glob.lower(), str(call.args["path"]).lower())


def try_invariant(invariant: Invariant, evaluator: Evaluator, solver: Solver) -> Breach | None:
    """Over the tools of its axis or its pattern."""
    ((form, text),) = forms(invariant).items()
    if pattern_tool(text) != (ANY, ANY) and (breach := ungated_breach(invariant)):
        return breach
    tools = general_tools(evaluator, within=pattern_tool(text)) if form == "call" else AXIS_TOOLS[form]
    too_loose = [action for action in PERMISSIVENESS if is_wider(action, invariant.at_most)]
    budget, doubtful = Budget(), None
    for tool, scope in ((tool, scope) for tool in tools for scope in _scopes(invariant)):
        # From the end, as the broadest rule gives the plainest example.
        for (number, rule), earlier in reversed(list(contenders(evaluator, tool, scope, too_loose))):
            try:
                args = solver.find(tool, scope + rule.when, earlier, budget)
                if args is None:
                    continue
                if _is_in_scope(invariant, call := Call(*tool, args)):
                    return Breach(call, evaluator.decide(call), rule.origin)
                doubt = "it cannot be proved for every letter case"
            except Undecided as undecided:
                doubt = str(undecided)
            doubtful = Breach(Call(*tool, {}), Decision(rule.action, number, False), rule.origin, doubt)
    return doubtful


def route_breach(route: Route, evaluator: Evaluator) -> Breach:
    if route.call:
        return Breach(route.call, evaluator.decide(route.call), route.origin, route=route)
    decision = Decision("approve" if route.action == "approve" else "allow", None, False)
    return Breach(Call(*route.tool, {}), decision, route.origin, route.doubt, route)


Entry = PolicyTest | Invariant
Trial = Callable[[str, Reading], Breach | None]


class Failure(NamedTuple):
    policy: str
    readings: tuple[Reading, ...]
    breach: Breach


def _empty_globs(tests: PolicyTests) -> Iterator[Diagnostic]:
    for invariant in tests.invariant:
        ((form, text),) = forms(invariant).items()
        if form in ("read", "write") and (flaw := glob_flaw(text)):
            message = f"{quote(text)} would prove nothing: {flaw.reason}"
            yield error("bad-value", invariant.origin.child(form), message, flaw.fix)


class PolicyTestRun:
    def __init__(self, tests: PolicyTests, project: Project) -> None:
        """Raises `Invalid` for an entry that names no policy, or could never fail."""
        self.project, self.builds, self.solver = project, project.builds(), Solver()
        self.entries: list[Entry] = sorted((*tests.test, *tests.invariant), key=lambda e: e.origin.position() or ())
        self.vouches: dict[Vouch, None] = {}
        """Those that the invariants proved so far rest on."""
        self._evaluator = cache(Evaluator)
        self._reach = Reach(project)
        faults = list(_empty_globs(tests))
        self.names = {entry: list(dict.fromkeys(self._names(entry, faults))) for entry in self.entries}
        if faults:
            raise Invalid(*faults)

    def _names(self, entry: Entry, faults: list[Diagnostic]) -> Iterator[str]:
        build = self.builds["default"]
        for name, origin in entry.policy:
            try:
                yield from build.enforced_names if name == EVERY_POLICY else [build.find(name, hand_written=True)]
            except Invalid as invalid:
                fixes = respelt(origin, nearest(name, build.enforced_names))
                faults += (
                    each if each.origin else evolve(each, origin=origin, fixes=fixes) for each in invalid.diagnostics
                )

    def _by_rules(self, entry: Entry) -> Trial:
        @cache
        def breach(policy: Policy) -> Breach | None:
            if isinstance(entry, PolicyTest):
                return try_test(entry, self._evaluator(policy))
            return try_invariant(entry, self._evaluator(policy), self.solver)

        return lambda name, reading: breach(self.builds[reading].enforced_policy(name))

    def _by_routes(self, invariant: Invariant, question: Question) -> Trial:
        def breach(name: str, reading: Reading) -> Breach | None:
            (subject,) = (each for each in self._reach.subjects.of(name) if each.runtime_only == (reading == "runtime"))
            answer = self._reach.answer_for([subject], question)
            if answer.exceeds(invariant.at_most):
                return route_breach(answer.routes[0], self._evaluator(subject.policy))
            self.vouches |= dict.fromkeys(answer.vouches if invariant.covers_all_routes else ())
            return None

        return breach

    def _failures(self, names: list[str], trial: Trial) -> Iterator[Failure]:
        for name in names:
            # An agent that one reading refuses has no policy there.
            readings = [reading for reading, build in self.builds.items() if name in build.enforced_names]
            if broken := {reading: found for reading in readings if (found := trial(name, reading))}:
                yield Failure(name, tuple(broken), next(iter(broken.values())))

    def failures(self, entry: Entry, names: list[str]) -> list[Failure]:
        """One for each policy that breaks the entry, with the breach under the first reading that does."""
        if isinstance(entry, Invariant) and entry.covers_all_routes and (question := question_of(entry)):
            return list(self._failures(names, self._by_routes(entry, question)))
        return list(self._failures(names, self._by_rules(entry)))

    def way_round(self, entry: Entry, names: list[str]) -> Failure | None:
        """For an invariant that holds as far as it looks: the first route that gets round it."""
        if not isinstance(entry, Invariant) or entry.routes or entry.covers_all_routes:
            return None
        question = question_of(entry)
        trial = self._by_routes(entry, question) if question else lambda name, reading: ungated_breach(entry)
        return next(self._failures(names, trial), None)
