"""Lay out new TOML as a person would write it. Everything that prints or adds TOML comes through here."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.model.origin import KeyPath
from contenox_render.model.text import BARE_KEY, toml_key, toml_string, visible

WIDTH = 100
INDENT = 2
_MOST_DOTTED_KEYS = 2
_LONGEST_WRAPPED_ENTRY = 20

Table = Mapping[str, object]


class Commented(NamedTuple):
    """A value in a table, or a table in a list, together with its comments."""

    value: object
    above: str = ""
    beside: str = ""
    """Goes at the end of each line that holds a string."""


class Spelt(str):
    """A key or a string that is already spelt as TOML, for a format that fixes how it is escaped."""


def _commented(value: object) -> Commented:
    return value if isinstance(value, Commented) else Commented(value)


def needs_header(path: KeyPath) -> bool:
    """Return whether a table must be written under a `[header]`.

    Written inline, the runtime would take it as replacing the weaker file's table, not as adding to it.
    """
    return path[:1] in (("tools_policies",), ("agents",)) and not any(isinstance(step, int) for step in path)


def _is_list_of_tables(value: object) -> bool:
    items = value if isinstance(value, list) else []
    return bool(items) and all(isinstance(_commented(item).value, Mapping) for item in items)


def key_text(path: KeyPath) -> str:
    """Spell a key path as a dotted key."""
    return ".".join(step if isinstance(step, Spelt) else toml_key(step) for step in path if isinstance(step, str))


def inline(value: object) -> str:
    """Spell a value on one line."""
    if isinstance(value, str):
        return value if isinstance(value, Spelt) else toml_string(value)
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{toml_key(key)} = {inline(child)}" for key, child in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    return str(value).lower()


def comment_lines(comment: str) -> list[str]:
    """Wrap a comment into lines, without their #."""
    lines = (visible(line) for line in comment.split("\n"))
    return [part for line in lines for part in textwrap.wrap(line, WIDTH - 2, break_on_hyphens=False)]


def comment_text(comment: str) -> str:
    """Return a comment as whole lines of TOML."""
    return "".join(f"# {line}\n" for line in comment_lines(comment))


def _rows(entries: Sequence[str]) -> list[str]:
    """Short entries share a line; long ones are easier to read, and to review, one to a line."""
    if max(map(len, entries)) > _LONGEST_WRAPPED_ENTRY:
        return [f"{entry}," for entry in entries]
    rows = [f"{entries[0]},"]
    for entry in entries[1:]:
        if INDENT + len(rows[-1]) + len(entry) + 2 > WIDTH:
            rows.append(f"{entry},")
        else:
            rows[-1] += f" {entry},"
    return rows


def is_long_setting(key: str | int, value: object) -> bool:
    """Return whether this is a comma-separated `tools_policies` setting that is too long for one line."""
    # TOML would drop a blank that starts a wrapped line, so a value with blanks stays on one.
    return str(key).startswith("_") and type(value) is str and len(value) > WIDTH and ", " not in value


def wrapped(entries: str) -> str:
    """Spell a comma-separated string over several lines. A backslash takes each break out of the value."""
    rows = [""]
    for entry in re.findall(r"[^,]*,|[^,]+", toml_string(entries)[1:-1]):
        if INDENT + len(rows[-1]) + len(entry) >= WIDTH and not entry[0].isspace():
            rows.append("")
        rows[-1] += entry
    return '"""' + "".join(f"\\\n{' ' * INDENT}{row}" for row in rows if row) + '"""'


def pair(keys: KeyPath, value: object) -> str:
    """Return `key = value`, over several lines if it is long."""
    if is_long_setting(keys[-1], value):
        return f"{key_text(keys)} = {wrapped(str(value))}\n"
    line = f"{key_text(keys)} = {inline(value)}\n"
    if len(line) <= WIDTH or not value or not isinstance(value, list | tuple):
        return line
    rows = "".join(f"{' ' * INDENT}{row}\n" for row in _rows([inline(item) for item in value]))
    return f"{key_text(keys)} = [\n{rows}]\n"


def _annotated_pair(keys: KeyPath, stated: Commented) -> str:
    text = pair(keys, stated.value)
    if stated.beside:
        text = "".join(f"{line}  # {stated.beside}\n" if '"' in line else f"{line}\n" for line in text.split("\n")[:-1])
    return text


def _reads_well_dotted(path: KeyPath, table: Table) -> bool:
    """As `files.read = "allow"` does, inside an envelope."""
    values = (_commented(each).value for each in table.values())
    own = [value for value in values if not isinstance(value, Mapping)]
    is_small = len(own) <= _MOST_DOTTED_KEYS and not any(isinstance(value, list) for value in own)
    has_bare_keys = all(re.fullmatch(BARE_KEY, key) for key in table)
    return bool(table) and is_small and has_bare_keys and len(path) > 2 and not needs_header(path)


def parts(path: KeyPath, table: Table, keys: KeyPath = ()) -> tuple[str, list[str]]:
    """Return the lines that go directly into the table at `path`, and the sections that follow them."""
    lines, sections = "", []
    for key, written in table.items():
        below, stated = (*path, *keys, key), _commented(written)
        value, more_lines, more_sections = stated.value, "", []
        if isinstance(value, list) and _is_list_of_tables(value):
            more_sections = [list_entry(below, entry) for entry in value]
        elif not isinstance(value, Mapping):
            more_lines = _annotated_pair((*keys, key), stated)
        elif _reads_well_dotted(below, value):
            more_lines, more_sections = parts(path, value, (*keys, key))
        else:
            more_sections = list(table_sections(below, value))
        if more_lines:
            lines += comment_text(stated.above) + more_lines
        else:
            more_sections[0] = comment_text(stated.above) + more_sections[0]
        sections += more_sections
    return lines, sections


def table_sections(path: KeyPath, table: Table) -> Iterator[str]:
    """Yield a table under its header, then the tables below it that need their own."""
    lines, sections = parts(path, table)
    if lines or not sections:
        yield f"[{key_text(path)}]\n{lines}"
    yield from sections


def list_entry(path: KeyPath, entry: Table | Commented) -> str:
    """Return one `[[table]]` of a list of tables."""
    table, above, _ = _commented(entry)
    assert isinstance(table, Mapping)
    pairs = "".join(_annotated_pair((key,), _commented(value)) for key, value in table.items())
    return f"{comment_text(above)}[[{key_text(path)}]]\n{pairs}"


def document(table: Table) -> str:
    """Return a whole TOML document."""
    lines, sections = parts((), table)
    return "\n".join(filter(None, [lines, *sections]))
