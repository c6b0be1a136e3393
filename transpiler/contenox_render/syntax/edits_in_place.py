"""The edits that tomlrt lacks, or would lose a comment in. Each takes valid TOML, and gives it back changed."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from contenox_render.model.origin import KeyPath, Span
from contenox_render.model.text import toml_key
from contenox_render.syntax.positions import scan_toml

_COMMA_AHEAD = re.compile(r"((?>(?:\s|#[^\n]*)*)),[ \t]*")


def line_end(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def with_key_renamed(text: str, path: KeyPath, name: str) -> str:
    """Dotted keys and headers can spell one key many times. A scan gives the first that is left."""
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
    """Takes entries out of lists in brackets. A comment beside one stays: it may speak of the neighbours too."""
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


def with_sections(text: str, path: KeyPath, sections: Sequence[str], comments: Sequence[str]) -> str:
    """Adds tables with headers, all at or below `path`, with a blank line on each side."""
    newline, at = line_end(text), _place_for(text, path)
    before, after = text[:at], text[at:]
    added = "".join(f"# {line}".rstrip() + "\n" for line in comments) + "\n".join(sections)
    while before and not re.search(r"(\A|\n)[ \t]*\r?\n\Z", before[-200:]):
        before += newline
    if after.partition("\n")[0].strip():
        added += "\n"
    return before + added.replace("\n", newline) + after
