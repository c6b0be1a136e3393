"""New TOML, laid out as a person would write it."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from contenox_render.model.origin import KeyPath
from contenox_render.model.text import BARE_KEY, toml_key, toml_string, visible

WIDTH = 100
INDENT = 2
_MOST_DOTTED_KEYS = 2
_LONGEST_WRAPPED_ENTRY = 20

Table = Mapping[str, object]


def needs_header(path: KeyPath) -> bool:
    """The runtime reads a table that is written inline here as replacing the weaker file's, not as adding to it."""
    return path[:1] in (("tools_policies",), ("agents",)) and not any(isinstance(step, int) for step in path)


def is_list_of_tables(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, Mapping) for item in value)


def key_text(path: KeyPath) -> str:
    return ".".join(toml_key(step) for step in path if isinstance(step, str))


def inline(value: object) -> str:
    if isinstance(value, str):
        return toml_string(value)
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{toml_key(key)} = {inline(child)}" for key, child in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    return str(value).lower()


def comment_lines(comment: str) -> list[str]:
    """Without the #."""
    lines = (visible(line) for line in comment.split("\n"))
    return [part for line in lines for part in textwrap.wrap(line, WIDTH - 2, break_on_hyphens=False)]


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
    """A list in `tools_policies` is one string, with commas. TOML would drop a blank that starts a wrapped line."""
    return str(key).startswith("_") and isinstance(value, str) and len(value) > WIDTH and ", " not in value


def wrapped(entries: str) -> str:
    """A backslash at the end of a line takes the break and the indent out of the value."""
    rows = [""]
    for entry in re.findall(r"[^,]*,|[^,]+", toml_string(entries)[1:-1]):
        if INDENT + len(rows[-1]) + len(entry) >= WIDTH and not entry[0].isspace():
            rows.append("")
        rows[-1] += entry
    return '"""' + "".join(f"\\\n{' ' * INDENT}{row}" for row in rows if row) + '"""'


def pair(keys: KeyPath, value: object) -> str:
    if is_long_setting(keys[-1], value):
        return f"{key_text(keys)} = {wrapped(str(value))}\n"
    line = f"{key_text(keys)} = {inline(value)}\n"
    if len(line) <= WIDTH or not value or not isinstance(value, list | tuple):
        return line
    rows = "".join(f"{' ' * INDENT}{row}\n" for row in _rows([inline(item) for item in value]))
    return f"{key_text(keys)} = [\n{rows}]\n"


def _reads_well_dotted(path: KeyPath, table: Table) -> bool:
    """As `files.read = "allow"` does, inside an envelope."""
    own = [value for value in table.values() if not isinstance(value, Mapping)]
    is_small = len(own) <= _MOST_DOTTED_KEYS and not any(isinstance(value, list) for value in own)
    has_bare_keys = all(re.fullmatch(BARE_KEY, key) for key in table)
    return bool(table) and is_small and has_bare_keys and len(path) > 2 and not needs_header(path)


def parts(path: KeyPath, table: Table, keys: KeyPath = ()) -> tuple[str, list[str]]:
    """The lines that go directly into the table at `path`, and the sections that follow them."""
    lines, sections = "", []
    for key, value in table.items():
        below = (*path, *keys, key)
        if isinstance(value, list) and is_list_of_tables(value):
            sections += [list_entry(below, entry) for entry in value]
        elif not isinstance(value, Mapping):
            lines += pair((*keys, key), value)
        elif _reads_well_dotted(below, value):
            more_lines, more_sections = parts(path, value, (*keys, key))
            lines += more_lines
            sections += more_sections
        else:
            sections += table_sections(below, value)
    return lines, sections


def table_sections(path: KeyPath, table: Table) -> Iterator[str]:
    lines, sections = parts(path, table)
    if lines or not sections:
        yield f"[{key_text(path)}]\n{lines}"
    yield from sections


def list_entry(path: KeyPath, entry: Table) -> str:
    return f"[[{key_text(path)}]]\n" + "".join(pair((key,), value) for key, value in entry.items())


def document(table: Table) -> str:
    lines, sections = parts((), table)
    return "\n".join(filter(None, [lines, *sections]))
