"""Which calls two rule lists decide differently.

For each tool, and each pair of an old and a new rule that disagree, ask whether one call can be decided by both.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.analysis.diff.change import Change, looser_if
from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.analysis.solver.outcomes import Outcome, outcomes
from contenox_render.analysis.solver.solver import Args, Solver
from contenox_render.analysis.solver.tool_classes import tool_classes
from contenox_render.model.policy import PERMISSIVENESS, Call, Policy, Rule, Tool, is_wider
from contenox_render.model.text import clip
from contenox_render.model.wording import conditions_in_words, tool_name
from contenox_render.read.duration import wait_in_words
from contenox_render.targets.contenox.axes import READ_TOOLS, WRITE_TOOLS, tools_in_words
from contenox_render.targets.contenox.engine.calls import call_in_words
from contenox_render.targets.contenox.engine.evaluator import Evaluator, rule_tool


class _Disagreement(NamedTuple):
    old: Outcome
    new: Outcome
    tool: Tool
    args: Args | None
    doubt: str = ""


def _effect(rule: Rule) -> tuple[object, ...]:
    return rule.action, rule.timeout_s, rule.on_timeout


def _shape(outcome: Outcome) -> tuple[object, ...]:
    return outcome.rule.when, *_effect(outcome.rule)


def _last_rule_that_can_overlap(options: Sequence[Outcome], others: Sequence[Outcome]) -> list[int]:
    """For each rule, the last of the other side's that can decide its calls: the first with its conditions."""
    first = {rule.when: position for position, (_, rule) in reversed(list(enumerate(others)))}
    return [first.get(rule.when, len(others) - 1) for _, rule in options]


def _disagreements(
    tool: Tool, old: Sequence[Outcome], new: Sequence[Outcome], solver: Solver, budget: Budget
) -> Iterator[_Disagreement]:
    last_new, last_old = _last_rule_that_can_overlap(old, new), _last_rule_that_can_overlap(new, old)
    shared = next((at for at, pair in enumerate(zip(old, new, strict=False)) if _shape(pair[0]) != _shape(pair[1])), 0)
    for i in range(shared, len(old)):
        budget.next_question()
        budget.spend(1 + (last_new[i] - shared) // 8)
        for j in range(shared, last_new[i] + 1):
            if i > last_old[j] or _effect(old[i].rule) == _effect(new[j].rule):
                continue
            try:
                holding = old[i].rule.when + new[j].rule.when
                args = solver.find(tool, holding, (each.rule.when for each in (*old[:i], *new[:j])), budget)
            except Undecided as undecided:
                if budget.left < 0:
                    raise
                yield _Disagreement(old[i], new[j], tool, None, str(undecided))
            else:
                if args is not None:
                    yield _Disagreement(old[i], new[j], tool, args)


def _family(outcome: Outcome) -> str:
    """The tools of one axis come from one line, so they count as one."""
    tool = rule_tool(outcome.rule)
    axis = next((tools for tools in (READ_TOOLS, WRITE_TOOLS) if tool in tools), [tool])
    return "default_action" if outcome.number is None else tools_in_words(axis)


def _in_words(outcome: Outcome) -> str:
    return f"{_family(outcome)} {clip(conditions_in_words(outcome.rule))}".rstrip()


def _wait(rule: Rule) -> str:
    length = wait_in_words(rule.timeout_s) if rule.timeout_s else "not set"
    return f"{length}, then {rule.on_timeout}" if rule.on_timeout else length


def _cause(disagreement: _Disagreement, lost: bool, added: bool) -> object:
    """The rule to blame: one that is gone or new, and of those the more particular."""
    old, new = disagreement.old, disagreement.new
    blamed = [each for each, changed in ((old, lost), (new, added)) if changed] or [old, new]
    blamed = [each for each in blamed if each.rule.when][:1] or [e for e in blamed if e.number is not None] or blamed
    return tuple((each is old, _family(each), each.rule.when) for each in blamed)


def _change(disagreement: _Disagreement, old: Evaluator, new: Evaluator) -> Change:
    was, now = disagreement.old.rule, disagreement.new.rule
    change = Change("same", was.action, now.action, old_origin=was.origin, new_origin=now.origin)
    if was.action == now.action:
        return change._replace(before=_wait(was), after=_wait(now), setting=f"wait for {_in_words(disagreement.new)}")
    widens = is_wider(now.action, was.action)
    if disagreement.args is not None:
        call = Call(*disagreement.tool, disagreement.args)
        if (old.decide(call), new.decide(call)) == (
            (was.action, disagreement.old.number, True),
            (now.action, disagreement.new.number, True),
        ):
            return change._replace(direction=looser_if(widens), call=call)
    reason = (
        f"old rule `{_in_words(disagreement.old)}` against new rule `{_in_words(disagreement.new)}`: "
        f"{disagreement.doubt or 'the evaluator did not confirm the example'}"
    )
    return change._replace(
        direction="unknown", setting=tool_name(disagreement.tool), reason=reason, may_be_wider=widens
    )


def _example_rank(disagreement: _Disagreement) -> tuple[int, ...]:
    """Lower is a better example: a real call, one that needs few conditions at once, and the largest step."""
    was, now = disagreement.old.rule, disagreement.new.rule
    step = abs(PERMISSIVENESS[was.action] - PERMISSIVENESS[now.action])
    return disagreement.args is None, "shell" in (disagreement.args or ()), len(was.when) + len(now.when), -step


def _turned_down(policy: Policy) -> Policy:
    """What decides a call whose program `trusted_binaries` turns down."""
    evaluator = Evaluator(policy)
    return evolve(policy, rules=tuple(rule for rule in policy.rules if not evaluator.may_turn_down(rule)))


def compare_rules(old_policy: Policy, new_policy: Policy, solver: Solver) -> list[Change]:
    """One change for each cause and direction. No `wider` and no `unknown` is a proof that nothing got wider."""
    changes = _compare(old_policy, new_policy, solver)
    if not (old_policy.trusted_binaries and new_policy.trusted_binaries):
        return changes
    known = {(each.direction, each.old_origin, each.new_origin) for each in changes}
    for change in _compare(_turned_down(old_policy), _turned_down(new_policy), solver):
        if (change.direction, change.old_origin, change.new_origin) not in known:
            what = call_in_words(change.call) if change.call else change.setting
            changes.append(change._replace(call=None, setting=f"{what}, when trusted_binaries turns it down"))
    return changes


def _compare(old_policy: Policy, new_policy: Policy, solver: Solver) -> list[Change]:
    if old_policy.rules == new_policy.rules and old_policy.default_action == new_policy.default_action:
        return []
    old, new, budget = Evaluator(old_policy), Evaluator(new_policy), Budget()
    best: dict[object, _Disagreement] = {}
    unfinished: list[Change] = []
    for tool in tool_classes(old, new):
        was, now = outcomes(old, tool), outcomes(new, tool)
        old_shape, new_shape = list(map(_shape, was)), list(map(_shape, now))
        try:
            budget.next_question()
            budget.spend(len(was) + len(now))
            for disagreement in _disagreements(tool, was, now, solver, budget) if old_shape != new_shape else ():
                lost, added = _shape(disagreement.old) not in new_shape, _shape(disagreement.new) not in old_shape
                step = PERMISSIVENESS[disagreement.new.rule.action] - PERMISSIVENESS[disagreement.old.rule.action]
                key = (step > 0) - (step < 0), _cause(disagreement, lost, added)
                if key not in best or _example_rank(disagreement) < _example_rank(best[key]):
                    best[key] = disagreement
        except Undecided as undecided:
            reason = f"{len(was)} old and {len(now)} new rules cover this tool: {undecided}"
            unfinished.append(Change("unknown", None, None, setting=tool_name(tool), reason=reason))
            break
    return [_change(disagreement, old, new) for disagreement in best.values()] + unfinished
