"""Change the data in a JSON text, keeping every unchanged part exactly as it was typed."""

import json
import re
from typing import Any

from contenox_render.files.text_file import BOM
from contenox_render.model.origin import KeyPath
from contenox_render.syntax.positions import scan_json

_Step = str | int


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._text, self._layout = text, scan_json(text)
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"\n([ \t]+)\S", text)
        self._indent = indented[1] if indented else None

    def _margin(self, offset: int) -> str:
        line = self._text[self._text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _fresh(self, value: Any, margin: str | None) -> str:
        """Format a new value, indented from the margin. With no margin, it stays on one line."""
        text = json.dumps(value, indent=None if margin is None else self._indent, ensure_ascii=False)
        return text.replace("\n", self._line_end + (margin or ""))

    def _start(self, path: KeyPath) -> int:
        return (self._layout.keys.get(path) or self._layout.values[path])[0]

    def _blanks_before(self, offset: int) -> str:
        before = self._text[:offset]
        return before[len(before.rstrip(" \t\r\n")) :]

    def _members(self, path: KeyPath, old: Any, new: Any, steps: list[_Step]) -> str:
        start, end = self._layout.values[path]
        spans = [(self._start((*path, step)), self._layout.values[*path, step][1]) for step in steps]
        gaps: dict[_Step | None, str]
        gaps = {step: self._text[spans[at][1] : spans[at + 1][0]] for at, step in enumerate(steps[1:])}
        lead = self._blanks_before(spans[-1][0])
        margin = lead.rpartition("\n")[2] if "\n" in lead else None
        comma = "," + ((lead or " ") if margin is None else self._line_end + margin)
        pieces: list[str] = []
        for step, key, value in _paired(old, new):
            pieces.append(gaps.get(step, comma) if pieces else "")
            if step is None:
                pieces.append((f"{json.dumps(key)}: " if isinstance(new, dict) else "") + self._fresh(value, margin))
            else:
                member = (*path, step)
                pieces.append(self._text[self._start(member) : self._layout.values[member][0]])
                pieces.append(self.value(member, old[step], value))
        return self._text[start : spans[0][0]] + "".join(pieces) + self._text[spans[-1][1] : end]

    def value(self, path: KeyPath, old: Any, new: Any) -> str:
        start, end = self._layout.values[path]
        if old == new:
            return self._text[start:end]
        if old and new and isinstance(old, dict | list) and type(old) is type(new):
            return self._members(path, old, new, list(old) if isinstance(old, dict) else list(range(len(old))))
        return self._fresh(new, self._margin(start))

    def document(self, old: Any, new: Any) -> str:
        start, end = self._layout.values[()]
        return self._text[:start] + self.value((), old, new) + self._text[end:]


def _paired(old: Any, new: Any) -> list[tuple[_Step | None, _Step, Any]]:
    """Pair each new member with the old one that it continues: (old key or None, new key, new value)."""
    if isinstance(new, dict):
        return [(key if key in old else None, key, value) for key, value in new.items()]
    unused = dict(enumerate(old))
    pairs: list[tuple[_Step | None, _Step, Any]] = []
    for index, value in enumerate(new):
        step = next((at for at, was in unused.items() if was == value), None)
        if step is None and isinstance(value, dict) and index in unused and unused[index] not in new:
            step = index
        unused.pop(-1 if step is None else step, None)
        pairs.append((step, index, value))
    return pairs


def rewritten(text: str, data: dict[str, Any]) -> str:
    """Return the text with this data in it, keeping its indentation, line ends and byte order mark.

    `text` is blank, or a valid object with no key twice.
    """
    body = text.removeprefix(BOM)
    mark = text[: len(text) - len(body)]
    old = json.loads(body) if body.strip() else {}
    if not old:
        line_end = "\r\n" if "\r\n" in body else "\n"
        return mark + (json.dumps(data, indent=2, ensure_ascii=False) + "\n").replace("\n", line_end)
    return mark + _Rewriter(body).document(old, data)
