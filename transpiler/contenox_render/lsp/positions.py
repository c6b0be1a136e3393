"""Between our offsets, which count code points in a text without BOM or CR, and the client's positions."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate, takewhile
from typing import NamedTuple

from lsprotocol import types
from pygls.workspace import PositionCodec

from contenox_render.model.origin import Source, Span
from contenox_render.syntax.edits_in_place import line_end
from contenox_render.syntax.text_file import BOM


def plain_source(text: str) -> Source:
    """The text as our readers see it."""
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
    """For one text. pygls's own conversions also end a line at U+2028 or a form feed, which no client does."""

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
