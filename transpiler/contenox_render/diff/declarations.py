"""Compare the parts of a declaration that are in neither its policy nor its chain: servers, and other fields."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from contenox_render.diff.change import Change, Direction, differing_keys, edited
from contenox_render.model.declaration import Declaration
from contenox_render.model.origin import KeyPath
from contenox_render.model.text import listing, mask_secrets

Fields = dict[KeyPath, Any]

SERVER_TABLES = ("mcpServers", "remoteTools")
# These make the policy and the chain, and are compared there.
COMPILED = (
    "name", "tools", "disallowedTools", "permissionMode", "posture", "maxTurns", "mainAgent", "subagent", "default",
)  # fmt: skip
_LABELS = ("color", "author", "version", "license", "category", "tags", "emoji", "icon")
HARMLESS = ("description", "model", "effort", "skills", *_LABELS)

_WHAT_RUNS = ("command", "args", "env", "url", "endpointUrl", "headers", "authEnvKey", "transport", "type")


def _in_effect(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a server's keys without the empty ones, or a transport that only restates the default."""
    usual = "stdio" if entry.get("command") else "http"
    keys = {"transport", "type"} & entry.keys()
    restated = keys if all(entry[key] == usual for key in keys) else set()
    return {key: value for key, value in entry.items() if key not in restated and value not in ([], {})}


def loose_fields(declaration: Declaration | None) -> Fields:
    """Return each server, and each field that is not compiled."""
    found: Fields = {}
    for key, value in declaration.frontmatter.items() if declaration else ():
        is_carried = declaration and key in declaration.carried
        if is_carried and key in SERVER_TABLES:
            found |= {(key, name): _in_effect(e) for name, e in value.items()} if isinstance(value, dict) else {}
        elif not (is_carried and key in COMPILED):
            found[key,] = value
    return found


def _what_it_starts(entry: Mapping[str, Any]) -> str:
    """Name a server's program or host. Its arguments, path and environment may hold secrets, so they are not shown."""
    try:
        program = shlex.split(str(entry.get("command") or ""))[:1]
        host = urlsplit(str(entry.get("url") or entry.get("endpointUrl") or "")).hostname
    except ValueError:
        return ""
    if program:
        shown = "a program" if "=" in program[0] else mask_secrets(program[0])
        return f"the next run starts {shown} without asking"
    return f"it is at {mask_secrets(host)}" if host else ""


def server_change(setting: str, old: Mapping[str, Any] | None, new: Mapping[str, Any] | None) -> Change:
    """Judge a server that was added, changed or removed."""
    if old is None or new is None:
        direction: Direction = "wider" if new else "narrower"
        return edited(direction, setting, old is not None, new is not None, _what_it_starts(new or {}))
    keys = differing_keys(old, new)
    direction = "wider" if set(keys) & set(_WHAT_RUNS) else "same" if keys == ["description"] else "unknown"
    said = (f"its {listing(keys, most=4)} changed", _what_it_starts(new) if direction == "wider" else "")
    return edited(direction, setting, True, True, "; ".join(filter(None, said)))


def _field(key: str, was: bool, now: bool) -> Change:
    from contenox_render.read.declaration import is_meant_as_tools

    if key in HARMLESS or (is_meant_as_tools(key) and not now):
        return edited("same", key, was, now)
    return edited("unknown", key, was, now, "contenox ignores this field, but another tool may obey it")


def _declaration(old: Declaration | None, new: Declaration | None) -> Iterator[Change]:
    was, now = loose_fields(old), loose_fields(new)
    for path in differing_keys(was, now):
        if len(path) > 1:
            change = server_change(".".join(map(str, path)), was.get(path), now.get(path))
        else:
            change = _field(str(path[0]), path in was, path in now)
        if change.direction != "same" or (old and new):
            yield change._replace(
                old_origin=old.origin.child(*path) if old and path in was else None,
                new_origin=new.origin.child(*path) if new and path in now else None,
            )
    if old and new and old.body != new.body:
        yield edited("same", "prompt", True, True)._replace(old_origin=old.origin, new_origin=new.origin)


def compare_declarations(old: Mapping[str, Declaration], new: Mapping[str, Declaration]) -> Iterator[Change]:
    """Yield the changes in one agent's declarations, which are paired by their place in its tree."""
    for place in {**old, **new}:
        yield from _declaration(old.get(place), new.get(place))
