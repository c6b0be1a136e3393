"""Locate cookie-agent's two files, and report faults in them in its own form, which quotes no value."""

import os
from itertools import takewhile

from attrs import evolve

from contenox_render.files.disk import FOLDER, MISSING
from contenox_render.inventory.machine import Machine, private_source
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import KeyPath, Layer, Origin, Source


def refusal(origin: Origin, reason: str, help: str = "") -> Invalid:
    """Return the exception for a bad value, without quoting it."""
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
    """Format a fault as `key: reason`."""
    if fault.origin is None or not fault.origin.path:
        return fault.message
    reason = (fault.reason or fault.message) + (f"; {fault.help}" if fault.help else "")
    return f"{'.'.join(map(str, _key_path(fault.origin)))}: {reason}"


def fault_line(fault: Diagnostic) -> str:
    """Format a fault as `file:line: key: reason`, as cookie-agent does."""
    assert fault.origin, "every fault is in a file"
    line = _line(fault, fault.origin)
    return f"{fault.origin.source.path}{f':{line}' if line else ''}: {key_and_reason(fault)}"


CONFIG_FOLDER = ".cookie-agent"
CONFIG_NAME = "config.toml"


def _sources(machine: Machine) -> list[Source]:
    """Weakest first. At home, the one file is the workspace's."""
    fs, _, start, home = machine
    roots: list[tuple[str, Layer]] = [(start, "workspace")]
    if home is not None and fs.real(home) != fs.real(start):
        roots.insert(0, (home, "home"))
    paths = ((os.path.join(root, CONFIG_FOLDER, CONFIG_NAME), layer) for root, layer in roots)
    return [evolve(private_source(path, home, start), layer=layer) for path, layer in paths]


def has_no_folder(source: Source, machine: Machine) -> bool:
    """Return whether something other than a folder stands where the file's folder should be."""
    return machine.fs.kind(os.path.dirname(source.path)) not in (FOLDER, MISSING)


def config_files(machine: Machine) -> list[Source]:
    """Return the configuration files that exist, or that cannot exist because their folder is a file."""
    return [each for each in _sources(machine) if has_no_folder(each, machine) or machine.fs.kind(each.path) != MISSING]
