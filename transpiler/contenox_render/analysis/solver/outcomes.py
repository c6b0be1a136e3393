"""The ways in which a policy can decide a call of one tool."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from contenox_render.analysis.solver.solver import Conditions
from contenox_render.model.policy import PERMISSIVENESS, Action, Rule, Tool
from contenox_render.targets.contenox.engine.evaluator import Evaluator, rule_tool


class Outcome(NamedTuple):
    number: int | None
    """None for the default action, which stands last as a rule for every call."""
    rule: Rule


class Outcomes(list[Outcome]):
    def __init__(self, evaluator: Evaluator, tool: Tool) -> None:
        super().__init__(Outcome(*each) for each in evaluator.reachable(*tool))
        self.evaluator = evaluator
        if not self or self[-1].rule.when:
            policy = evaluator.policy
            self.append(Outcome(None, Rule("*", "*", policy.default_action, origin=policy.default_origin)))


def outcomes(evaluator: Evaluator, tool: Tool) -> Outcomes:
    return Outcomes(evaluator, tool)


def before(options: Outcomes, position: int) -> Iterable[Conditions]:
    """What must not match, for the outcome at a position to decide. A rule that may be turned down can match."""
    return [rule.when for _, rule in options[:position] if not options.evaluator.may_turn_down(rule)]


def before_rule(evaluator: Evaluator, number: int) -> Iterable[Conditions]:
    """The same for a rule. If it decides any call, it decides one for `rule_tool(rule)`, which the fewest cover."""
    earlier = evaluator.reachable(*rule_tool(evaluator.policy.rules[number]))
    return [rule.when for index, rule in earlier if index < number and not evaluator.may_turn_down(rule)]


def contenders(
    evaluator: Evaluator, tool: Tool, holding: Conditions, actions: Collection[Action] = PERMISSIVENESS.keys()
) -> Iterator[tuple[Outcome, Iterable[Conditions]]]:
    """In order, each outcome with one of these actions that might decide such a call, and what stands before it."""
    options = outcomes(evaluator, tool)
    return ((each, before(options, at)) for at, each in enumerate(options) if each.rule.action in actions)
