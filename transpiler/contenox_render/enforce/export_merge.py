"""Put an export into a user's settings, and take exactly that out again.

A hook of ours is known by its command. For anything else the file keeps a record, so that an equal entry of the
user's stays, and a value of theirs that we replaced comes back.
"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from contenox_render.files.disk import digest
from contenox_render.runtimes.exports import PROGRAM, Document, commands_in

# The records are keys of the settings file. Runtimes ignore a key that they do not know.
DENIES_RECORD = "contenoxRenderDenies"
SETTINGS_RECORD = "contenoxRenderSettings"
REPLACED_RECORD = "contenoxRenderReplaced"
RECORDS = (DENIES_RECORD, SETTINGS_RECORD, REPLACED_RECORD)

_Path = tuple[str, ...]
_ABSENT: Any = object()
_DENIES = ("permissions", "deny")
_HOOK_SECONDS = 30
"""The hook answers within this time. If the runtime gives up sooner, the call goes ahead unjudged."""


def _mark(value: object) -> str:
    return digest(str(value).encode(errors="backslashreplace")).hex()[:8]


def _record_entry(path: _Path, value: object) -> tuple[str, str]:
    if path == _DENIES:
        return DENIES_RECORD, _mark(value)
    return SETTINGS_RECORD, _mark(json.dumps([path, value], sort_keys=True))


def _is_hook_list(path: _Path, value: object) -> bool:
    return len(path) == 2 and path[0] == "hooks" and isinstance(value, list)


def _is_our_hook(hook: object) -> bool:
    return next(commands_in(hook), "").startswith((f"{PROGRAM} hook ", f"{PROGRAM} sandbox "))


def _is_group(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("hooks"), list)


def _harmless_keys(hook: Document) -> Document:
    """Return what a user may add to our hook. Other keys, such as `async` and `if`, keep it from judging calls."""
    has_time = isinstance(hook.get("timeout"), int | float) and hook["timeout"] > _HOOK_SECONDS
    return {key: hook[key] for key in hook if key == "statusMessage" or (key == "timeout" and has_time)}


def _with_hooks(present: list[Any], fresh: list[Document]) -> list[Any]:
    """Return one event's hooks with the fresh ones in place of ours. A hook stands in a group, or by itself."""
    pending = list(fresh)

    def replaced(entry: Any) -> Iterator[Any]:
        if not _is_group(entry):
            if not _is_our_hook(entry):
                yield entry
            elif pending:
                successor = pending.pop(0)
                yield (successor["hooks"][0] if _is_group(successor) else successor) | _harmless_keys(entry)
        elif entry.get("matcher", "") not in ("*", "") or not entry["hooks"]:
            yield entry
        elif hooks := [each for hook in entry["hooks"] for each in replaced(hook)]:
            yield entry | {"hooks": hooks}

    return [*(each for entry in present for each in replaced(entry)), *pending]


class _Removal:
    def __init__(self, document: Document) -> None:
        self._marks = Counter((key, each) for key in RECORDS[:2] for each in str(document.get(key, "")).split())
        replaced = document.get(REPLACED_RECORD)
        self._replaced = replaced if isinstance(replaced, dict) else {}

    def _is_ours(self, path: _Path, value: object) -> bool:
        entry = _record_entry(path, value)
        self._marks[entry] -= 1  # A second entry of the same words is the user's.
        return self._marks[entry] >= 0

    def users_part(self, value: Any, path: _Path = ()) -> Any:
        left: Any
        if isinstance(value, dict):
            parts = ((key, self.users_part(value[key], (*path, key))) for key in value if path or key not in RECORDS)
            left = {key: part for key, part in parts if part is not _ABSENT}
        elif _is_hook_list(path, value):
            left = _with_hooks(value, [])
        elif isinstance(value, list):
            left = [each for each in value if not self._is_ours(path, each)]
        else:
            left = None if self._is_ours(path, value) else value
        return left if left or left == value else self._replaced.get(".".join(path), _ABSENT)


class _Addition:
    def __init__(self) -> None:
        self.marks: list[tuple[str, str]] = []
        self.replaced: Document = {}

    def _list(self, users: list[Any], fresh: list[Any], present: list[Any], path: _Path) -> list[Any]:
        if _is_hook_list(path, fresh):
            return _with_hooks(present, fresh)
        known = set(map(repr, users))
        added = [each for each in fresh if repr(each) not in known]
        self.marks += [_record_entry(path, each) for each in added]
        # What stays keeps its place, so that an export that is up to date changes nothing.
        place = {repr(each): index for index, each in enumerate(present)}
        ordered = sorted([*users, *added], key=lambda each: place.get(repr(each), len(present)))
        return present if Counter(map(repr, present)) == Counter(map(repr, ordered)) else ordered

    def joined(self, users: Any, fresh: Any, present: Any, path: _Path = ()) -> Any:
        is_container = isinstance(fresh, dict | list)
        if type(users) is type(fresh) and users == fresh and not is_container:
            return users
        if not (is_container and type(users) is type(fresh) and users):
            self.replaced |= {} if users is _ABSENT else {".".join(path): users}
            users = type(fresh)()
        if not is_container:
            self.marks.append(_record_entry(path, fresh))
            return fresh
        present = present if type(present) is type(fresh) else type(fresh)()
        if isinstance(fresh, list):
            return self._list(users, fresh, present, path)
        wanted = (key for key, value in fresh.items() if any(entries(value, (*path, key))))
        ours = {key: self.joined(users.get(key, _ABSENT), fresh[key], present.get(key), (*path, key)) for key in wanted}
        return {**users, **ours}


def without_export(present: Document | None, header: Document) -> Document | None:
    """Return the settings as they would be had we never exported. None stands for no file."""
    left = _ABSENT if present is None else _Removal(present).users_part(present)
    return None if left is _ABSENT or (header and left == header != present) else left


def with_export(present: Document | None, fresh: Document, header: Document) -> Document:
    """Return the settings with this export in place of any earlier one."""
    users, addition = without_export(present, header), _Addition()
    body = {key: value for key, value in fresh.items() if key not in header}
    document: Document = header | addition.joined(_ABSENT if users is None else users, body, present) | header
    for key in RECORDS[:2]:
        if marks := sorted(each for record, each in addition.marks if record == key):
            document[key] = " ".join(marks)
    document |= {REPLACED_RECORD: addition.replaced} if addition.replaced else {}
    return {key: document[key] for key in (*(present or ()), *document) if key in document}


def entries(value: Any, path: _Path = ()) -> Iterator[str]:
    """Yield each setting as a line of text. Show only those that an export changed: the others may hold keys."""
    if _is_hook_list(path, value):
        yield from (f"hook: {command}" for command in commands_in(value))
    elif isinstance(value, dict):
        yield from (line for key in value if key not in RECORDS for line in entries(value[key], (*path, key)))
    elif isinstance(value, list):
        yield from (str(each) if path == _DENIES else f"{'.'.join(path)}: {json.dumps(each)}" for each in value)
    elif path:
        yield f"{'.'.join(path)}: {json.dumps(value)}"
