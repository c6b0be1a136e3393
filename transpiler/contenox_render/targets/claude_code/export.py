"""Merging an export into Claude Code's settings: a hook on every tool, and deny rules for paths."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from attrs import evolve

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.read.config import source_in
from contenox_render.read.places import Places
from contenox_render.syntax.disk import digest
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.json_rewrite import rewritten
from contenox_render.syntax.nodes import Node, lookup, plain
from contenox_render.syntax.text_file import BOM
from contenox_render.targets.by_name import Merged
from contenox_render.targets.claude_code.export_differences import differences
from contenox_render.targets.claude_code.export_rules import deny_rules
from contenox_render.targets.claude_code.hook_reply import EVENT_NAME
from contenox_render.targets.claude_code.settings_file import read_settings
from contenox_render.targets.portable_policy import PortablePolicy

__all__ = ["SETTINGS_FILE", "differences", "merged"]

SETTINGS_FILE = os.path.join(".claude", "settings.json")

# Claude Code ignores a key that it does not know. This one tells our deny rules from equal ones of the user's.
_RECORD_KEY = "contenoxRenderDenies"
_OUR_HOOK = "contenox-render hook claude-code "
# Any other failure of a hook lets the call go on.
_BLOCK_ON_FAILURE = " || exit 2"
_EVERY_TOOL = ("*", "")

Document = dict[str, Any]


def _misshapen_hooks(root: Node) -> Iterator[Diagnostic]:
    groups = lookup(root, ("hooks", EVENT_NAME))
    help = 'it is a list of objects such as {"matcher": "Edit", "hooks": [{"type": "command", "command": "..."}]}'
    for group in [] if groups is None else groups.value if isinstance(groups.value, list) else [None]:
        hooks = group and lookup(group, ("hooks",))
        if not hooks or not isinstance(hooks.value, list) or not all(type(each.value) is dict for each in hooks.value):
            at = group or groups
            yield error("wrong-type", at and at.origin, f"hooks.{EVENT_NAME} is not as Claude Code takes it", help)


def _read(present: bytes, places: Places) -> Document:
    if not present.removeprefix(BOM.encode()).strip():
        return {}
    source = source_in(places, places.workspace, os.path.join(places.workspace, SETTINGS_FILE))
    read_settings(source, lambda *_: present)
    # Of a key that is set twice, a rewrite would lose one.
    root = read_json(evolve(source, private=True), lambda *_: present, accept_bom=True)
    if faults := list(_misshapen_hooks(root)):
        raise Invalid(*faults)
    document: Document = plain(root)
    return document


def _mark(rule: object) -> str:
    return digest(str(rule).encode(errors="backslashreplace")).hex()[:8]


def _merge_denies(settings: Document, wanted: list[str]) -> None:
    marks = Counter(str(settings.get(_RECORD_KEY, "")).split())
    kept, ours, still_wanted = [], set(), set(wanted)
    for rule in settings.get("permissions", {}).get("deny", []):
        is_ours = isinstance(rule, str) and marks[_mark(rule)] > 0
        marks[_mark(rule)] -= 1  # A second rule of the same words is the user's.
        if not is_ours or rule in still_wanted:
            kept.append(rule)
            ours |= {rule} if is_ours else set()
    present = {rule for rule in kept if isinstance(rule, str)}
    added = [rule for rule in wanted if rule not in present]
    if kept or added or "deny" in settings.get("permissions", {}):
        settings["permissions"] = settings.get("permissions", {}) | {"deny": kept + added}
    if record := " ".join(sorted(map(_mark, (*ours, *added)))):
        settings[_RECORD_KEY] = record
    else:
        settings.pop(_RECORD_KEY, None)


def _is_ours(group: Document, hook: Document) -> bool:
    return group.get("matcher", "") in _EVERY_TOOL and str(hook.get("command")).startswith(_OUR_HOOK)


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
    groups = settings.get("hooks", {}).get(EVENT_NAME, [])
    return [hook for group in groups for hook in group["hooks"] if _is_ours(group, hook)]


def _entries(settings: Document) -> Counter[str]:
    denies = (rule for rule in settings.get("permissions", {}).get("deny", []) if isinstance(rule, str))
    return Counter([*(f"hook: {hook['command']}" for hook in _our_hooks(settings)), *denies])


def _warnings(settings: Document) -> Iterator[str]:
    if settings.get("disableAllHooks"):
        yield "disableAllHooks is on, so the hook never runs and only the deny rules hold"
    for key in ("async", "if"):
        if any(hook.get(key) for hook in _our_hooks(settings)):
            yield f'the hook has the key "{key}", which keeps it from judging every call: remove that key'


def merged(present: bytes, places: Places, policy: PortablePolicy, hook_command: str) -> Merged:
    before = _read(present, places)
    after = dict(before)
    _merge_hook(after, hook_command + _BLOCK_ON_FAILURE)
    _merge_denies(after, deny_rules(policy))
    data = rewritten(present.decode(), after).encode(errors="backslashreplace")
    was, now = _entries(before), _entries(after)
    return Merged(data, list(now - was), list(was - now), list(_warnings(after)))
