"""Where cookie-agent's two files are."""

import os

from attrs import evolve

from contenox_render.inventory.machine import Machine
from contenox_render.inventory.private_file import private_source
from contenox_render.model.origin import Layer, Source
from contenox_render.syntax.disk import FOLDER, MISSING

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
    """Something else is in its folder's place."""
    return machine.fs.kind(os.path.dirname(source.path)) not in (FOLDER, MISSING)


def config_files(machine: Machine) -> list[Source]:
    """Those that are there, or whose absence is a fault."""
    return [each for each in _sources(machine) if has_no_folder(each, machine) or machine.fs.kind(each.path) != MISSING]
