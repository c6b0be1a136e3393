"""Look at an imported policy or a draft tool by tool: what it decides, and which of its rules never do."""

from collections.abc import Iterable, Iterator
from copy import deepcopy

from contenox_render.emit.rules import Emitter
from contenox_render.engine.evaluator import ANY, Evaluator
from contenox_render.importing.draft import DraftEnvelope, Standing
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Source
from contenox_render.model.policy import Policy, Rule, Tool
from contenox_render.read.config import read_config
from contenox_render.resolve.envelopes import Resolved, inherit
from contenox_render.runtimes.contenox.tools import built_in_tools
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.rulebook import Outcome, before, outcomes
from contenox_render.solver.solver import Solver
from contenox_render.solver.tool_classes import EVERYDAY_TOOLS, tool_classes
from contenox_render.syntax.nodes import to_nodes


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
    """Return every pattern that covers one of the tools."""
    return {(toolset, name) for tool in tools for toolset in (tool[0], ANY) for name in (tool[1], ANY)}


class ByTool:
    """A policy's rules, grouped by tool. The name `*` stands for all names that no rule mentions."""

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
        """Return the rule that decides when no condition holds."""
        return self.outcomes[tool][-1].rule

    def conditional(self, tool: Tool) -> list[Rule]:
        return [rule for _, rule in self.outcomes[tool][:-1]]


_NAME = "imported"
_SOURCE = Source("the imported envelope", "the imported envelope", "workspace")
_PATH_LISTS = (("deny", "deny_paths"), ("approve", "approve_paths"))


def policy_of(draft: DraftEnvelope, parent: Resolved | None = None) -> Policy:
    """Return a draft's policy as the runtime would render it, without loading a workspace."""
    config, faults = read_config([to_nodes({"envelopes": {_NAME: draft.data()}}, _SOURCE)])
    if faults:
        raise Invalid(*faults)
    return Emitter().policy(inherit(parent, _NAME, config.envelopes[_NAME], "runtime"))


def without_dead_entries(draft: DraftEnvelope, solver: Solver) -> DraftEnvelope:
    """Return the draft without the globs, standing rules and patterns that never decide a call."""
    policy = policy_of(draft)
    rules = [policy.rules[number] for number in ByTool(policy, solver).live]
    standing = {(rule.axis, Standing(rule.tools, rule.tool, *rule.when)) for rule in rules}
    entries = {(rule.axis, rule.action, rule.when[0].value) for rule in rules if rule.when}
    patterns = {rule.origin.path[3] for rule in rules if rule.axis == "tools" and rule.origin}
    kept = deepcopy(draft)
    kept.always_deny = [rule for rule in draft.always_deny if ("always_deny", rule) in standing]
    kept.always_allow = [rule for rule in draft.always_allow if ("always_allow", rule) in standing]
    kept.tools = {pattern: grant for pattern, grant in kept.tools.items() if pattern in patterns}
    for axis, grant in list(kept.axes.items()):
        for action, key in _PATH_LISTS:
            grant.extend(key, [glob for glob in grant.lists.pop(key, ()) if (axis, action, glob) in entries])
        if all(rule.axis != axis for rule in rules):
            del kept.axes[axis]
    return kept
