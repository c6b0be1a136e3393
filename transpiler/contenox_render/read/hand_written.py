"""Find the hand-written policies and chains, which contenox prefers to generated ones."""

import os
from collections.abc import Callable

from contenox_render.files.disk import FOLDER
from contenox_render.files.file_system import FileSystem
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.file_names import chain_name, policy_name
from contenox_render.model.origin import Source
from contenox_render.read.config import source_in
from contenox_render.read.places import STATE_FOLDER, Places


def _find(places: Places, prefix: str, name_in: Callable[[str], str | None]) -> dict[str, Source]:
    """Return the files with this prefix by name. The workspace's file hides home's."""
    found: dict[str, Source] = {}
    for root in places.roots:
        folder = os.path.join(root, STATE_FOLDER)
        if places.fs.kind(folder) != FOLDER:
            continue
        for file_name, is_folder in places.fs.entries(folder, prefix):
            if not is_folder and (name := name_in(file_name)):
                found.setdefault(name, source_in(places, root, os.path.join(folder, file_name)))
    return found


def _is_our_copy(places: Places, name: str, source: Source) -> bool:
    from contenox_render.read.installed import is_installed_copy

    is_in_home = source.layer == "home" or places.workspace == places.real_home
    return is_in_home and is_installed_copy(places, name)


def find_hand_written(places: Places) -> dict[str, Source]:
    """Return the hand-written policies by name, leaving out the copies that we installed in home."""
    found = _find(places, "hitl-policy-", policy_name)
    return {name: source for name, source in found.items() if not _is_our_copy(places, name, source)}


def find_hand_written_chains(places: Places) -> dict[str, Source]:
    return _find(places, "chain-agent-", chain_name)


def with_comments(source: Source, fs: FileSystem) -> Source:
    """Load a JSON file's text, so that a `//` key in it can silence a warning. A broken one silences nothing."""
    from contenox_render.syntax.json_file import read_json

    try:
        return read_json(source, fs.read).origin.source
    except Invalid:
        return source
