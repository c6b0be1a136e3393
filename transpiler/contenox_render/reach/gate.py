"""Ask which calls of one tool get past a policy's rules and the tool's own checks, with a given action."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from contenox_render.engine.evaluator import Evaluator
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Call, Condition, Policy, Tool
from contenox_render.reach.vouches import Vouches, connected_tools
from contenox_render.runtimes.contenox.tool_access import ToolAccess
from contenox_render.runtimes.contenox.tool_checks import refusal
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.rulebook import Outcome, Outcomes, Unmatched, before, outcomes
from contenox_render.solver.solver import Conditions, Solver

if TYPE_CHECKING:
    from contenox_render.reach.hooked import Hook


class ToolRules(NamedTuple):
    """The rules that can decide one tool's calls."""

    options: Outcomes
    positions: dict[Action, list[int]]
    """Where each action's rules stand in `options`, the last first."""
    shape: int
    """A number that is equal for equal rules, in any policy."""


class PolicyRules:
    """A policy's rules, sorted by tool as they are asked for."""

    def __init__(self, policy: Policy, shapes: dict[object, int]) -> None:
        """`shapes` numbers the lists of rules met so far, in any policy, as a number is quick to compare."""
        self.evaluator, self._shapes = Evaluator(policy), shapes
        self._connected: dict[tuple[str, ...], dict[Tool, Tool]] = {}
        self._by_tool: dict[Tool, ToolRules] = {}
        self._entry_origins: dict[int | None, dict[tuple[str, ...], Origin]] = {}

    def connected(self, accesses: tuple[ToolAccess, ...], vouches: Vouches) -> dict[Tool, Tool]:
        handed = tuple(dict.fromkeys(name for access in accesses for name in access.toolbox.toolsets))
        if handed not in self._connected:
            self._connected[handed] = connected_tools(self.evaluator, handed, vouches)
        return self._connected[handed]

    def for_tool(self, tool: Tool) -> ToolRules:
        if tool not in self._by_tool:
            options = outcomes(self.evaluator, tool)
            positions: dict[Action, list[int]] = {}
            for position in reversed(range(len(options))):
                positions.setdefault(options[position].rule.action, []).append(position)
            shape = tuple((rule.when, rule.action, self.evaluator.may_turn_down(rule)) for _, rule in options)
            self._by_tool[tool] = ToolRules(options, positions, self._shapes.setdefault(shape, len(self._shapes)))
        return self._by_tool[tool]

    def origin(self, outcome: Outcome, words: tuple[str, ...]) -> Origin | None:
        """Return where the rule's entry with these words is written, or else where the rule is."""
        number, rule = outcome
        if number not in self._entry_origins:
            self._entry_origins[number] = {tuple(each.value.split()): each.origin for each in reversed(rule.entries)}
        return self._entry_origins[number].get(words) or rule.origin


Args = Mapping[str, object]


def path_is(*globs: str) -> Conditions:
    """Return the conditions that a call's `path` matches each of the globs."""
    return tuple(Condition("path", "glob", glob) for glob in globs)


class Passed(NamedTuple):
    """A call that gets through a gate."""

    position: int
    """Where the deciding rule stands among the tool's outcomes."""
    call: Call


class Gate(NamedTuple):
    """The rules that give one tool's calls one action, with the settings that the tool checks."""

    tool: Tool
    action: Action
    options: Outcomes
    positions: list[int]
    """Where the rules with the action stand, the broadest first, as it gives the plainest call."""
    evaluator: Evaluator
    access: ToolAccess
    solver: Solver
    workspace: str
    home: str
    shape: object
    """Equal for two gates of a tool whenever they let the same calls through."""
    hook: "Hook | None" = None
    """The hook that decides the calls, in a runtime other than contenox."""
    files: tuple[str, ...] = ()
    """The files that the hook is to find in the workspace."""

    def passes(self, args: Args) -> Passed | None:
        """Return the call if it surely gets the action, and the tool does not refuse it."""
        call = Call(*self.tool, args)
        if self.hook:
            return self._passes_the_hook(self.hook, call)
        decision = self.evaluator.decide(call)
        if decision.action != self.action or not decision.certain or refusal(self.access, call, self.workspace):
            return None
        return Passed(next(at for at in self.positions if self.options[at].number == decision.rule), call)

    def _passes_the_hook(self, hook: "Hook", call: Call) -> Passed | None:
        ruling = hook.ruling(call, self.files)
        if ruling is None or ruling.action != self.action:
            return None
        # Where the hook itself asks, it names no rule: the line that lets the call get so far is the evaluator's.
        numbers = (*(() if ruling.rule is None else (ruling.rule,)), self.evaluator.decide(call).rule)
        deciding = (at for number in numbers for at in self.positions if self.options[at].number == number)
        return Passed(next(deciding, self.positions[0]), call)

    def first_to_pass(self, candidates: Iterable[Args]) -> Passed | None:
        return next(filter(None, map(self.passes, candidates)), None)

    def possible(
        self, holding: Conditions = (), failing: Conditions = (), blind_to: str = ""
    ) -> Iterator[tuple[int, Args]]:
        """Yield each rule that may decide such a call, with the arguments that the solver found, if any.

        Earlier rules that look at the key `blind_to` are taken to miss.
        """
        must_fail = Unmatched.of([(condition,) for condition in failing])
        for position in self.positions:
            unmatched = before(self.options, position).blind_to(blind_to) + must_fail
            try:
                args = self.solver.find(self.tool, holding + self.options[position].rule.when, unmatched, Budget())
            except Undecided:
                args = {}
            if args is not None:
                yield position, args
