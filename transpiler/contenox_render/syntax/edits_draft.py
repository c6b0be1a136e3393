"""One TOML file while it is edited. It chooses how an addition is spelt, to suit what is around it."""

from collections.abc import Sequence
from typing import Any

import tomlrt

from contenox_render.model.origin import KeyPath
from contenox_render.syntax import toml_text
from contenox_render.syntax.edits_in_place import line_end, with_sections, without_items
from contenox_render.syntax.positions import scan_toml
from contenox_render.syntax.toml_text import INDENT, WIDTH, comment_lines, inline, key_text, needs_header

# What a list has to fit in, once its key is written.
_WIDEST_LIST_ON_ONE_LINE = WIDTH - 20


class Draft:
    """Held as text or as a document, whichever the last edit needed, so a run of like edits parses once."""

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
        """Above the line that holds the value. TOML 1.0 has no room for one inside braces."""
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
        """A key that its table does not have yet."""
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
        """In its place if it fits there; else it moves under a header, and its comments with it."""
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
        """Gives what went: a table that only this key spells goes with it."""
        while len(path) > 1 and len(self._at(path[:-1])) == 1 and path[:-1] not in scan_toml(self.text).values:
            path = path[:-1]
        del self._at(path[:-1])[path[-1]]
        return path

    def remove_items(self, paths: Sequence[KeyPath]) -> None:
        """Each path counts as the lists stand before any is taken out."""
        with_headers = [path for path in paths if isinstance(self._at(path[:-1]), tomlrt.AoT)]
        self.text = without_items(self.text, set(paths) - set(with_headers))
        for path in sorted(with_headers, reverse=True):
            self.remove(path)
