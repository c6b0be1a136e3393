"""Write a policy's path denies as Claude Code's `Read(…)` and `Edit(…)` deny rules.

The hook already refuses these files. The rules also keep them out of search results, and out of what Claude Code
reads without telling a hook. Each rule matches at least what its glob does.
"""

import os
import re
from collections.abc import Iterator

from contenox_render.engine.glob_syntax import clean
from contenox_render.model.braces import count_patterns, expand_braces
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.policy import Policy, Rule, Tool
from contenox_render.model.text import listing
from contenox_render.project import Project
from contenox_render.read.places import Places
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.exports import deny_rules_in, read_json_object

RULE_TOOLS: dict[str, tuple[Tool, ...]] = {
    "Read": (("local_fs", "read_file"), ("native-fs-browse", "grep")),
    "Edit": (("local_fs", "write_file"), ("local_fs", "edit_file")),
}

MOST_RULES = 10_000

_NEGATED_CLASS = r"(\\.)|\[\^(?:\\.|[^\\\]])+\]"


def _literal(text: str) -> str:
    """Escape plain text. A `*` or `?` is left as it is: it matches itself, and what its author probably meant."""
    return re.sub(r"[\[\]\\]", r"\\\g<0>", text)


def _segments(pattern: str) -> str:
    """Rewrite a glob so that each `**` is a whole segment. To contenox, what precedes a `**` is plain text."""
    if not re.search(r"[*?\[]", pattern):
        return _literal(pattern)
    *prefixes, tail = pattern.split("**")
    parts = [*map(_literal, prefixes), re.sub(_NEGATED_CLASS, lambda found: found[1] or "?", tail)]
    joined = re.sub("/+", "/", "/**/".join(parts)).rstrip("/")
    return joined.removeprefix("/") if joined.startswith("/**") else joined


def _anchored(pattern: str, places: Places) -> str | None:
    """Pin a glob to the project, home or the root, so that it names no path of this machine."""
    for root, anchor in {places.workspace: "/", places.real_home: "~/"}.items():
        if pattern.startswith(f"{root}/"):
            return anchor + _segments(pattern.removeprefix(f"{root}/"))
    if pattern in (".", "/", places.workspace, places.real_home) or ".." in pattern.split("/"):
        return None
    text = _segments(pattern)
    return f"//{text}" if text.startswith("**") else f"/{text}"


def _denied_tools(rule: Rule) -> list[str]:
    """Return which of Read and Edit a rule denies by path."""
    if rule.action != "deny" or not any(each.key == "path" for each in rule.when):
        return []
    return [name for name, tools in RULE_TOOLS.items() if any(rule.covers(*tool) for tool in tools)]


def _path_specs(rule: Rule, places: Places) -> list[str | None]:
    """Return the patterns for a path deny, with None for a part that Claude Code cannot express."""
    (_, op, value), *others = rule.when
    if others or op not in ("glob", "eq") or not value:
        return [None]
    patterns = expand_braces(value) if op == "glob" else [re.sub(r"[*?\[]", "?", value)]
    return [_anchored(clean(pattern), places) for pattern in patterns]


def _rules_needed(rule: Rule) -> int:
    globs = (each.value for each in rule.when if each.op == "glob")
    return len(_denied_tools(rule)) * count_patterns(next(globs, ""))


def _check_size(policy: Policy) -> None:
    needed = {(tuple(_denied_tools(rule)), rule.when): _rules_needed(rule) for rule in policy.rules}
    if (total := sum(needed.values())) > MOST_RULES:
        message = f"the path denies make {total} rules in Claude Code, and an export holds at most {MOST_RULES}"
        help = "Claude Code has no braces, so each alternative is a rule: use a wildcard in their place"
        raise Invalid(error("limit", max(policy.rules, key=_rules_needed).origin, message, help))


def deny_rules(policy: Policy, places: Places, project_folder: str | None = None) -> list[str]:
    """Return the deny rules for a policy. Raises `Invalid` if its braces make too many.

    In settings given by `--settings`, `/x` does not mean the project: pass the `project_folder` for those.
    """
    _check_size(policy)
    project = "/" + re.sub(r"[][*?\\]", r"\\\g<0>", project_folder.rstrip("/")) if project_folder else ""
    rules = (
        f"{name}({spec if spec.startswith(('//', '~/')) else project + spec})"
        for rule in policy.rules
        for name in _denied_tools(rule)
        for spec in _path_specs(rule, places)
        if spec
    )
    return list(dict.fromkeys(rules))


def left_out_of_searches(project: Project, policy: Policy, *, by_exec: bool) -> list[int]:
    """Return the indexes of the rules whose files Claude Code itself leaves out of search results.

    It does so only for a deny rule in its settings. An export has none for a deny from home, or one added since.
    """
    places = project.places
    settings = read_json_object(project, os.path.join(places.workspace, RUNTIMES["claude-code"].export_file))
    exported = set(deny_rules_in(settings))
    return [
        index
        for index, rule in enumerate(policy.rules)
        if "Read" in _denied_tools(rule)
        and _rules_needed(rule) <= MOST_RULES
        and all(spec and (by_exec or f"Read({spec})" in exported) for spec in _path_specs(rule, places))
    ]


def _lines_of(rules: list[Rule]) -> str:
    return listing(dict.fromkeys(rule.origin.place() for rule in rules if rule.origin), most=2)


def deny_rule_differences(policy: Policy, places: Places) -> Iterator[str]:
    """Yield, in words, where the deny rules say more or less than the policy."""
    denies = [rule for rule in policy.rules if _denied_tools(rule)]
    if left := [rule for rule in denies if None in _path_specs(rule, places)]:
        yield f"No deny rule can express {_lines_of(left)}, so only the hook enforces it."
    unwritable = {rule.when for rule in denies if "Edit" in _denied_tools(rule)}
    if unreadable := [rule for rule in denies if rule.when not in unwritable]:
        yield f"A file that may not be read cannot be written either ({_lines_of(unreadable)})."
    if denies:
        yield "A path is denied in any letter case, with all that is below it, even if an earlier rule allows it."
