"""Finding the hand-written policies that the runtime prefers to generated ones."""

import os

from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Source
from contenox_render.read.config import source_in
from contenox_render.read.places import STATE_FOLDER, Places
from contenox_render.syntax.disk import FOLDER, Disk
from contenox_render.targets.contenox.file_names import policy_name


def find_hand_written(places: Places) -> dict[str, Source]:
    """By policy name. The workspace's file hides the home directory's."""
    found: dict[str, Source] = {}
    for root in places.roots:
        folder = os.path.join(root, STATE_FOLDER)
        if places.disk.kind(folder) != FOLDER:
            continue
        for file_name, is_folder in places.disk.entries(folder, "hitl-policy-"):
            if not is_folder and (name := policy_name(file_name)):
                found.setdefault(name, source_in(places, root, os.path.join(folder, file_name)))
    return found


def with_comments(source: Source, disk: Disk) -> Source:
    """The file with its text, so that a `//` key in it can silence a warning. A broken one silences nothing."""
    from contenox_render.syntax.json_file import read_json

    try:
        return read_json(source, disk.read).origin.source
    except Invalid:
        return source
