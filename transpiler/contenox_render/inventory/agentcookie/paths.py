"""Where agentcookie keeps things, and which paths a manifest declares. Paths are only text here."""

import os
from collections.abc import Iterator
from contextlib import suppress

from contenox_render.engine.glob_syntax import clean
from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import is_inside
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Origin
from contenox_render.syntax.nodes import Node

STATE_FOLDER = ".agentcookie"

SecretPaths = dict[str, Origin]
"""Each resolved path, and where it is first declared."""


def bus_root(home: str) -> str:
    """Return the folder in which agentcookie keeps its own copies of secrets."""
    return os.path.join(home, STATE_FOLDER, "secrets")


def is_in_a_bus_folder(path: str, fs: FileSystem, home: str | None) -> bool:
    """Return whether a path lies below `bus_root`, where nothing may be opened."""
    if home is None:
        return False
    return is_inside(os.path.dirname(fs.real(path)), fs.real(bus_root(home)))


def resolve_source(written: str, home: str | None) -> str:
    """Expand `~` and `~/...` in a path. With no home, the `~` stays."""
    return clean(f"{home or '~'}/{written[2:]}") if written == "~" or written.startswith("~/") else written


def resolve_target(written: str, home: str | None) -> str:
    """Return where a synced file is put."""
    return resolve_source(f"~/{STATE_FOLDER}/{written}", home)


def _children(node: Node, *names: str) -> Iterator[Node]:
    """What lies at a key path, taking a table and a list of tables alike, as one bracket too few is a typo."""
    if not names:
        yield node
        return
    for table in node.value if isinstance(node.value, list) else [node]:
        if isinstance(table.value, dict) and names[0] in table.value:
            yield from _children(table.value[names[0]], *names[1:])


def declared_paths(root: Node, home: str | None) -> SecretPaths:
    """Return each secret path that is valid in itself, whatever else is wrong with the manifest."""
    from contenox_render.inventory.agentcookie.manifest import source_path, target_path

    found: SecretPaths = {}
    for names, check, resolve in (
        (("secrets", "file", "path"), source_path, resolve_source),
        (("files", "source"), source_path, resolve_source),
        (("files", "target"), target_path, resolve_target),
    ):
        for node in _children(root, *names):
            with suppress(Invalid):
                if written := check(node):
                    found.setdefault(resolve(written, home), node.origin)
    return found
