"""Which file the runtime loads for a policy's name."""

import os
from typing import NamedTuple

from contenox_render.files.disk import MISSING
from contenox_render.model.file_names import GENERATED_FOLDER, policy_file_name
from contenox_render.model.origin import Source
from contenox_render.read.places import STATE_FOLDER, Places
from contenox_render.runtimes.contenox.entry_points import LOOKUP_ORDER, EntryPoint


class Candidate(NamedTuple):
    source: Source
    is_generated: bool
    """The runtime writes it anew at each start, if its configuration still has that name."""


def _candidate(places: Places, name: str, in_home: bool, is_generated: bool) -> Candidate:
    steps = (STATE_FOLDER, *([GENERATED_FOLDER] if is_generated else []), policy_file_name(name))
    path = os.path.join(places.real_home if in_home else places.workspace, *steps)
    label = ("~/" if in_home else "") + "/".join(steps)
    return Candidate(Source(path, label, "home" if in_home else "workspace"), is_generated)


def candidates(places: Places, name: str, entry_point: EntryPoint) -> list[Candidate]:
    """In the order in which they are tried."""
    found = (
        _candidate(places, name, folder == "home" or not entry_point.reads_workspace, kind == "generated")
        for folder, kind in LOOKUP_ORDER
    )
    return list({each.source.path: each for each in found}.values())


def shadow_of_copy(places: Places, installed_name: str) -> Source | None:
    """A file in the workspace that comes before home's, wherever the runtime looks there at all."""
    own, home = (_candidate(places, installed_name, in_home, False).source for in_home in (False, True))
    fs = places.fs
    is_one_folder = fs.real(os.path.dirname(own.path)) == fs.real(os.path.dirname(home.path))
    return None if is_one_folder or fs.kind(own.path) == MISSING else own
