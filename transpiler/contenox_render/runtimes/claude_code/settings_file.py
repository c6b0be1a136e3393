"""Read Claude Code's `settings.json`, and refuse what that program would silently drop whole."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple, get_args

from attrs import evolve

from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import KeyPath, Origin, Source
from contenox_render.model.text import dotted, listing, mask_secrets, quote
from contenox_render.runtimes.exports import Document
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.nodes import Node, kind_of, lookup, plain

RuleList = Literal["deny", "ask", "allow"]
Mode = Literal["default", "manual", "acceptEdits", "dontAsk", "plan", "auto", "bypassPermissions"]

Fault = tuple[KeyPath, str]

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
_EVENTS_WE_USE = ("PreToolUse", "SessionStart")
_RULE = re.compile(r"([^\s()]+)(?:\((.+)\))?", re.DOTALL)


class SettingsRule(NamedTuple):
    """One entry of an allow, ask or deny list: `Tool` or `Tool(spec)`."""

    list: RuleList
    text: str
    """As written. It may hold a credential."""
    origin: Origin
    tool: str = ""
    """Empty for a rule that Claude Code skips as malformed."""
    spec: str | None = None
    """None for a bare name, which `Tool(*)` is too."""


class Settings(NamedTuple):
    """A settings file that Claude Code would load."""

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
    """Split a rule into its tool and its spec. A malformed one gets neither."""
    found = _RULE.fullmatch(text)
    if found is None or (found[1][0].islower() and not found[1].startswith("mcp__") and "*" not in found[1]):
        return SettingsRule(kind, text, origin)
    return SettingsRule(kind, text, origin, found[1], None if found[2] == "*" else found[2])


def _rule(kind: RuleList, node: Node) -> SettingsRule:
    if isinstance(node.value, str):
        return parse_rule(kind, node.value, node.origin)
    start, end = node.origin.span() or (0, 0)
    return SettingsRule(kind, " ".join(node.origin.source.text[start:end].split()), node.origin)


def _wrong_kind(value: object, kind: type, path: KeyPath) -> Iterator[Fault]:
    if type(value) is not kind:
        found = kind_of(value).replace("a table", "an object")
        yield path, f"{dotted(path) or 'the file'} must be {_KIND_NAMES[kind]}, not {found}"


def _wrong_kinds(table: object, kinds: Mapping[str, type], path: KeyPath) -> Iterator[Fault]:
    for name, value in table.items() if isinstance(table, dict) else ():
        if name in kinds:
            yield from _wrong_kind(value, kinds[name], (*path, name))


def _permission_faults(permissions: Document) -> Iterator[Fault]:
    yield from _wrong_kinds(permissions, _PERMISSION_KEYS, ("permissions",))
    folders = permissions.get("additionalDirectories")
    for index, folder in enumerate(folders if isinstance(folders, list) else ()):
        yield from _wrong_kind(folder, str, ("permissions", "additionalDirectories", index))
    for name, words in _ACCEPTED_WORDS.items():
        if isinstance(word := permissions.get(name), str) and word not in words:
            problem = f"permissions.{name} is {quote(mask_secrets(word))}, not {listing(map(quote, words), 'or')}"
            yield ("permissions", name), problem


def _value_faults(document: object) -> Iterator[Fault]:
    yield from _wrong_kind(document, dict, ())
    yield from _wrong_kinds(document, _TOP_KEYS, ())
    if isinstance(document, dict) and isinstance(document.get("permissions"), dict):
        yield from _permission_faults(document["permissions"])


def settings_faults(document: Document) -> Iterator[Fault]:
    """Yield each key path that keeps Claude Code from loading a settings file or its hooks, with the problem."""
    yield from _value_faults(document)
    events = document["hooks"] if isinstance(document.get("hooks"), dict) else {}
    for event in filter(events.__contains__, _EVENTS_WE_USE):
        yield from _wrong_kind(events[event], list, ("hooks", event))
        for index, group in enumerate(events[event] if isinstance(events[event], list) else ()):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(hooks, list) or not all(isinstance(hook, dict) for hook in hooks):
                yield ("hooks", event, index), f'each entry of hooks.{event} needs "hooks", a list of objects'


def has_settings_keys(root: Node) -> bool:
    """Whether a JSON document looks like Claude Code's settings."""
    return isinstance(root.value, dict) and any(key in _TOP_KEYS for key in root.value)


def read_settings(source: Source, read: Callable[[str, int], bytes]) -> Settings:
    """Read a settings file's rules and mode. Raises `Invalid`, and never quotes a line: settings often hold keys."""
    root = read_json(evolve(source, private=True), read, accept_bom=True)
    if faults := list(_value_faults(plain(root))):
        raise Invalid(
            *(error("bad-value", Origin(root.origin.source, at), text, DROPS_THE_FILE) for at, text in faults)
        )
    lists = {kind: lookup(root, ("permissions", kind)) for kind in RULE_LISTS}
    rules = tuple(_rule(kind, node) for kind, written in lists.items() if written for node in written.value)
    mode = lookup(root, ("permissions", "defaultMode"))
    return Settings(root, rules, mode.value if mode else "default")
