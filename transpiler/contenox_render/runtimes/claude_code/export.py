"""Merge an export into Claude Code's settings: a hook on every tool, and deny rules for paths.

Each deny rule matches at least what its glob does.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from contenox_render.emit.build import Build
from contenox_render.engine.glob_syntax import clean
from contenox_render.model.braces import count_patterns, expand_braces
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.policy import Policy, Rule, Tool
from contenox_render.model.text import listing
from contenox_render.read.places import Places
from contenox_render.runtimes.by_name import Merged
from contenox_render.runtimes.claude_code.hook_reply import EVENT_NAME
from contenox_render.runtimes.claude_code.settings_file import (
    EVERY_TOOL,
    RECORD_KEY,
    SETTINGS_FILE,
    Document,
    denies_of,
    exported,
    hooks_of,
    read_document,
    rule_mark,
)
from contenox_render.runtimes.contenox.tools import built_in_toolsets
from contenox_render.runtimes.portable_policy import PortablePolicy
from contenox_render.syntax.json_rewrite import rewritten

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


_JUDGED_TOOLSETS = ("local_fs", "local_shell", "native-fs-browse", "native-web")


def _places(rules: list[Rule]) -> str:
    return listing(dict.fromkeys(rule.origin.place() for rule in rules if rule.origin), most=2)


def _unused_settings(build: Build, name: str, policy: Policy) -> Iterator[str]:
    yield "tools_policies"
    yield from (block for block in ("compute", "attention") if getattr(policy, block))
    if any(rule.timeout_s or rule.on_timeout for rule in policy.rules):
        yield "waits"
    network = build.envelopes[name].envelope.network if name in build.envelopes else None
    if network and network.write:
        yield "network.write"
    named = {rule.tools for rule in policy.rules}
    yield from (f"rules on {each}" for each in built_in_toolsets() if each in named and each not in _JUDGED_TOOLSETS)
    if name not in build.envelopes and name in build.agents:
        yield "the agent's prompt and its list of tools"


def _path_differences(rules: Sequence[Rule], places: Places) -> Iterator[str]:
    denies = [rule for rule in rules if denied_tools(rule)]
    if left := [rule for rule in denies if None in path_specs(rule, places)]:
        yield f"a search can see what is denied at {_places(left)}: no rule there expresses it, so only the hook does"
    on_paths = [rule for rule in rules if rule.when and any(rule.covers(*tool) for tool in RULE_TOOLS["Read"])]
    if asks := [rule for rule in on_paths if rule.action == "approve"]:
        yield f"a search of a folder can see, unasked, the files that ask at {_places(asks)}"
    unwritable = {rule.when for rule in denies if "Edit" in denied_tools(rule)}
    if unreadable := [rule for rule in denies if rule.when not in unwritable]:
        yield f"what may not be read may not be written either ({_places(unreadable)})"
    if denies:
        yield "deny rules ignore letter case, cover all below a folder that they match, and yield to no earlier rule"


def differences(build: Build, policy: PortablePolicy) -> list[str]:
    enforced = policy.evaluator.policy
    found = [f"these play no part: {listing(_unused_settings(build, policy.name, enforced))}"]
    if policy.has_trusted_binaries:
        found.append("trusted_binaries cannot be checked, so an allowlisted command asks")
    return [*found, *_path_differences(enforced.rules, build.inputs.places)]


__all__ = ["SETTINGS_FILE", "deny_rules", "differences", "exported", "merged"]

_OUR_HOOK = "contenox-render hook claude-code "
# Any other failure of a hook lets the call go on.
_BLOCK_ON_FAILURE = " || exit 2"


def _merge_denies(settings: Document, wanted: list[str]) -> None:
    marks = Counter(str(settings.get(RECORD_KEY, "")).split())
    kept, ours, still_wanted = [], set(), set(wanted)
    for rule in settings.get("permissions", {}).get("deny", []):
        is_ours = isinstance(rule, str) and marks[rule_mark(rule)] > 0
        marks[rule_mark(rule)] -= 1  # A second rule of the same words is the user's.
        if not is_ours or rule in still_wanted:
            kept.append(rule)
            ours |= {rule} if is_ours else set()
    present = {rule for rule in kept if isinstance(rule, str)}
    added = [rule for rule in wanted if rule not in present]
    if kept or added or "deny" in settings.get("permissions", {}):
        settings["permissions"] = settings.get("permissions", {}) | {"deny": kept + added}
    if record := " ".join(sorted(map(rule_mark, (*ours, *added)))):
        settings[RECORD_KEY] = record
    else:
        settings.pop(RECORD_KEY, None)


def _is_ours(group: Document, hook: Document) -> bool:
    return group.get("matcher", "") in EVERY_TOOL and str(hook.get("command")).startswith(_OUR_HOOK)


def _merge_hook(settings: Document, command: str) -> None:
    """It takes the place of the first that an export put there, and any other such goes."""
    pending = [{"type": "command", "command": command}]
    groups = []
    for group in settings.get("hooks", {}).get(EVENT_NAME, []):
        hooks = []
        for hook in group["hooks"]:
            if not _is_ours(group, hook):
                hooks.append(hook)
            elif pending:
                hooks.append(hook | pending.pop())
        if hooks or not group["hooks"]:
            groups.append(group | {"hooks": hooks})
    groups += [{"matcher": "*", "hooks": pending}] if pending else []
    settings["hooks"] = settings.get("hooks", {}) | {EVENT_NAME: groups}


def _our_hooks(settings: Document) -> list[Document]:
    return [hook for group, hook in hooks_of(settings) if _is_ours(group, hook)]


def _entries(settings: Document) -> Counter[str]:
    return Counter([*(f"hook: {hook['command']}" for hook in _our_hooks(settings)), *denies_of(settings)])


def _warnings(settings: Document) -> Iterator[str]:
    if settings.get("disableAllHooks"):
        yield "disableAllHooks is on, so the hook never runs and only the deny rules hold"
    for key in ("async", "if"):
        if any(hook.get(key) for hook in _our_hooks(settings)):
            yield f'the hook has the key "{key}", which keeps it from judging every call: remove that key'


def merged(present: bytes, places: Places, policy: PortablePolicy, hook_command: str) -> Merged:
    before = read_document(present, places)
    after = dict(before)
    _merge_hook(after, hook_command + _BLOCK_ON_FAILURE)
    _merge_denies(after, deny_rules(policy.evaluator.policy, places))
    data = rewritten(present.decode(), after).encode(errors="backslashreplace")
    was, now = _entries(before), _entries(after)
    return Merged(data, list(now - was), list(was - now), list(_warnings(after)))
