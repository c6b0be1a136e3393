"""A policy's path denies as Claude Code's deny rules. Each matches at least what its glob does."""

import re
from collections.abc import Iterator

from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.policy import Policy, Rule, Tool
from contenox_render.read.braces import count_patterns, expand_braces
from contenox_render.read.places import Places
from contenox_render.targets.contenox.engine.glob_syntax import clean

RULE_TOOLS: dict[str, tuple[Tool, ...]] = {
    "Read": (("local_fs", "read_file"), ("native-fs-browse", "grep")),
    "Edit": (("local_fs", "write_file"), ("local_fs", "edit_file")),
}

MOST_RULES = 10_000

_NEGATED_CLASS = r"(\\.)|\[\^(?:\\.|[^\\\]])+\]"


def _literal(text: str) -> str:
    """A `*` or `?` that the runtime takes as plain text is left to match itself, and what its author meant."""
    return re.sub(r"[\[\]\\]", r"\\\g<0>", text)


def _segments(pattern: str) -> str:
    """With each `**` as a whole segment. What precedes one is plain text to the runtime."""
    if not re.search(r"[*?\[]", pattern):
        return _literal(pattern)
    *prefixes, tail = pattern.split("**")
    parts = [*map(_literal, prefixes), re.sub(_NEGATED_CLASS, lambda found: found[1] or "?", tail)]
    joined = re.sub("/+", "/", "/**/".join(parts)).rstrip("/")
    return joined.removeprefix("/") if joined.startswith("/**") else joined


def _anchored(pattern: str, places: Places) -> str | None:
    """No path of this machine is written where the project or home can stand for it."""
    for root, anchor in ((places.workspace, "/"), (places.real_home, "~/")):
        if pattern.startswith(f"{root}/"):
            return anchor + _segments(pattern.removeprefix(f"{root}/"))
    if pattern in (".", "/", places.workspace, places.real_home) or ".." in pattern.split("/"):
        return None
    text = _segments(pattern)
    return f"//{text}" if text.startswith("**") else f"/{text}"


def denied_tools(rule: Rule) -> list[str]:
    """The names of the rules that it gives there: none, unless it denies a file tool by its path."""
    if rule.action != "deny" or not any(each.key == "path" for each in rule.when):
        return []
    return [name for name, tools in RULE_TOOLS.items() if any(rule.covers(*tool) for tool in tools)]


def path_specs(rule: Rule, places: Places) -> list[str | None]:
    """For a rule with `denied_tools`. None stands for a part that no rule there can express."""
    (_, op, value), *others = rule.when
    if others or op not in ("glob", "eq") or not value:
        return [None]
    patterns = expand_braces(value) if op == "glob" else [re.sub(r"[*?\[]", "?", value)]
    return [_anchored(clean(pattern), places) for pattern in patterns]


def _deny_rules(policy: Policy, places: Places) -> Iterator[str]:
    for rule in policy.rules:
        for name in denied_tools(rule):
            yield from (f"{name}({spec})" for spec in path_specs(rule, places) if spec)


def _rules_needed(rule: Rule) -> int:
    globs = (each.value for each in rule.when if each.op == "glob")
    return len(denied_tools(rule)) * count_patterns(next(globs, ""))


def deny_rules(policy: Policy, places: Places) -> list[str]:
    """Raises `Invalid` where braces stand for too many."""
    needed = {(tuple(denied_tools(rule)), rule.when): _rules_needed(rule) for rule in policy.rules}
    if (total := sum(needed.values())) > MOST_RULES:
        message = f"the path denies stand for {total} rules in Claude Code, and an export holds at most {MOST_RULES}"
        help = "it has no braces, so each alternative is a rule: use a wildcard in their place"
        raise Invalid(error("limit", max(policy.rules, key=_rules_needed).origin, message, help))
    return list(dict.fromkeys(_deny_rules(policy, places)))
