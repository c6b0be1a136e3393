"""Faults in cookie-agent's own form, `file:line: key: reason`. None of them quotes a value."""

from itertools import takewhile

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import KeyPath, Origin


def refusal(origin: Origin, reason: str, help: str = "") -> Invalid:
    return Invalid(error("bad-value", origin, reason, help))


def _key_path(origin: Origin) -> KeyPath:
    """What is inside a list goes by the list's key."""
    return tuple(takewhile(lambda step: isinstance(step, str), origin.path))


def _line(fault: Diagnostic, origin: Origin) -> int | None:
    path = _key_path(origin)
    while path and path not in origin.source.layout.keys:
        path = path[:-1]
    position = fault.position() if fault.span else Origin(origin.source, path).position()
    return position.line if position else None


def key_and_reason(fault: Diagnostic) -> str:
    if fault.origin is None or not fault.origin.path:
        return fault.message
    reason = (fault.reason or fault.message) + (f"; {fault.help}" if fault.help else "")
    return f"{'.'.join(map(str, _key_path(fault.origin)))}: {reason}"


def fault_line(fault: Diagnostic) -> str:
    assert fault.origin, "every fault is in a file"
    line = _line(fault, fault.origin)
    return f"{fault.origin.source.path}{f':{line}' if line else ''}: {key_and_reason(fault)}"
