"""Finding cookie-agent's two files, and taking them through both rounds of checks."""

import os
from typing import NamedTuple

from attrs import evolve

from contenox_render.inventory.cookie_agent.credentials import first_literal_secret
from contenox_render.inventory.cookie_agent.file_checks import check_file
from contenox_render.inventory.cookie_agent.merge import Merged, merge
from contenox_render.inventory.cookie_agent.merged_checks import check_merged
from contenox_render.inventory.cookie_agent.tables import ConfigFile
from contenox_render.inventory.machine import Machine
from contenox_render.inventory.private_file import parse_toml, private_source
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, in_reading_order
from contenox_render.model.origin import Layer, Origin, Source
from contenox_render.syntax.disk import FOLDER, MISSING

CONFIG_FOLDER = ".cookie-agent"
CONFIG_NAME = "config.toml"


class Loaded(NamedTuple):
    result: Merged | Diagnostic
    """The configuration, or its first fault."""
    credentials: list[Origin]
    """For each file that holds a literal secret, where its first one is. A file we cannot parse may hold one."""


class _File(NamedTuple):
    result: ConfigFile | Diagnostic
    credential: Origin | None


def _sources(machine: Machine) -> list[Source]:
    """Weakest first. At home, the one file is the workspace's."""
    fs, _, start, home = machine
    roots: list[tuple[str, Layer]] = [(start, "workspace")]
    if home is not None and fs.real(home) != fs.real(start):
        roots.insert(0, (home, "home"))
    paths = ((os.path.join(root, CONFIG_FOLDER, CONFIG_NAME), layer) for root, layer in roots)
    return [evolve(private_source(path, home, start), layer=layer) for path, layer in paths]


def _first_fault(invalid: Invalid) -> Diagnostic:
    """A key is often missing because it is misspelt, and the misspelling is the better thing to show."""
    return min(in_reading_order(invalid.diagnostics), key=lambda fault: fault.code == "missing-key")


def _read(source: Source, machine: Machine) -> _File | None:
    if machine.fs.kind(os.path.dirname(source.path)) not in (FOLDER, MISSING):
        message = f"cannot read this file: {CONFIG_FOLDER} is not a folder"
        return _File(error("unreadable", Origin(source), message), None)
    if machine.fs.kind(source.path) == MISSING:
        return None
    try:
        parsed = parse_toml(source, machine.fs.read)
    except Invalid as invalid:
        return _File(_first_fault(invalid), Origin(source))
    result: ConfigFile | Diagnostic
    try:
        result = check_file(parsed, machine.environment)
    except Invalid as invalid:
        result = _first_fault(invalid)
    secret = first_literal_secret(parsed.data, is_valid=isinstance(result, ConfigFile))
    return _File(result, Origin(parsed.source, secret) if secret else None)


def _combine(results: list[ConfigFile | Diagnostic]) -> Merged | Diagnostic:
    files = []
    for result in results:
        if isinstance(result, Diagnostic):
            return result
        files.append(result)
    merged = merge(files)
    try:
        check_merged(merged)
    except Invalid as invalid:
        return _first_fault(invalid)
    return merged


def load_config(machine: Machine) -> Loaded:
    files = [file for source in _sources(machine) if (file := _read(source, machine))]
    return Loaded(_combine([file.result for file in files]), [file.credential for file in files if file.credential])
