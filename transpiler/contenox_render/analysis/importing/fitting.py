"""From a policy to the envelope that is closest to it and no wider: arrange, compare, concede, and again."""

from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.analysis.diff.change import Change
from contenox_render.analysis.diff.rules import compare_rules
from contenox_render.analysis.importing.arrangement import Concessions, arrange, standing_deny
from contenox_render.analysis.importing.by_tool import ByTool
from contenox_render.analysis.importing.drafts import policy_of
from contenox_render.analysis.solver.solver import Solver
from contenox_render.analysis.solver.tool_classes import tool_classes
from contenox_render.model.policy import Action, Condition, Policy, Rule, Tool, is_wider
from contenox_render.model.wording import tool_name
from contenox_render.targets.contenox.axes import SHELL_TOOL
from contenox_render.targets.contenox.draft import Draft
from contenox_render.targets.contenox.engine.evaluator import Evaluator, rule_tool

MOST_ROUNDS = 100
MOST_RULES_RECONSIDERED = 8
RECONSIDERING_BUDGET = 2400
"""In rules compared: each one that is reconsidered costs a comparison of the whole policy."""


class _Gap(NamedTuple):
    """Calls of a tool that the envelope treats more loosely, or may."""

    tool: Tool
    old: Rule
    new: Rule | None
    """None for the default action."""


class _Attempt(NamedTuple):
    concessions: Concessions
    draft: Draft
    policy: Policy
    changes: list[Change]

    @property
    def widenings(self) -> list[Change]:
        return [e for e in self.changes if e.direction == "wider" or (e.direction == "unknown" and e.may_be_wider)]

    @property
    def narrowings(self) -> list[Change]:
        return [each for each in self.changes if each.direction != "same"]


def _attempt(original: ByTool, concessions: Concessions, solver: Solver) -> _Attempt:
    draft = arrange(original, concessions)
    policy = policy_of(draft)
    return _Attempt(concessions, draft, policy, compare_rules(original.policy, policy, solver))


def _gaps(original: ByTool, attempt: _Attempt) -> Iterator[_Gap]:
    evaluator = Evaluator(attempt.policy)
    names = {tool_name(tool): tool for tool in tool_classes(Evaluator(original.policy), evaluator)}
    for change in attempt.widenings:
        tool = original.class_of(change.call[:2] if change.call else names.get(change.setting, SHELL_TOOL))
        olds = (rule for _, rule in original.outcomes.get(tool, ()) if rule.origin == change.old_origin)
        news = (rule for _, rule in evaluator.reachable(*tool) if rule.origin == change.new_origin)
        if change.before and (old := next(olds, None)):
            yield _Gap(tool, old, next(news, None))


def _remedies(gap: _Gap, original: ByTool) -> Iterator[Concessions]:
    """The least costly first."""
    tool, old, new = gap
    if old.action == "deny" and old.when:
        yield Concessions(denies=(standing_deny(rule_tool(old), old.when),))
    if new and new.axis == "always_allow" and (not old.when or rule_tool(new) != tool):
        yield Concessions(pinned=frozenset([tool]))
    if new and new.when and new.axis in ("files.read", "files.write"):
        # A path that asks does so for the whole axis, so a tool that was denied needs a rule ahead of it.
        is_ever_let_through = any(rule.action != "deny" for rule in original.conditional(tool))
        yield Concessions(denies=(standing_deny(tool, new.when if is_ever_let_through else ()),))
    if new and new.when:
        sources = (rule for rule in original.conditional(tool) if rule.action == new.action)
        alike = frozenset((new.action, each) for rule in sources for each in rule.when if each.op == new.when[0].op)
        yield Concessions(dropped=alike & {(new.action, new.when[0])})
        yield Concessions(dropped=alike)
    if old.action == "approve":
        yield Concessions(asking=frozenset([tool]))
    yield Concessions(pinned=frozenset([tool]))
    yield Concessions(denies=(standing_deny(tool, old.when),))
    yield Concessions(denies=(standing_deny(tool, ()),))


def _without_widenings(original: ByTool, solver: Solver) -> _Attempt:
    """It is still wider only where no remedy is left."""
    attempt = _attempt(original, Concessions(), solver)
    for _ in range(MOST_ROUNDS):
        made = wanted = attempt.concessions
        for gap in _gaps(original, attempt):
            wanted |= next((remedy for remedy in _remedies(gap, original) if made | remedy != made), made)
        if wanted == made:
            break
        attempt = _attempt(original, wanted, solver)
    return attempt


def _suspects(original: ByTool, attempt: _Attempt) -> list[tuple[Action, Condition]]:
    """The denies and asks that take calls which the policy treated more loosely, and that it may not need."""
    needed = {
        (rule.action, condition)
        for tool in original.outcomes
        for rule in original.conditional(tool)
        if is_wider(original.base(tool).action, rule.action)
        for condition in rule.when
    }
    blamed = {change.new_origin for change in attempt.narrowings}
    rules = (rule for rule in attempt.policy.rules if rule.when and rule.action != "allow" and rule.origin in blamed)
    return [each for each in dict.fromkeys((rule.action, rule.when[0]) for rule in rules) if each not in needed]


def fit(original: ByTool, solver: Solver) -> Draft:
    best = _without_widenings(original, solver)
    affordable = min(MOST_RULES_RECONSIDERED, RECONSIDERING_BUDGET // (len(original.policy.rules) + 1))
    # A deny that only repeats what follows it is better left out than moved ahead of an exception to it.
    for suspect in _suspects(original, best)[:affordable]:
        other = _attempt(original, best.concessions | Concessions(dropped=frozenset([suspect])), solver)
        if not other.widenings and len(other.narrowings) < len(best.narrowings):
            best = other
    return best.draft
