"""Running policy tests, and proving or refuting invariants, under both readings."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.analysis.solver.outcomes import before, outcomes
from contenox_render.analysis.solver.solver import Solver
from contenox_render.analysis.solver.tool_classes import tool_classes
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Call, Condition, Policy, is_wider
from contenox_render.model.policy_tests import EVERY_POLICY, Invariant, PolicyTest, PolicyTests, forms
from contenox_render.model.text import quote
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.calls import AXIS_TOOLS, parse_tool, short_form_calls
from contenox_render.targets.contenox.engine.evaluator import ANY, Decision, Evaluator
from contenox_render.targets.contenox.engine.glob_flaws import glob_flaw

Entry = PolicyTest | Invariant


class Breach(NamedTuple):
    """A call that breaks an entry; or, with `doubt`, one that may."""

    call: Call
    decision: Decision
    origin: Origin | None
    doubt: str = ""


class Failure(NamedTuple):
    policy: str
    readings: tuple[Reading, ...]
    breach: Breach


def _try_test(test: PolicyTest, evaluator: Evaluator) -> Breach | None:
    ((form, text),) = forms(test).items()
    for call in [Call(*parse_tool(text), test.args or {})] if form == "call" else short_form_calls(form, text):
        decision = evaluator.decide(call)
        if not decision.certain:
            return Breach(call, decision, evaluator.origin(decision), "the call cannot be read reliably")
        if decision.action != test.expect:
            return Breach(call, decision, evaluator.origin(decision))
    return None


def _try_invariant(invariant: Invariant, evaluator: Evaluator, solver: Solver) -> Breach | None:
    ((form, text),) = forms(invariant).items()
    toolset, _, name = text.partition(".")
    tools = tool_classes(evaluator, within=(toolset, name or ANY)) if form == "call" else AXIS_TOOLS[form]
    scope = () if form == "call" else (Condition("path", "glob", text),)
    budget, doubtful = Budget(), None
    for tool in tools:
        options = outcomes(evaluator, tool)
        # From the end, as the broadest rule gives the plainest example.
        for position, (number, rule) in reversed(list(enumerate(options))):
            if not is_wider(rule.action, invariant.at_most):
                continue
            try:
                args = solver.find(tool, scope + rule.when, before(options, position), budget)
            except Undecided as undecided:
                doubtful = Breach(Call(*tool, {}), Decision(rule.action, number, False), rule.origin, str(undecided))
                continue
            if args is not None:
                call = Call(*tool, args)
                return Breach(call, evaluator.decide(call), rule.origin)
    return doubtful


class PolicyTestRun:
    def __init__(self, tests: PolicyTests, builds: Mapping[Reading, Build]) -> None:
        """Raises `Invalid` for an entry that names no policy, or could never fail."""
        self.builds, self.solver = builds, Solver()
        self.entries: list[Entry] = sorted((*tests.test, *tests.invariant), key=lambda e: e.origin.position() or ())
        self._evaluators: dict[Policy, Evaluator] = {}
        faults: list[Diagnostic] = []
        self.names = {entry: list(dict.fromkeys(self._names(entry, faults))) for entry in self.entries}
        for invariant in tests.invariant:
            ((form, text),) = forms(invariant).items()
            if form != "call" and (flaw := glob_flaw(text)):
                message = f"{quote(text)} would prove nothing: {flaw.reason}"
                faults.append(error("bad-value", invariant.origin.child(form), message, flaw.fix))
        if faults:
            raise Invalid(*faults)

    def _names(self, entry: Entry, faults: list[Diagnostic]) -> Iterator[str]:
        build = self.builds["default"]
        for name, origin in entry.policy:
            try:
                yield from build.enforced_names if name == EVERY_POLICY else [build.find(name, hand_written=True)]
            except Invalid as invalid:
                faults += [error(each.code, origin, each.message, each.help) for each in invalid.diagnostics]

    def _breach(self, entry: Entry, policy: Policy) -> Breach | None:
        if policy not in self._evaluators:
            self._evaluators[policy] = Evaluator(policy)
        if isinstance(entry, PolicyTest):
            return _try_test(entry, self._evaluators[policy])
        return _try_invariant(entry, self._evaluators[policy], self.solver)

    def failures(self, entry: Entry) -> list[Failure]:
        """One for each policy that breaks the entry, with the breach under the first reading that does."""
        found: list[Failure] = []
        breaches: dict[Policy, Breach | None] = {}
        for name in self.names[entry]:
            broken: dict[Reading, Breach] = {}
            # An agent that one reading refuses has no policy there.
            for reading, build in self.builds.items():
                if name in build.enforced_names:
                    policy = build.enforced_policy(name)
                    if policy not in breaches:
                        breaches[policy] = self._breach(entry, policy)
                    if breach := breaches[policy]:
                        broken[reading] = breach
            if broken:
                found.append(Failure(name, tuple(broken), next(iter(broken.values()))))
        return found
