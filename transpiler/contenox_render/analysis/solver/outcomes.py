"""The ways in which a policy can decide a call of one tool."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.analysis.solver.solver import Conditions
from contenox_render.model.policy import Rule, Tool
from contenox_render.targets.contenox.engine.evaluator import Evaluator


class Outcome(NamedTuple):
    number: int | None
    """None for the default action, which stands last as a rule for every call."""
    rule: Rule


def outcomes(evaluator: Evaluator, tool: Tool) -> list[Outcome]:
    found = [Outcome(*each) for each in evaluator.reachable(*tool)]
    if not found or found[-1].rule.when:
        policy = evaluator.policy
        found.append(Outcome(None, Rule("*", "*", policy.default_action, origin=policy.default_origin)))
    return found


def before(options: Sequence[Outcome], position: int) -> Iterator[Conditions]:
    """What must not match, for the outcome at a position to decide."""
    return (each.rule.when for each in options[:position])
