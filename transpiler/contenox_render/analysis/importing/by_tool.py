"""A policy that is being imported, seen tool by tool: which of its rules ever decide, and what is left."""

from collections.abc import Iterable, Iterator

from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.analysis.solver.outcomes import Outcome, before, outcomes
from contenox_render.analysis.solver.solver import Solver
from contenox_render.analysis.solver.tool_classes import EVERYDAY_TOOLS, tool_classes
from contenox_render.model.policy import Policy, Rule, Tool
from contenox_render.targets.contenox.engine.evaluator import ANY, Evaluator
from contenox_render.targets.contenox.tools import built_in_tools


def _live_outcomes(evaluator: Evaluator, tool: Tool, solver: Solver, budget: Budget) -> Iterator[Outcome]:
    options = outcomes(evaluator, tool)
    for position, outcome in enumerate(options[:-1]):
        try:
            if solver.find(tool, outcome.rule.when, before(options, position), budget) is not None:
                yield outcome
        except Undecided:
            yield outcome
    yield options[-1]


def patterns_over(tools: Iterable[Tool]) -> set[Tool]:
    """Each that covers one of the tools."""
    return {(toolset, name) for tool in tools for toolset in (tool[0], ANY) for name in (tool[1], ANY)}


class ByTool:
    """A tool's name may be `*`, which stands for the names that no rule mentions."""

    def __init__(self, policy: Policy, solver: Solver) -> None:
        self.policy, evaluator, budget = policy, Evaluator(policy), Budget()
        named = [*evaluator.indexes_by_tool, *EVERYDAY_TOOLS, *built_in_tools()]
        self._names = [{tool[half] for tool in named} for half in (0, 1)]
        tools = dict.fromkeys((*map(self.class_of, tool_classes(evaluator)), *named))
        self.outcomes = {
            tool: list(_live_outcomes(evaluator, tool, solver, budget))
            for tool in sorted(tools, key=lambda tool: -tool.count(ANY))
        }
        """The broadest tools first. Each list ends with the outcome that has no condition."""
        self.live = {number for each in self.outcomes.values() for number, _ in each if number is not None}

    def class_of(self, tool: Tool) -> Tool:
        toolset, name = (half if half in known else ANY for half, known in zip(tool, self._names, strict=True))
        return toolset, name

    def base(self, tool: Tool) -> Rule:
        """What decides when no condition holds."""
        return self.outcomes[tool][-1].rule

    def conditional(self, tool: Tool) -> list[Rule]:
        return [rule for _, rule in self.outcomes[tool][:-1]]
