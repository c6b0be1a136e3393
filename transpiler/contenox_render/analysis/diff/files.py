"""Every file that a workspace's agents may rest on. One that changed, and that nothing compared, is `unknown`."""

import os
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from contenox_render.read.discovery import is_markdown
from contenox_render.read.places import STATE_FOLDER, Places
from contenox_render.syntax.disk import FILE, MISSING, digest
from contenox_render.syntax.json_file import MAX_JSON_BYTES
from contenox_render.syntax.nodes import MAX_DEPTH
from contenox_render.syntax.paths import is_inside

AGENT_FOLDERS = tuple(f"{tool}/agents" for tool in (STATE_FOLDER, ".claude", ".agents"))
INPUT_FOLDERS = (STATE_FOLDER, *AGENT_FOLDERS[1:])
GENERATED_FOLDER = f"{STATE_FOLDER}/.generated"

_MOST_ENTRIES = 200_000


class Content(NamedTuple):
    digest: str
    """Empty for what cannot be read."""
    leads_to: str = ""
    """Where a link leads, if it is broken or leaves what is under review."""


class Scope(NamedTuple):
    """What is under review. With no repository, everything is."""

    top: str = os.sep
    lists: Callable[[str], bool] = lambda path: True
    """Whether a file is the project's own, and not merely lying there."""
    tracks: Callable[[str], bool] = lambda path: False
    has_subfolders: bool = False
    """What applies in the folders below a workspace is compared too."""


def content_digest(read: Callable[[str, int], bytes], path: str) -> str:
    """git may check a file out with other line ends than it stores."""
    try:
        return digest(read(path, MAX_JSON_BYTES).replace(b"\r\n", b"\n")).hex()
    except OSError:
        return ""


class _Walk:
    def __init__(self, places: Places, scope: Scope) -> None:
        self.fs, self.scope = places.fs, scope
        self.found: dict[str, Content] = {}
        self.entries_left = _MOST_ENTRIES

    def outside(self, real: str) -> str:
        return "" if is_inside(real, self.scope.top) else real

    def is_worth_reading(self, name: str, path: str) -> bool:
        if is_below(name, [GENERATED_FOLDER]):
            return self.scope.tracks(path)
        if is_below(name, AGENT_FOLDERS):
            return is_markdown(os.path.basename(path)) or self.fs.kind(path) != FILE
        return name.count("/") < 2 or self.scope.lists(path)

    def file(self, name: str, path: str) -> None:
        if not self.is_worth_reading(name, path):
            return
        real = self.fs.real(path)
        is_file = self.fs.kind(path) == FILE
        self.found[name] = (
            Content(content_digest(self.fs.read, path), self.outside(real)) if is_file else Content("", real)
        )

    def folder(self, name: str, path: str, parents: tuple[str, ...] = ()) -> None:
        real = self.fs.real(path)
        is_loop = any(parent == real or is_inside(parent, real) for parent in parents)
        try:
            entries = None if is_loop or len(parents) > MAX_DEPTH else self.fs.entries(path)
        except OSError:
            entries = None
        self.entries_left -= len(entries or ())
        if entries is None or self.entries_left < 0:
            self.found[name] = Content("", real)
            return
        if self.outside(real) and not (parents and self.outside(parents[-1])):
            self.found[name] = Content("folder", real)
            if parents and not is_below(f"{name}/", AGENT_FOLDERS):
                return
        for child, is_folder in entries:
            if is_folder:
                self.folder(f"{name}/{child}", os.path.join(path, child), (*parents, real))
            else:
                self.file(f"{name}/{child}", os.path.join(path, child))


def input_files(places: Places, scope: Scope) -> dict[str, Content]:
    """By their paths from the workspace, links followed."""
    walk = _Walk(places, scope)
    for name in INPUT_FOLDERS:
        if places.fs.kind(path := os.path.join(places.workspace, *name.split("/"))) != MISSING:
            walk.folder(name, path)
    return walk.found


def is_below(name: str, folders: Collection[str]) -> bool:
    return any(name.startswith(f"{folder}/") for folder in folders)


def folders_holding(file_name: str, names: Collection[str]) -> Iterator[str]:
    return (name.removesuffix(f"/{file_name}") for name in names if name.endswith(f"/{file_name}"))
