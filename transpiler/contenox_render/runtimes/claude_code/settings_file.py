"""Read Claude Code's `settings.json`, and refuse what that program would silently drop whole."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args

from attrs import evolve

from contenox_render.files.disk import digest
from contenox_render.files.text_file import BOM
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import KeyPath, Origin, Source
from contenox_render.model.text import did_you_mean, dotted, listing, mask_secrets, quote
from contenox_render.read.config import source_in
from contenox_render.read.places import Places
from contenox_render.runtimes.by_name import Exported
from contenox_render.runtimes.claude_code.hook_reply import EVENT_NAME
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.nodes import Node, kind_of, lookup, plain

RuleList = Literal["deny", "ask", "allow"]
Mode = Literal["default", "manual", "acceptEdits", "dontAsk", "plan", "auto", "bypassPermissions"]

RULE_LISTS: tuple[RuleList, ...] = get_args(RuleList)
DROPS_THE_FILE = "Claude Code silently ignores the whole file, so none of its rules is in force"

_KIND_NAMES = {str: "a string", bool: "true or false", int: "a whole number", list: "a list", dict: "an object"}
_TOP_KEYS: dict[str, type] = {
    **dict.fromkeys(("permissions", "hooks", "env", "sandbox", "statusLine", "enabledPlugins", "attribution"), dict),
    **dict.fromkeys(("model", "apiKeyHelper", "outputStyle", "language", "awsAuthRefresh", "awsCredentialExport"), str),
    **dict.fromkeys(("includeCoAuthoredBy", "enableAllProjectMcpServers", "disableAllHooks"), bool),
    **dict.fromkeys(("alwaysThinkingEnabled", "autoMemoryEnabled", "respectGitignore", "spinnerTipsEnabled"), bool),
    **dict.fromkeys(("enabledMcpjsonServers", "disabledMcpjsonServers", "claudeMdExcludes"), list),
    "cleanupPeriodDays": int,
}
_PERMISSION_KEYS: dict[str, type] = {
    **dict.fromkeys((*RULE_LISTS, "additionalDirectories"), list),
    **dict.fromkeys(("defaultMode", "disableBypassPermissionsMode", "disableAutoMode"), str),
    **dict.fromkeys(("blockReadsOutsideWorkingDirectories", "blockWritesOutsideWorkingDirectories"), bool),
}
_ACCEPTED_WORDS = {
    "defaultMode": get_args(Mode),
    "disableBypassPermissionsMode": ("disable",),
    "disableAutoMode": ("disable",),
}
_RULE = re.compile(r"([^\s()]+)(?:\((.+)\))?", re.DOTALL)


class SettingsRule(NamedTuple):
    """`Tool` or `Tool(spec)`."""

    list: RuleList
    text: str
    """As written. It may hold a credential."""
    origin: Origin
    tool: str = ""
    """Empty for a rule that Claude Code skips as malformed."""
    spec: str | None = None
    """None for a bare name, which `Tool(*)` is too."""


class Settings(NamedTuple):
    root: Node
    """The whole document; `plain(root)` is its data. Its source's text has no BOM, and LF line ends."""
    rules: tuple[SettingsRule, ...]
    """Denies, then asks, then allows."""
    mode: Mode

    def get(self, *path: str) -> Node | None:
        return lookup(self.root, path)

    def unknown_permission_keys(self) -> list[Node]:
        permissions = self.get("permissions")
        keys = permissions.value.items() if permissions else ()
        return [node for name, node in keys if name not in _PERMISSION_KEYS and not name.startswith(("//", "_", "$"))]


def parse_rule(kind: RuleList, text: str, origin: Origin) -> SettingsRule:
    found = _RULE.fullmatch(text)
    if found is None or (found[1][0].islower() and not found[1].startswith("mcp__") and "*" not in found[1]):
        return SettingsRule(kind, text, origin)
    return SettingsRule(kind, text, origin, found[1], None if found[2] == "*" else found[2])


def _rule(kind: RuleList, node: Node) -> SettingsRule:
    if isinstance(node.value, str):
        return parse_rule(kind, node.value, node.origin)
    start, end = node.origin.span() or (0, 0)
    return SettingsRule(kind, " ".join(node.origin.source.text[start:end].split()), node.origin)


def _wrong_kind(node: Node, kind: type) -> Iterator[Diagnostic]:
    if type(node.value) is not kind:
        name = dotted(node.origin.path) or "the file"
        message = f"{name} must be {_KIND_NAMES[kind]}, not {kind_of(node.value).replace('a table', 'an object')}"
        yield error("wrong-type", node.origin, message, DROPS_THE_FILE)


def _wrong_kinds(root: Node, table: KeyPath, kinds: Mapping[str, type]) -> Iterator[Diagnostic]:
    for name, kind in kinds.items():
        if node := lookup(root, (*table, name)):
            yield from _wrong_kind(node, kind)


def _faults(root: Node) -> Iterator[Diagnostic]:
    yield from _wrong_kind(root, dict)
    yield from _wrong_kinds(root, (), _TOP_KEYS)
    yield from _wrong_kinds(root, ("permissions",), _PERMISSION_KEYS)
    folders = lookup(root, ("permissions", "additionalDirectories"))
    for folder in folders.value if folders and isinstance(folders.value, list) else ():
        yield from _wrong_kind(folder, str)
    for name, words in _ACCEPTED_WORDS.items():
        node = lookup(root, ("permissions", name))
        if node and isinstance(node.value, str) and node.value not in words:
            message = f"permissions.{name} is {quote(mask_secrets(node.value))}, not {listing(map(quote, words), 'or')}"
            yield error("bad-value", node.origin, message, did_you_mean(node.value, words) + DROPS_THE_FILE)


def has_settings_keys(root: Node) -> bool:
    return isinstance(root.value, dict) and any(key in _TOP_KEYS for key in root.value)


def read_settings(source: Source, read: Callable[[str, int], bytes]) -> Settings:
    """Raises `Invalid`. No line is ever quoted, as settings often hold keys."""
    root = read_json(evolve(source, private=True), read, accept_bom=True)
    if faults := list(_faults(root)):
        raise Invalid(*faults)
    lists = {kind: lookup(root, ("permissions", kind)) for kind in RULE_LISTS}
    rules = tuple(_rule(kind, node) for kind, written in lists.items() if written for node in written.value)
    mode = lookup(root, ("permissions", "defaultMode"))
    return Settings(root, rules, mode.value if mode else "default")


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
