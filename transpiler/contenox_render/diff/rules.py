"""Find the calls that two lists of rules decide differently."""

from attrs import evolve

from contenox_render.diff.change import Change, looser_if
from contenox_render.diff.entries import with_each_entry
from contenox_render.engine.calls import call_in_words
from contenox_render.engine.evaluator import Evaluator, rule_tool
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS, tools_in_words
from contenox_render.model.policy import Call, Policy, Rule, conditions_in_words, is_wider, tool_name
from contenox_render.model.text import clip
from contenox_render.read.duration import wait_in_words
from contenox_render.solver.budget import Undecided
from contenox_render.solver.disagreements import Comparison, Disagreement
from contenox_render.solver.rulebook import Outcome
from contenox_render.solver.solver import Solver


def _family(outcome: Outcome) -> str:
    """Name a rule's tool. The tools of one axis come from one line, so they share a name."""
    tool = rule_tool(outcome.rule)
    axis = next((tools for tools in (READ_TOOLS, WRITE_TOOLS) if tool in tools), [tool])
    return "default_action" if outcome.number is None else tools_in_words(axis)


def _in_words(outcome: Outcome) -> str:
    return f"{_family(outcome)} {clip(conditions_in_words(outcome.rule))}".rstrip()


def _wait(rule: Rule) -> str:
    length = wait_in_words(rule.timeout_s) if rule.timeout_s else "not set"
    return f"{length}, then {rule.on_timeout}" if rule.on_timeout else length


def _cause(outcome: Outcome) -> object:
    return _family(outcome), outcome.rule.when


def _change(disagreement: Disagreement, old: Evaluator, new: Evaluator) -> Change:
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


def _turned_down(policy: Policy) -> Policy:
    """Return the rules that decide a call whose program `trusted_binaries` refuses."""
    evaluator = Evaluator(policy)
    return evolve(policy, rules=tuple(rule for rule in policy.rules if not evaluator.may_turn_down(rule)))


def compare_rules(
    old_policy: Policy, new_policy: Policy, solver: Solver, each_entry: bool = False, only_wider: bool = False
) -> list[Change]:
    """Return a change for each rule that decides some call differently, or with `each_entry`, for each list entry.

    If none is `wider` or `unknown`, it is proved that nothing got wider. `only_wider` saves the search for
    what got narrower, so the verdict then tells nothing more than that.
    """
    changes = _compare(old_policy, new_policy, solver, each_entry, only_wider)
    # Both sides run on one machine. A change to `trusted_binaries` itself is found with the other bounds.
    if not (old_policy.trusted_binaries and new_policy.trusted_binaries):
        return changes
    evaluators = Evaluator(old_policy), Evaluator(new_policy)
    known = {(each.direction, each.old_origin, each.new_origin, each.edit) for each in changes}
    for change in _compare(_turned_down(old_policy), _turned_down(new_policy), solver, each_entry, only_wider):
        if_trusted = [each.decide(change.call).action for each in evaluators] if change.call else []
        is_new = (change.direction, change.old_origin, change.new_origin, change.edit) not in known
        if is_new and if_trusted != [change.before, change.after]:
            what = call_in_words(change.call, str) if change.call else change.setting
            changes.append(change._replace(call=None, setting=f"{what}, when trusted_binaries turns it down"))
    return changes


def _compare(
    old_policy: Policy, new_policy: Policy, solver: Solver, each_entry: bool, only_wider: bool
) -> list[Change]:
    if old_policy.rules == new_policy.rules and old_policy.default_action == new_policy.default_action:
        return []
    old, new = Evaluator(old_policy), Evaluator(new_policy)
    comparison = Comparison(old, new, solver, _cause, only_wider)
    unfinished: list[Change] = []
    try:
        comparison.run()
    except Undecided as undecided:
        was, now = (each.covering(comparison.tool).bit_count() for each in (old, new))
        reason = f"{was} old and {now} new rules cover this tool: {undecided}"
        unfinished.append(Change("unknown", None, None, setting=tool_name(comparison.tool), reason=reason))
    found = sorted(comparison.best.values(), key=lambda each: each.place)
    changes = [_change(disagreement, old, new) for disagreement in found] + unfinished
    return with_each_entry(changes, old, new, solver) if each_entry else changes
