"""Wrap parsed data in nodes, so that every value keeps its origin, and check it against the size limits."""

import math
from typing import Any

from contenox_render.files.text_file import KIB
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import KeyPath, Origin, Source, Stated
from contenox_render.model.text import clip, dotted, mask_secrets, names_a_secret, quote

Node = Stated[Any]
"""Its value is a scalar, a list of nodes or a dict of nodes."""

MAX_DEPTH = 32
MAX_ENTRIES = 4096
MAX_STRING_BYTES = 256 * KIB
MAX_LIMIT_ERRORS = 10

# Half the cost of calling a named tuple's class, which counts for a node of every value.
_new = tuple.__new__

_KINDS = {
    str: "a string",
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    list: "a list",
    dict: "a table",
    type(None): "null",
}


def kind_of(value: object) -> str:
    return _KINDS.get(type(value), "a date or time")


def describe(node: Node) -> str:
    """Describe a value for a message. One that could be a secret is described by its kind alone."""
    value, origin = node
    could_be_secret = origin.source.private or any(names_a_secret(str(step)) for step in origin.path[-1:])
    if could_be_secret or not isinstance(value, str | int | float):
        return kind_of(value)
    if isinstance(value, str):
        return quote(mask_secrets(value))
    return clip(str(value).lower())


def plain(node: Node) -> Any:
    """Return a node's data without origins."""
    if isinstance(node.value, dict):
        return {name: plain(child) for name, child in node.value.items()}
    return [plain(child) for child in node.value] if isinstance(node.value, list) else node.value


def lookup(node: Node, path: KeyPath) -> Node | None:
    """Return the node at a key path, or None."""
    for step in path:
        if not isinstance(node.value, dict) or step not in node.value:
            return None
        node = node.value[step]
    return node


def _scalar_fault(value: object) -> tuple[str, str] | None:
    if isinstance(value, str):
        if len(value.encode(errors="surrogatepass")) > MAX_STRING_BYTES:
            return "is longer than 256 KiB", ""
    elif isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            return "does not fit in 64 bits", ""
    elif isinstance(value, float):
        if not math.isfinite(value):
            return "is not a finite number", ""
    elif value is not None:
        return "is a date or time, which is not supported", "put it in quotes if it is meant as text"
    return None


def unchecked_nodes(value: object, origin: Origin) -> Node:
    """Wrap another program's data, to which our limits do not apply. What lies too deep is left out."""
    if len(origin.path) > MAX_DEPTH:
        return Stated(None, origin)
    if isinstance(value, dict):
        return Stated({name: unchecked_nodes(child, origin.child(name)) for name, child in value.items()}, origin)
    if isinstance(value, list):
        return Stated([unchecked_nodes(child, origin.child(index)) for index, child in enumerate(value)], origin)
    return Stated(value, origin)


def to_nodes(data: object, source: Source, max_entries: int = MAX_ENTRIES) -> Node:
    """Wrap data in nodes. Raises `Invalid` for anything past the limits."""
    faults: list[Diagnostic] = []

    def refuse(origin: Origin, what: str, help: str = "") -> None:
        message = f"{clip(dotted(origin.path)) or 'the file'} {what}"
        faults.append(Diagnostic("error", "limit", message, origin, help, reason=what))
        if len(faults) == MAX_LIMIT_ERRORS:
            raise Invalid(*faults)

    def wrap(value: object, path: KeyPath) -> Node:
        origin = _new(Origin, (source, path))
        if len(path) > MAX_DEPTH:
            refuse(origin, f"is nested more than {MAX_DEPTH} deep")
        elif type(value) is str and len(value) < MAX_STRING_BYTES // 4:
            pass
        elif not isinstance(value, (dict, list)):
            if fault := _scalar_fault(value):
                refuse(origin, *fault)
        elif len(value) > max_entries:
            refuse(origin, f"has {len(value)} entries; the limit is {max_entries}")
        elif isinstance(value, dict):
            value = {name: wrap(child, (*path, name)) for name, child in value.items()}
        else:
            value = [wrap(child, (*path, index)) for index, child in enumerate(value)]
        return _new(Stated, (value, origin))

    root = wrap(data, ())
    if faults:
        raise Invalid(*faults)
    return root
