"""Values that only a contenox after 1.0.0 accepts. They stay errors, but are not passed off as typos."""

from collections.abc import Sequence

from attrs import evolve

from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import Origin
from contenox_render.syntax.nodes import Node, lookup

_LATER_CHAIN_KEYS = ("shift", "retry_policy")


def _later_value(origin: Origin, files: Sequence[Node]) -> str | None:
    path = origin.path[2:] if origin.path[:1] == ("agents",) else origin.path
    if path[:-1] != ("chain",):
        return None
    key = path[-1]
    if key in _LATER_CHAIN_KEYS:
        return f"chain.{key}"
    written = (lookup(file, origin.path) for file in files if file.origin.source is origin.source)
    is_zero = any(node and type(node.value) is int and node.value == 0 for node in written)
    return "token_limit = 0" if key == "token_limit" and is_zero else None


def with_later_release_named(fault: Diagnostic, files: Sequence[Node]) -> Diagnostic:
    value = _later_value(fault.origin, files) if fault.origin else None
    if value is None:
        return fault
    message = f"{fault.message}: {value} belongs to a later contenox than 1.0.0, the release that is predicted here"
    return evolve(fault, message=message, help="remove it" if fault.at_key else fault.help, fixes=())
