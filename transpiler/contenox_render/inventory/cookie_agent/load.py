"""Load cookie-agent's configuration: check each of its two files, merge them, and check the result."""

from typing import NamedTuple

from contenox_render.inventory.cookie_agent.file_checks import check_file
from contenox_render.inventory.cookie_agent.files import CONFIG_FOLDER, config_files, has_no_folder
from contenox_render.inventory.cookie_agent.interpolation import first_literal_secret
from contenox_render.inventory.cookie_agent.merge import Merged, check_merged, merge
from contenox_render.inventory.cookie_agent.tables import ConfigFile
from contenox_render.inventory.machine import Machine, parse_toml
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, in_reading_order
from contenox_render.model.origin import Origin, Source


class Loaded(NamedTuple):
    """The merged configuration or its first fault, and where literal secrets are written."""

    result: Merged | Diagnostic
    """The configuration, or its first fault."""
    credentials: list[Origin]
    """For each file that holds a literal secret, where its first one is. A file we cannot parse may hold one."""


class _File(NamedTuple):
    result: ConfigFile | Diagnostic
    credential: Origin | None


def _first_fault(invalid: Invalid) -> Diagnostic:
    """A key is often missing because it is misspelt, and the misspelling is the better thing to show."""
    return min(in_reading_order(invalid.diagnostics), key=lambda fault: fault.code == "missing-key")


def _read(source: Source, machine: Machine) -> _File:
    if has_no_folder(source, machine):
        message = f"cannot read this file: {CONFIG_FOLDER} is not a folder"
        return _File(error("unreadable", Origin(source), message), None)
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
    """Read, check and merge cookie-agent's files."""
    files = [_read(source, machine) for source in config_files(machine)]
    return Loaded(_combine([file.result for file in files]), [file.credential for file in files if file.credential])
