"""Apply edits to users' files in memory, keeping comments and layout. `saving.py` writes the result.

Every key path and span refers to the file as it is before any of the edits. So list entries are removed, and keys
renamed, last of all.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from contenox_render.edit.toml_editor import TomlEditor, envelope_spans, line_end, with_key_renamed
from contenox_render.files.disk import MISSING
from contenox_render.files.file_system import FileSystem
from contenox_render.files.text_file import BOM, read_text
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.edit import AppendItems, Edit, RemoveValue, RenameKey, ReplaceText, SetValue
from contenox_render.model.origin import KeyPath, Origin, Source
from contenox_render.model.text import dotted
from contenox_render.syntax.toml_file import MAX_TOML_BYTES, parse_toml
from contenox_render.syntax.toml_text import needs_header

_ABSENT: Any = object()
_MOST_GROUPS_AT_ONCE = 3

KeyEdit = SetValue | AppendItems | RemoveValue | RenameKey


def _plain(value: object) -> Any:
    """A copy, as a parser would give it."""
    if isinstance(value, Mapping):
        return {key: _plain(child) for key, child in value.items()}
    return [_plain(child) for child in value] if isinstance(value, list | tuple) else value


def _without_empty_tables(value: Any) -> Any:
    """A table that only its keys spell goes when they do."""
    if isinstance(value, list):
        return list(map(_without_empty_tables, value))
    if not isinstance(value, dict):
        return value
    children = {key: _without_empty_tables(child) for key, child in value.items()}
    return {key: child for key, child in children.items() if child != {}}


def _data(source: Source, text: str) -> dict[str, Any]:
    return parse_toml(source, lambda path, limit: text.encode())[0]


def _cannot(source: Source, why: str) -> Invalid:
    return Invalid(error("output", Origin(source), f"cannot edit this file: {why}", "make the change by hand"))


class _TomlEditor:
    """Makes each edit in the text and in its parsed data, and checks at the end that the two still agree."""

    def __init__(self, source: Source, text: str) -> None:
        self.source = source
        self.data = _data(source, text)
        self.draft = TomlEditor(text)
        self.leaving: set[KeyPath] = set()

    def at(self, path: KeyPath) -> Any:
        found: Any = self.data
        for step in path:
            if isinstance(found, dict) and isinstance(step, str):
                found = found.get(step, _ABSENT)
            elif isinstance(found, list) and isinstance(step, int) and step < len(found):
                found = found[step]
            else:
                return _ABSENT
        return found

    def set(self, path: KeyPath, value: Any, comment: str) -> None:
        old = self.at(path)
        if old is _ABSENT:
            self._add(path, value, comment)
        elif isinstance(old, dict) and isinstance(value, dict):
            self._set_table(path, old, value, comment)
        elif isinstance(old, list) and isinstance(value, list):
            self._set_list(path, old, value, comment)
        elif old != value or type(old) is not type(value):
            self.draft.replace(path, value, comment)
            self.at(path[:-1])[path[-1]] = value

    def _add(self, path: KeyPath, value: Any, comment: str) -> None:
        parent = self.at(path[:-1])
        if isinstance(path[-1], int) or not (parent is _ABSENT or isinstance(parent, dict)):
            raise _cannot(self.source, f"{dotted(path[:-1])} has no place for {dotted(path[-1:])}")
        if parent is _ABSENT:
            self._add(path[:-1], {path[-1]: value}, comment)
        else:
            self.draft.add(path, value, comment)
            parent[path[-1]] = value

    def _set_table(self, path: KeyPath, old: dict[str, Any], new: dict[str, Any], comment: str) -> None:
        """Key by key, so that what stays keeps its spelling and its comments."""
        if needs_header(path):
            self.draft.give_header(path)
        for key, value in new.items():
            if old.get(key, _ABSENT) != value or isinstance(value, dict):
                self.set((*path, key), value, comment)
                comment = ""
        for key in [key for key in old if key not in new]:
            self.remove((*path, key))

    def _set_list(self, path: KeyPath, old: list[Any], new: list[Any], comment: str) -> None:
        """The entries that can stay where they are do."""
        kept = 0
        for index, item in enumerate(old):
            stays = new[kept : kept + 1] == [item]
            kept += stays
            (self.leaving.discard if stays else self.leaving.add)((*path, index))
        if new[kept:]:
            self.append(path, new[kept:], comment)
        elif kept < len(old):
            self.draft.comment(path, comment)

    def append(self, path: KeyPath, items: list[Any], comment: str) -> None:
        old = self.at(path)
        if old is _ABSENT:
            self._add(path, items, comment)
        elif not isinstance(old, list):
            raise _cannot(self.source, f"{dotted(path)} is not a list")
        elif items:
            self.draft.append(path, items, comment)
            old += items

    def remove(self, path: KeyPath) -> None:
        if self.at(path) is _ABSENT:
            return
        if isinstance(path[-1], int):
            self.leaving.add(path)
        else:
            path = self.draft.remove(path)
            del self.at(path[:-1])[path[-1]]
            self.leaving = {item for item in self.leaving if item[: len(path)] != path}

    def rename(self, path: KeyPath, name: str) -> None:
        if self.at(path) is _ABSENT or name == path[-1]:
            return
        table = self.at(path[:-1])
        if name in table:
            raise _cannot(self.source, f"{dotted((*path[:-1], name))} is already set")
        self.draft.text = with_key_renamed(self.draft.text, path, name)
        table[name] = table.pop(path[-1])

    def _take_out_and_rename(self, renames: Sequence[RenameKey]) -> None:
        """The deepest first, so that the paths of the others still hold."""
        for depth in sorted({*map(len, self.leaving), *(len(each.path) for each in renames)}, reverse=True):
            if items := [path for path in self.leaving if len(path) == depth and self.at(path) is not _ABSENT]:
                self.draft.remove_items(items)
                for path in sorted(items, key=lambda path: path[-1], reverse=True):
                    del self.at(path[:-1])[path[-1]]
            for each in renames:
                if len(each.path) == depth:
                    self.rename(each.path, each.name)

    def apply(self, edits: Sequence[KeyEdit]) -> str:
        for edit in edits:
            if isinstance(edit, SetValue):
                self.set(edit.path, _plain(edit.value), edit.comment)
            elif isinstance(edit, AppendItems):
                self.append(edit.path, _plain(edit.items), edit.comment)
            elif isinstance(edit, RemoveValue):
                self.remove(edit.path)
        self._take_out_and_rename([edit for edit in edits if isinstance(edit, RenameKey)])
        return self._read_back()

    def _read_back(self) -> str:
        text = self.draft.text
        try:
            written = _data(self.source, text)
        except Invalid as invalid:
            raise _cannot(self.source, f"afterwards, {invalid.diagnostics[0].message}") from None
        if _without_empty_tables(written) != _without_empty_tables(self.data):
            raise _cannot(self.source, "its layout is one that this change cannot be made in safely")
        return text


def _with_keys_edited(source: Source, text: str, edits: Sequence[KeyEdit]) -> str:
    """Each envelope is edited in its own piece of the text, or hundreds of fixes would each parse the whole file."""
    groups: dict[KeyPath, list[KeyEdit]] = {}
    for edit in edits:
        groups.setdefault(edit.path[:2], []).append(edit)
    spans = envelope_spans(text) if len(groups) > _MOST_GROUPS_AT_ONCE and ("envelopes",) not in groups else {}
    whole, newline = _data(source, text), line_end(text)
    for path in sorted(groups.keys() & spans.keys(), key=spans.__getitem__, reverse=True):
        start, end = spans[path]
        is_all_here = _data(source, text[start:end])["envelopes"][path[1]] == whole["envelopes"][path[1]]
        if is_all_here and all(len(edit.path) > 2 for edit in groups[path]):
            piece = _TomlEditor(source, text[start:end]).apply(groups.pop(path))
            needs_gap = piece.count("\n[") > text.count("\n[", start, end) and text[end : end + 1].strip()
            text = text[:start] + piece + newline * bool(needs_gap) + text[end:]
    return _TomlEditor(source, text).apply([edit for edit in edits if edit.path[:2] in groups])


def _offset_as_saved(text: str, offset: int) -> int:
    """An offset that counts each CRLF as one character, as an offset into the text."""
    at = -1
    while 0 <= (at := text.find("\r\n", at + 1)) < offset:
        offset += 1
    return offset


def _with_spans_replaced(source: Source, text: str, edits: Iterable[ReplaceText]) -> str:
    newline, untouched = line_end(text), len(text)
    for edit in sorted(set(edits), reverse=True):
        start, end = (_offset_as_saved(text, offset) for offset in edit.span)
        if end > untouched:
            raise _cannot(source, "two changes overlap")
        text, untouched = text[:start] + edit.text.replace("\n", newline) + text[end:], start
    return text


def _edited_file(fs: FileSystem, path: str, edits: Sequence[Edit]) -> bytes:
    source = Source(path, path, "workspace")
    saved = "" if fs.kind(path) == MISSING else read_text(source, fs.read, MAX_TOML_BYTES)
    replacements = [edit for edit in edits if isinstance(edit, ReplaceText)]
    text = _with_spans_replaced(source, saved.removeprefix(BOM), replacements)
    if by_key := [edit for edit in edits if not isinstance(edit, ReplaceText)]:
        text = _with_keys_edited(source, text, by_key)
    return (BOM * saved.startswith(BOM) + text).encode()


def edited(fs: FileSystem, edits: Iterable[Edit]) -> dict[str, bytes]:
    """Return the new content of each file that an edit names. Raises `Invalid`."""
    by_file: dict[str, list[Edit]] = {}
    for edit in edits:
        by_file.setdefault(edit.file, []).append(edit)
    return {path: _edited_file(fs, path, own) for path, own in by_file.items()}
