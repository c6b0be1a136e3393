"""Compare two versions of a runtime's settings file, value by value.

Only added denies and asks, removed allows and keys that are known to be harmless pass. Any other change is `wider`
or `unknown`.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from contenox_render.diff.change import NOT_COMPARED, Change, ListEdit, edited, looser_if
from contenox_render.diff.declarations import server_change
from contenox_render.model.origin import KeyPath, Origin
from contenox_render.model.text import mask_secrets
from contenox_render.runtimes.exports import HookCommand, commands_in, parse_hook_command
from contenox_render.runtimes.settings_keys import SettingsKeys
from contenox_render.syntax.nodes import MAX_DEPTH

_HOOKS, _SERVERS = "hooks", "mcpServers"
# People write comments as keys, and an export notes under its own keys what it added. No runtime reads either.
_NOTES = ("//", "_comment", "contenoxRender")


class Value(NamedTuple):
    """The value of a key, or one entry of its list."""

    keys: tuple[str, ...]
    as_json: str
    is_entry: bool = False

    @property
    def name(self) -> str:
        # A dot inside one key must not pass for a known path of several.
        return ".".join(json.dumps(key) if "." in key else key for key in self.keys)

    @property
    def data(self) -> Any:
        return json.loads(self.as_json)

    @property
    def is_hook(self) -> bool:
        return self.is_entry and len(self.keys) == 2 and self.keys[0] == _HOOKS

    @property
    def our_hook(self) -> HookCommand | None:
        commands = commands_in(self.data) if self.is_hook else ()
        return next(filter(None, map(parse_hook_command, commands)), None)


Values = list[tuple[Value, KeyPath]]
"""In the order of the file, each with its place there."""


def _value(path: KeyPath, data: object, is_entry: bool = False) -> Value:
    return Value(tuple(map(str, path)), json.dumps(data, sort_keys=True), is_entry)


def _hooks(path: KeyPath, number: int, entry: object) -> Iterator[tuple[Value, KeyPath]]:
    """Yield each hook with the tools that it is for. Stored acceptances hold digests of exactly this form."""
    match entry:
        case {"hooks": [_, *_] as hooks, **group} if group.keys() <= {"matcher"}:
            tools = "*" if group.get("matcher", "") == "" else group["matcher"]
            for at, hook in enumerate(hooks):
                is_labelled = isinstance(hook, dict) and isinstance(hook.get("statusMessage", ""), str)
                data = [tools, hook | {"statusMessage": None} if is_labelled else hook]
                yield _value(path, data, is_entry=True), (*path, number, _HOOKS, at)
        case _:
            yield _value(path, entry, is_entry=True), (*path, number)


def _flattened(data: object, path: KeyPath) -> Iterator[tuple[Value, KeyPath]]:
    is_whole = len(path) > MAX_DEPTH or (len(path) == 2 and path[0] == _SERVERS)
    if isinstance(data, dict) and (data or not path) and not is_whole:
        for key, child in data.items():
            yield from _flattened(child, (*path, key)) if path or not key.startswith(_NOTES) else ()
    elif isinstance(data, list) and data and not is_whole:
        for number, entry in enumerate(data):
            if len(path) == 2 and path[0] == _HOOKS:
                yield from _hooks(path, number, entry)
            else:
                yield _value(path, entry, is_entry=True), (*path, number)
    else:
        yield _value(path, data), path


def values_of(document: Mapping[str, Any], keys: SettingsKeys) -> Values:
    """Flatten a settings file. A known list or table that is empty says nothing, and is left out."""
    lists = (*keys.restricting_lists, *keys.granting_lists, "hooks.PreToolUse", "hooks.preToolUse")
    tables = {name.rpartition(".")[0] for name in (*lists, *keys.harmless)} | {"env", "sandbox", _SERVERS}
    empty = {"[]": lists, "{}": tables}
    found = _flattened(document, ())
    return [(value, path) for value, path in found if value.is_entry or value.name not in empty.get(value.as_json, ())]


def _hook_change(value: Value, added: bool) -> Change:
    """Show only a hook's program, as its arguments may hold a secret."""
    program = next((word for command in commands_in(value.data) for word in command.split()[:1]), "=")
    edit = ListEdit("a hook" if "=" in program else mask_secrets(program), added, value.name)
    reason = "a hook can run anything, and can allow calls" if added else "this hook may have stopped some calls"
    return edit.change("unknown")._replace(reason=reason)


def entry_change(value: Value, added: bool, keys: SettingsKeys) -> Change:
    """Judge an entry that one of the file's lists gained or lost."""
    if value.is_hook:
        return _hook_change(value, added)
    grants, text = value.name in keys.granting_lists, value.data
    if not (isinstance(text, str) and (grants or value.name in keys.restricting_lists)):
        return edited("unknown", value.name, True, True, NOT_COMPARED)
    edit = ListEdit(mask_secrets(text), added, value.name)
    if keys.exception_mark and keys.exception_mark in text:
        return edit.change(looser_if(added != grants))._replace(reason="an entry with ! undoes earlier ones")
    if added != grants:
        return edit.change("narrower")
    return edit.change("wider")._replace(reason="this is now let through" if grants else "this is no longer stopped")


def _is_valid(value: Value | None, kind: type) -> bool:
    data = value.data if value else None
    return value is None or (0 < data < 2**31 if type(data) is int and kind is int else type(data) is kind)


def _key_change(old: Value | None, new: Value | None, keys: SettingsKeys) -> Change:
    """Judge a key that was set, changed or removed. Only values that cannot be secrets are shown."""
    either = new or old
    assert either
    name, was, now = either.name, old.data if old else None, new.data if new else None
    are_tables = all(isinstance(each.data, dict) and each.data for each in (old, new) if each)
    if either.keys[0] == _SERVERS and either.keys[1:] and are_tables:
        return server_change(name, was, now)
    if name in keys.harmless and _is_valid(old, keys.harmless[name]) and _is_valid(new, keys.harmless[name]):
        return edited("same", name, bool(old), bool(new))
    if name in keys.restricting_values:
        strict = json.dumps(keys.restricting_values[name])
        if old and old.as_json == strict:
            return Change(
                "wider", was, now if isinstance(now, bool) else None, setting=name, reason="a safeguard is gone"
            )
        if new and new.as_json == strict and not was:
            return Change("narrower", was, now, setting=name)
    if now in keys.granting_values.get(name, ()):
        return Change(
            "wider", was if isinstance(was, str | bool) else None, now, setting=name, reason="this turns checks off"
        )
    return edited("unknown", name, bool(old), bool(new), NOT_COMPARED)


def _reordered(old: Values, new: Values, keys: SettingsKeys) -> Iterator[Value]:
    """Yield an entry of each list whose remaining entries changed places, where that can matter."""
    shared = {value for value, _ in old} & {value for value, _ in new}
    was: dict[str, list[Value]] = {}
    now: dict[str, list[Value]] = {}
    for lists, values in ((was, old), (now, new)):
        for value in (value for value, _ in values if value in shared):
            lists.setdefault(value.name, []).append(value)
    for name, entries in now.items():
        has_exception = keys.exception_mark and any(keys.exception_mark in each.as_json for each in entries)
        is_set = name in (*keys.restricting_lists, *keys.granting_lists) and not has_exception
        if entries != was[name] and not is_set:
            yield entries[0]


class Finding(NamedTuple):
    change: Change
    old: Value | None
    new: Value | None


def compare_values(
    old: Values, new: Values, keys: SettingsKeys, origins: tuple[Origin, Origin], explained: Collection[Value] = ()
) -> Iterator[Finding]:
    """Yield a change for each value that differs, but for those that the caller has `explained`."""
    was, now = dict(old), dict(new)
    gone = [value for value in was if value not in now and value not in explained]
    fresh = [value for value in now if value not in was and value not in explained]

    def placed(change: Change, before: Value | None, after: Value | None) -> Finding:
        old_origin, new_origin = before and origins[0].child(*was[before]), after and origins[1].child(*now[after])
        # The list as a whole is the cause, so that its entries are shown together.
        cause = origins[1].child(*entry.keys) if (entry := before or after) and entry.is_entry else None
        return Finding(change._replace(old_origin=old_origin, new_origin=new_origin, cause=cause), before, after)

    yield from (placed(entry_change(value, False, keys), value, None) for value in gone if value.is_entry)
    yield from (placed(entry_change(value, True, keys), None, value) for value in fresh if value.is_entry)
    old_keys, new_keys = ({value.keys: value for value in side if not value.is_entry} for side in (gone, fresh))
    for key in {**old_keys, **new_keys}:
        yield placed(_key_change(old_keys.get(key), new_keys.get(key), keys), old_keys.get(key), new_keys.get(key))
    for value in _reordered(old, new, keys):
        order = _value(value.keys, [each.as_json for each, _ in new if each.keys == value.keys])
        change = edited("unknown", value.name, True, True, "its entries are in another order, which can matter")
        yield placed(change, value, value)._replace(new=order)
