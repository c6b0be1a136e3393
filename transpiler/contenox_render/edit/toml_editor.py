"""Edit one TOML file, keeping its comments and spelling each addition to suit what is around it."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile
from typing import Any

import tomlrt

from contenox_render.model.origin import KeyPath, Span
from contenox_render.model.text import toml_key
from contenox_render.syntax import toml_text
from contenox_render.syntax.positions import scan_toml
from contenox_render.syntax.toml_text import INDENT, WIDTH, comment_lines, inline, key_text, needs_header

_COMMA_AHEAD = re.compile(r"((?>(?:\s|#[^\n]*)*)),[ \t]*")


def line_end(text: str) -> str:
    """Return the line end that a text uses, going by its first line."""
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def with_key_renamed(text: str, path: KeyPath, name: str) -> str:
    """Rename a key everywhere: dotted keys and headers can spell it many times."""
    while name != path[-1] and (span := scan_toml(text).keys.get(path)):
        text = text[: span[0]] + toml_key(name) + text[span[1] :]
    return text


def _without_item(text: str, span: Span) -> str:
    before, after = text[: span[0]], text[span[1] :]
    if comma := _COMMA_AHEAD.match(after):
        after = comma[1] + after[comma.end() :]
    elif after.lstrip(" \t").startswith("]"):
        before = re.sub(r",[ \t]*\Z", "", before)
    if not after.startswith(("\n", "\r\n")):
        return before + after
    before = before.rstrip(" \t")
    return before + (after.partition("\n")[2] if before.endswith("\n") else after)


def without_items(text: str, paths: Iterable[KeyPath]) -> str:
    """Remove entries from lists in brackets. A comment beside one stays, as it may be about its neighbours too."""
    values = scan_toml(text).values
    for span in sorted((values[path] for path in paths), reverse=True):
        text = _without_item(text, span)
    return text


def _headers(text: str) -> list[tuple[int, KeyPath]]:
    """A list in brackets is told from a header by what it follows: a key on its line, or another list's bracket."""
    values = scan_toml(text).values
    headers = {}
    for path, (start, _) in values.items():
        around = values.get(path[:-1], (0, 0))
        opens_a_line = text[start] == "[" and not text[text.rfind("\n", 0, start) + 1 : start].strip()
        if opens_a_line and not around[0] < start < around[1]:
            headers[start] = path
    return sorted(headers.items())


def _shared_steps(one: KeyPath, other: KeyPath) -> int:
    return sum(1 for _ in takewhile(lambda steps: steps[0] == steps[1], zip(one, other, strict=False)))


def _end_of_section_before(text: str, header: int) -> int:
    """Comments that follow the section's last line without a gap are its own; the rest lead to the next."""
    lines = text[:header].split("\n")[:-1]
    gap = list(takewhile(lambda line: line.strip()[:1] in ("", "#"), reversed(lines)))[::-1]
    own = len(list(takewhile(str.strip, gap)))
    kept = len(lines) - len(gap) + (own if own < len(gap) else 0)
    return sum(len(line) + 1 for line in lines[:kept])


def _place_for(text: str, path: KeyPath) -> int:
    """After the last of the tables that are its nearest relatives."""
    headers = _headers(text)
    kinship, index = max(((_shared_steps(path, other), n) for n, (_, other) in enumerate(headers)), default=(0, 0))
    if kinship == 0 or index == len(headers) - 1:
        return len(text)
    return _end_of_section_before(text, headers[index + 1][0])


def envelope_spans(text: str) -> dict[KeyPath, Span]:
    """Return where each envelope's last run of consecutive tables lies, by the envelope's key path."""
    headers, spans = _headers(text), dict[KeyPath, Span]()
    starts = [next(run) for _, run in groupby(headers, key=lambda header: header[1][:2])]
    for (start, path), following in zip(starts, [*starts[1:], None], strict=False):
        start = text.rfind("\n", 0, start) + 1
        end = (
            start + _end_of_section_before(text[start : following[0]], following[0] - start) if following else len(text)
        )
        if path[0] == "envelopes" and len(path) > 1:
            spans[path[:2]] = start, end
    return spans


def with_sections(text: str, path: KeyPath, sections: Sequence[str], comments: Sequence[str]) -> str:
    """Add tables with headers, all at or below `path`, next to their nearest relatives."""
    newline, at = line_end(text), _place_for(text, path)
    before, after = text[:at], text[at:]
    added = "".join(f"# {line}".rstrip() + "\n" for line in comments) + "\n".join(sections)
    while before and not re.search(r"(\A|\n)[ \t]*\r?\n\Z", before[-200:]):
        before += newline
    if after.partition("\n")[0].strip():
        added += "\n"
    return before + added.replace("\n", newline) + after


# What a list has to fit in, once its key is written.
_WIDEST_LIST_ON_ONE_LINE = WIDTH - 20


class TomlEditor:
    """One file being edited. It is held as text or as a parsed document, so a run of similar edits parses once."""

    def __init__(self, text: str) -> None:
        self._held: str | tomlrt.Document = text

    @property
    def text(self) -> str:
        return self._held if isinstance(self._held, str) else self._held.render()

    @text.setter
    def text(self, text: str) -> None:
        self._held = text

    def _at(self, path: KeyPath) -> Any:
        if isinstance(self._held, str):
            self._held = tomlrt.loads(self._held)
        found: Any = self._held
        for step in path:
            found = found[step]
        return found

    def _statement(self, path: KeyPath) -> KeyPath:
        """The key that opens the line: the path, up to the first value in brackets or braces."""
        for length in range(1, len(path)):
            found = self._at(path[:length])
            if isinstance(found, tomlrt.Array) or getattr(found, "is_inline", False):
                return path[:length]
        return path

    def _parsed(self, lines: str) -> tomlrt.Document:
        """A value that is taken from a document keeps its layout."""
        return tomlrt.loads(lines.replace("\n", line_end(self.text)))

    def _laid_out(self, key: str | int, value: object) -> Any:
        return self._parsed(toml_text.pair((str(key),), value))[str(key)] if isinstance(value, list | dict) else value

    def _put(self, path: KeyPath, value: object) -> None:
        self._at(path[:-1])[path[-1]] = self._laid_out(path[-1], value)
        if isinstance(value, str) and toml_text.is_long_setting(path[-1], value):
            # tomlrt writes every new string on one line.
            self.text = self.text.replace(inline(value), toml_text.wrapped(value).replace("\n", line_end(self.text)))

    def _comments_of(self, path: KeyPath) -> list[str]:
        table, key = self._at(path[:-1]), path[-1]
        if table.has_header(key) or (isinstance(table[key], dict) and not table[key].is_inline):
            return []
        return [*table.leading_comments.get(key, ()), *filter(None, [table.comments.get(key)])]

    def comment(self, path: KeyPath, comment: str) -> None:
        """Put a comment above the line that holds the value. TOML 1.0 has no room for one inside braces."""
        if not comment:
            return
        path = self._statement(path)
        while isinstance(found := self._at(path), tomlrt.Table | tomlrt.AoT):
            if isinstance(found, tomlrt.Table) and found.is_inline:
                break
            if not found:
                return
            path = self._statement((*path, next(iter(found)) if isinstance(found, dict) else 0))
        above = self._at(path[:-1]).leading_comments
        present = above.get(path[-1], ())
        above[path[-1]] = (*present, *(line for line in comment_lines(comment) if line not in present))

    def give_header(self, path: KeyPath) -> None:
        """Turns the table, and those around it, from braces into sections."""
        for length in range(1, len(path) + 1):
            if self._at(path[:length]).is_inline:
                self._at(path[: length - 1]).promote_inline(path[length - 1])

    def add(self, path: KeyPath, value: object, comment: str) -> None:
        """Add a key that its table does not have yet."""
        parent, key = path[:-1], str(path[-1])
        if isinstance(value, dict) and needs_header(path):
            self.give_header(parent)
        lines, sections = toml_text.parts(parent, {key: value})
        if self._statement(path) != path or not (sections or isinstance(value, dict)):
            self._put(path, value)
            self.comment(path, comment)
            return
        if lines:
            self._at(parent)[key] = self._parsed(lines)[key]
            self.comment(path, comment)
        if sections:
            self.text = with_sections(self.text, path, sections, [] if lines else comment_lines(comment))

    def replace(self, path: KeyPath, value: object, comment: str) -> None:
        """Replace a value in place or, if a table does not fit there, move it and its comments under a header."""
        key = path[-1]
        is_long = len(f"{key_text(path[2:])} = {inline(value)}") > WIDTH
        opens_its_line = isinstance(key, str) and self._statement(path) == path
        if isinstance(value, dict) and (needs_header(path) or (is_long and opens_its_line)):
            kept = self._comments_of(path) if opens_its_line else []
            if needs_header(path):
                self.give_header(path[:-1])
            self.remove(path)
            sections = list(toml_text.table_sections(path, value))
            self.text = with_sections(self.text, path, sections, [*kept, *comment_lines(comment)])
        else:
            self._put(path, value)
            self.comment(path, comment)

    def append(self, path: KeyPath, items: Sequence[Any], comment: str) -> None:
        found = self._at(path)
        if isinstance(found, tomlrt.AoT):
            sections = [toml_text.list_entry(path, item) for item in items]
            self.text = with_sections(self.text, path, sections, comment_lines(comment))
            return
        first = len(found)
        is_long = len(inline([*found.to_list(), *items])) > _WIDEST_LIST_ON_ONE_LINE
        found.extend(items)
        if is_long and not found.multiline:
            found.set_multiline(multiline=True, indent=INDENT)
        if comment and found.multiline:
            found.leading_comments[first] = comment_lines(comment)
        else:
            self.comment(path, comment)

    def remove(self, path: KeyPath) -> KeyPath:
        """Remove a key, along with any table that only it implied. Return the path of what was removed."""
        while len(path) > 1 and len(self._at(path[:-1])) == 1 and path[:-1] not in scan_toml(self.text).values:
            path = path[:-1]
        del self._at(path[:-1])[path[-1]]
        return path

    def remove_items(self, paths: Sequence[KeyPath]) -> None:
        """Remove entries of lists. Each index refers to its list before any is removed."""
        with_headers = [path for path in paths if isinstance(self._at(path[:-1]), tomlrt.AoT)]
        self.text = without_items(self.text, set(paths) - set(with_headers))
        for path in sorted(with_headers, reverse=True):
            self.remove(path)
