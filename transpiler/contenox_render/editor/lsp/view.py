"""What the client has open at one moment, and how its positions map to our offsets."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate, takewhile
from typing import NamedTuple

from attrs import evolve
from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from contenox_render.edit.toml_editor import line_end
from contenox_render.editor.file_roles import Role
from contenox_render.files.disk import Disk, read_file
from contenox_render.files.paths import is_inside
from contenox_render.files.text_file import BOM
from contenox_render.model.origin import Source, Span
from contenox_render.project import Project


def plain_source(text: str) -> Source:
    """Return a text as our readers see it: with no byte order mark, and LF line ends."""
    return Source("", "", "workspace", text.removeprefix(BOM).replace("\r\n", "\n"))


def _common_start(one: str, other: str) -> int:
    unequal = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(unequal, min(len(one), len(other)))


def _differences(before: Source, after: Source) -> Iterator[tuple[Span, str]]:
    """For each run of changed lines, the least that must be replaced."""
    old_lines, new_lines = ([f"{line}\n" for line in each.lines[:-1]] + each.lines[-1:] for each in (before, after))
    starts = [*before.line_starts, len(before.text)]
    for change, first, last, new_first, new_last in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if change != "equal":
            old, new = "".join(old_lines[first:last]), "".join(new_lines[new_first:new_last])
            head = _common_start(old, new)
            tail = _common_start(old[head:][::-1], new[head:][::-1])
            yield (starts[first] + head, starts[last] - tail), new[head : len(new) - tail]


class Ruler(NamedTuple):
    """Converts between offsets and positions in one text. pygls would also end a line at U+2028; no client does."""

    source: Source
    codec: PositionCodec
    shows_bom: bool = False
    """The client counts a byte order mark as a character of the first line."""

    def _margin(self, line: int) -> int:
        return self.codec.client_num_units(BOM) if self.shows_bom and line == 0 else 0

    def position(self, offset: int) -> types.Position:
        line, column, _ = self.source.position((offset, offset))
        units = self.codec.client_num_units(self.source.lines[line - 1][: column - 1])
        return types.Position(line - 1, self._margin(line - 1) + units)

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span[0]), self.position(span[1]))

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self.source.lines):
            return len(self.source.text)
        ends = accumulate(map(self.codec.client_num_units, self.source.lines[position.line]))
        units = position.character - self._margin(position.line)
        return self.source.line_starts[position.line] + len(list(takewhile(lambda end: end <= units, ends)))

    def edits_to(self, text: str) -> list[types.TextEdit]:
        newline, found = line_end(text), _differences(self.source, plain_source(text))
        return [types.TextEdit(self.range(span), new.replace("\n", newline)) for span, new in found]


class Buffer(NamedTuple):
    uri: str
    path: str
    """The real path, with links resolved."""
    role: Role | None
    """None for a file that is not ours to check. It may still be read, as a hand-written policy is."""
    text: str
    version: int
    came_with_bom: bool

    def as_saved(self) -> bytes:
        """Return the bytes that saving would write. Most editors hide a byte order mark, and put it back then."""
        data, mark = self.text.encode(errors="surrogatepass"), BOM.encode()
        with suppress(OSError):
            if not (self.came_with_bom or data.startswith(mark)) and read_file(self.path, len(mark)).startswith(mark):
                return mark + data
        return data


class View(NamedTuple):
    """The open files at one moment. It never changes, so work on it can go on while the user types."""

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
        """Return the URIs that a file is open under, or else the one that the client would open it by."""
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
