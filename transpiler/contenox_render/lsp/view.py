"""What the client has open at one moment, and how it spells each file."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from attrs import evolve
from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from contenox_render.lsp.positions import Ruler
from contenox_render.model.origin import Source, Span
from contenox_render.project import Project
from contenox_render.read.file_roles import Role
from contenox_render.syntax.disk import Disk, read_file
from contenox_render.syntax.paths import is_inside
from contenox_render.syntax.text_file import BOM


class Buffer(NamedTuple):
    uri: str
    path: str
    """Without links."""
    role: Role | None
    """None for a file that is not ours to check. It may still be read, as a hand-written policy is."""
    text: str
    version: int
    came_with_bom: bool

    def as_saved(self) -> bytes:
        """Most editors keep a file's byte order mark out of the text, and put it back when they save."""
        data, mark = self.text.encode(errors="surrogatepass"), BOM.encode()
        with suppress(OSError):
            if not (self.came_with_bom or data.startswith(mark)) and read_file(self.path, len(mark)).startswith(mark):
                return mark + data
        return data


class View(NamedTuple):
    """It never changes, so that work on it can go on while the user types."""

    template: Project
    codec: PositionCodec
    buffers: Mapping[str, Buffer]
    """By URI, the last one to change last."""
    roots: Mapping[str, str]
    """The folder of each workspace that has been opened, and the client's spelling of it."""

    def project(self, root: str, disk: Disk, progress: Callable[[str], None] = lambda status: None) -> Project:
        unsaved = {each.path: each.as_saved() for each in self.buffers.values()}
        project = evolve(self.template, start=root, working_folder=root, fs=disk, tolerant=True, progress=progress)
        return project.with_files(unsaved)

    def buffers_of(self, path: str) -> list[Buffer]:
        real = os.path.realpath(path)
        return [each for each in reversed(list(self.buffers.values())) if each.path == real]

    def uris(self, path: str) -> list[str]:
        """Those that the file is open under, or else the one that the client would open it by."""
        if buffers := self.buffers_of(path):
            return [each.uri for each in buffers]
        if root := max((each for each in self.roots if is_inside(path, each)), key=len, default=None):
            path = os.path.join(self.roots[root], os.path.relpath(path, root))
        return [from_fs_path(path.encode(errors="replace").decode()) or path]

    def ruler(self, uri: str, source: Source) -> Ruler:
        return Ruler(source, self.codec, uri in self.buffers and self.buffers[uri].text.startswith(BOM))

    def location(self, source: Source, span: Span | None) -> types.Location:
        uri = self.uris(source.path)[0]
        return types.Location(uri, self.ruler(uri, source).range(span or (0, 0)))
