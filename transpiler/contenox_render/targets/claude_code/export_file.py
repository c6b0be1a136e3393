"""Reading a settings file that an export is in, or is to go into."""

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from attrs import evolve

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.read.config import source_in
from contenox_render.read.places import Places
from contenox_render.syntax.disk import digest
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.nodes import Node, lookup, plain
from contenox_render.syntax.text_file import BOM
from contenox_render.targets.by_name import Exported
from contenox_render.targets.claude_code.hook_reply import EVENT_NAME
from contenox_render.targets.claude_code.settings_file import read_settings

SETTINGS_FILE = os.path.join(".claude", "settings.json")
RECORD_KEY = "contenoxRenderDenies"
"""It tells our deny rules from equal ones of the user's. Claude Code ignores a key that it does not know."""
EVERY_TOOL = ("*", "")

_LOCAL_FILE = os.path.join(".claude", "settings.local.json")
# People put a folder or a launcher before the program's name.
_OUR_COMMAND = re.compile(r"contenox.render\W* hook claude-code ([\w.-]*)")

Document = dict[str, Any]


def _misshapen_hooks(root: Node) -> Iterator[Diagnostic]:
    groups = lookup(root, ("hooks", EVENT_NAME))
    help = 'it is a list of objects such as {"matcher": "Edit", "hooks": [{"type": "command", "command": "..."}]}'
    for group in [] if groups is None else groups.value if isinstance(groups.value, list) else [None]:
        hooks = group and lookup(group, ("hooks",))
        if not hooks or not isinstance(hooks.value, list) or not all(type(each.value) is dict for each in hooks.value):
            at = group or groups
            yield error("wrong-type", at and at.origin, f"hooks.{EVENT_NAME} is not as Claude Code takes it", help)


def read_document(present: bytes, places: Places) -> Document:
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


def rule_mark(rule: object) -> str:
    return digest(str(rule).encode(errors="backslashreplace")).hex()[:8]


def hooks_of(settings: Document) -> Iterator[tuple[Document, Document]]:
    """Each hook that runs before a tool, after its group."""
    return ((group, hook) for group in settings.get("hooks", {}).get(EVENT_NAME, []) for hook in group["hooks"])


def denies_of(settings: Document) -> list[str]:
    return [rule for rule in settings.get("permissions", {}).get("deny", []) if isinstance(rule, str)]


def _our_hooks(settings: Document) -> Iterator[tuple[str, str]]:
    for group, hook in hooks_of(settings):
        if found := _OUR_COMMAND.search(str(hook.get("command"))):
            tools = "*" if group.get("matcher", "") in EVERY_TOOL else group["matcher"]
            yield json.dumps([tools, hook | {"statusMessage": None}], sort_keys=True), found[1]


def _turns_hooks_off(local: bytes) -> bool:
    try:
        return bool(json.loads(local).get("disableAllHooks"))
    except (ValueError, AttributeError, RecursionError):
        return False


def exported(read: Callable[[str], bytes], places: Places) -> Exported:
    try:
        settings = read_document(read(SETTINGS_FILE), places)
    except Invalid:
        return Exported(obstacle="the file does not load, and Claude Code ignores such a file whole")
    rules, marks = frozenset(denies_of(settings)), str(settings.get(RECORD_KEY, "")).split()
    recorded = frozenset(rule for rule in rules if rule_mark(rule) in marks)
    if settings.get("disableAllHooks") or _turns_hooks_off(read(_LOCAL_FILE)):
        return Exported({}, rules, recorded, "disableAllHooks is on")
    return Exported(dict(_our_hooks(settings)), rules, recorded)
