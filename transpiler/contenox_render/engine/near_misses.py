"""Rules that a person would expect to decide a call, and why they did not."""

from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.engine.arguments import texts
from contenox_render.engine.conditions import Arguments, all_hold, listed_names
from contenox_render.engine.evaluator import Decision, Evaluator
from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import sample_patterns
from contenox_render.engine.shell_call import Allowlist
from contenox_render.model.axes import READ_TOOLS
from contenox_render.model.policy import (
    NAME_OPERATORS,
    PARTICIPLES,
    SHELL_OPERATORS,
    Action,
    Call,
    Condition,
    Rule,
    is_wider,
)
from contenox_render.model.text import clip

_MOST = 3


class NearMiss(NamedTuple):
    """A rule that almost decided a call, by its index, and why it did not."""

    rule: int
    reason: str


def _glob_miss(glob: str, paths: list[str]) -> str | None:
    for path in paths:
        if glob_matches(glob.lower(), path.lower()):
            return f"`{clip(glob)}` differs only in letter case, which matters"
        for pattern in sample_patterns(glob):
            if pattern.text[0] != "/" and glob_matches("**/" + pattern.text.removeprefix("~/"), path):
                return f"`{clip(pattern.text)}` has no leading **/, so it matches only that very spelling of the path"
    return None


def _name_miss(value: str, arguments: Arguments) -> str | None:
    words = [
        word for key in ("command", "args") for text in texts(arguments.values.get(key, ())) for word in text.split()
    ]
    for name in sorted(listed_names(value)):
        parts = name.split()
        if len(parts) > 1 and words[: len(parts)] == parts:
            return f"`{name}` is listed, but only a program's name is compared, so it never matches"
        if name in words[1:]:
            return f"`{name}` is listed, but here it is an argument of `{clip(words[0])}`, not a command of its own"
    return None


def _condition_miss(condition: Condition, action: Action, arguments: Arguments) -> str | None:
    key, op, value = condition
    if not arguments.has(key):
        if op == "no_command_substitution" and arguments.shell.substitutes().holds:
            return f"the line has a substitution, but the rule is tried only on a call with `{key}`"
        others = [name for name in arguments.values if all_hold([Condition(name, op, value)], arguments).holds]
        return f"it looks at `{key}`, not `{clip(others[0])}`" if others and op not in SHELL_OPERATORS else None
    if op == "command_prefix_allowlist":
        return arguments.shell.allowlist_miss(
            Allowlist(value), "allowlisted" if action == "allow" else PARTICIPLES[action]
        )
    if op in NAME_OPERATORS:
        return _name_miss(value, arguments)
    return _glob_miss(value, arguments.paths(key)) if op == "glob" else None


def _reason(rule: Rule, is_later: bool, call: Call, decision: Decision, arguments: Arguments) -> str | None:
    failing = [condition for condition in rule.when if not all_hold([condition], arguments).holds]
    if not rule.covers(call.tools, call.tool):
        guards_reads = (call.tools, call.tool) in READ_TOOLS and any(rule.covers(*tool) for tool in READ_TOOLS)
        if rule.when and not failing and guards_reads and is_wider(decision.action, rule.action):
            return f"it matches, but covers {rule.tools} only"
        return None
    if is_later:
        return "it matches too, but comes later" if rule.when and not failing else None
    return _condition_miss(failing[0], rule.action, arguments) if len(failing) == 1 else None


def near_misses(evaluator: Evaluator, call: Call, decision: Decision) -> Iterator[NearMiss]:
    """Yield up to three rules that almost matched and would have changed the outcome, each reason once."""
    arguments = Arguments(call.args)
    reasons: set[str] = set()
    for index, rule in enumerate(evaluator.policy.rules):
        # A skipped substitution rule is worth knowing of even when the outcome happens to be the same.
        is_moot = rule.action == decision.action and all(each.op != "no_command_substitution" for each in rule.when)
        if is_moot or index == decision.rule or len(reasons) == _MOST:
            continue
        reason = _reason(rule, decision.rule is not None and index > decision.rule, call, decision, arguments)
        if reason and reason not in reasons:
            reasons.add(reason)
            yield NearMiss(index, reason)
