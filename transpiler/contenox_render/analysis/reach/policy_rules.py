"""One policy's rules, arranged once for every question that is asked of it."""

from typing import NamedTuple

from contenox_render.analysis.reach.connected import connected_tools
from contenox_render.analysis.reach.vouches import Vouches
from contenox_render.analysis.solver.outcomes import Outcome, Outcomes, outcomes
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Policy, Tool
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from contenox_render.targets.contenox.tool_access import ToolAccess


class ToolRules(NamedTuple):
    options: Outcomes
    positions: dict[Action, list[int]]
    """The last first."""
    shape: int
    """Equal wherever the rules are."""


class PolicyRules:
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
        """Of the rule's entry with these words, or else of the rule."""
        number, rule = outcome
        if number not in self._entry_origins:
            self._entry_origins[number] = {tuple(each.value.split()): each.origin for each in reversed(rule.entries)}
        return self._entry_origins[number].get(words) or rule.origin
