"""Compare the sandboxes of two versions of a policy: whether there is one, and what its lists let commands reach."""

import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from contenox_render.diff.change import Change, ListEdit, edited, looser_if
from contenox_render.model.origin import Origin
from contenox_render.model.sandbox import Sandbox


def _host_covers(outer: str, inner: str) -> bool:
    """`*.a.test` covers the subdomains of `a.test`, and a name with no port covers every port."""
    (outer_name, _, outer_port), (inner_name, _, inner_port) = outer.partition(":"), inner.partition(":")
    is_named = outer_name == inner_name or (outer_name.startswith("*.") and inner_name.endswith(outer_name[1:]))
    return is_named and outer_port in ("", inner_port)


class _List(NamedTuple):
    spelling: Callable[[str], str]
    covers: Callable[[str, str], bool]
    meaning: str


# A folder inside a listed one still counts: it may be a link to elsewhere, or a login that is otherwise hidden.
_LISTS = {
    "hosts": _List(str.lower, _host_covers, "reach this host"),
    "readable": _List(posixpath.normpath, str.__eq__, "read this path"),
    "writable": _List(posixpath.normpath, str.__eq__, "change this path"),
    "env": _List(str, str.__eq__, "read this variable"),
}


def _entries(sandbox: Sandbox, key: str) -> dict[str, Origin]:
    return {_LISTS[key].spelling(each.value): each.origin for each in getattr(sandbox, key)}


def sandbox_facts(sandbox: Sandbox) -> object:
    """Return what a digest holds of a sandbox: its lists, without their order or spelling."""
    return {key: sorted(_entries(sandbox, key)) for key in _LISTS}


def _list_changes(key: str, old: Sandbox, new: Sandbox) -> Iterator[Change]:
    was, now, (_, covers, meaning) = _entries(old, key), _entries(new, key), _LISTS[key]
    for added, own, other in ((True, now, was), (False, was, now)):
        for text, origin in own.items():
            if text not in other and not any(covers(each, text) for each in other):
                origins = (old.origin, origin) if added else (origin, new.origin.child(key))
                change = ListEdit(text, added, f"sandbox.{key}").change(looser_if(added), *origins)
                yield change._replace(reason=f"commands can {'now' if added else 'no longer'} {meaning}")


def compare_sandboxes(old: Sandbox | None, new: Sandbox | None) -> Iterator[Change]:
    """Yield a change for a sandbox that came or went, or for each entry that lets commands reach more or less."""
    if old and new:
        for key in _LISTS:
            yield from _list_changes(key, old, new)
    elif old:
        change = edited("wider", "sandbox", True, False, "commands now run with all of the user's files and network")
        yield change._replace(old_origin=old.origin)
    elif new:
        yield edited("narrower", "sandbox", False, True, "commands now run confined")._replace(new_origin=new.origin)
