"""Merging an export into Claude Code's settings: a hook on every tool, and deny rules for paths."""

from collections import Counter
from collections.abc import Iterator

from contenox_render.read.places import Places
from contenox_render.syntax.json_rewrite import rewritten
from contenox_render.targets.by_name import Merged
from contenox_render.targets.claude_code.export_differences import differences
from contenox_render.targets.claude_code.export_file import (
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
from contenox_render.targets.claude_code.export_rules import deny_rules
from contenox_render.targets.claude_code.hook_reply import EVENT_NAME
from contenox_render.targets.portable_policy import PortablePolicy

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
