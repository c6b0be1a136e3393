"""One tool, behind its rules and its own checks: which calls get through with a given action?"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.analysis.solver.outcomes import Outcomes, before
from contenox_render.analysis.solver.rulebook import Unmatched
from contenox_render.analysis.solver.solver import Conditions, Solver
from contenox_render.model.policy import Action, Call, Tool
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from contenox_render.targets.contenox.tool_access import ToolAccess
from contenox_render.targets.contenox.tool_checks import refusal

Args = Mapping[str, object]


class Passed(NamedTuple):
    position: int
    """Of the deciding rule, among the tool's outcomes."""
    call: Call


class Gate(NamedTuple):
    tool: Tool
    action: Action
    options: Outcomes
    positions: list[int]
    """Of the rules with the action, the broadest first, as it gives the plainest call."""
    evaluator: Evaluator
    access: ToolAccess
    solver: Solver
    workspace: str
    home: str

    def passes(self, args: Args) -> Passed | None:
        """Whether the call surely gets the action, and the tool does not refuse it."""
        call = Call(*self.tool, args)
        decision = self.evaluator.decide(call)
        if decision.action != self.action or not decision.certain or refusal(self.access, call, self.workspace):
            return None
        return Passed(next(at for at in self.positions if self.options[at].number == decision.rule), call)

    def first_to_pass(self, candidates: Iterable[Args]) -> Passed | None:
        return next(filter(None, map(self.passes, candidates)), None)

    def possible(
        self, holding: Conditions = (), failing: Conditions = (), blind_to: str = ""
    ) -> Iterator[tuple[int, Args]]:
        """Each rule that is not proved to decide no such call, with the arguments that the solver found, if any.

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
