"""Read one JSON file into nodes, and explain a syntax error in terms of what to type."""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from attrs import evolve

from contenox_render.files.text_file import BOM, MIB, read_text
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import quote
from contenox_render.syntax.nodes import MAX_DEPTH, Node, to_nodes
from contenox_render.syntax.positions import scan_json

MAX_JSON_BYTES = 16 * MIB
MAX_JSON_VALUES = 500_000


def _syntax_help(text: str, at: int) -> str:
    before, rest = text[:at].rstrip(), text[at:]
    if not text.strip():
        return "the file is empty"
    if rest.startswith(("//", "/*", "#")):
        return 'JSON has no comments: use a key that starts with //, as in "//": "why"'
    if rest.startswith("```"):
        return "a Markdown fence was pasted in: remove this line"
    if (before.endswith(",") and rest.startswith(("}", "]"))) or re.match(r",\s*[}\]]", rest):
        return "remove the comma before the closing bracket"
    return ""


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def parse_json(
    source: Source,
    read: Callable[[str, int], bytes],
    *,
    accept_bom: bool = False,
    last_key_wins: bool = False,
    limit: int = MAX_JSON_BYTES,
) -> tuple[Any, Source]:
    """Return a file's data, and a copy of `source` that holds the text. The options suit other programs' files."""

    def refuse(code: Code, message: str, help: str = "") -> Invalid:
        return Invalid(error(code, Origin(source), message, help))

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for name, value in pairs:
            if name in table and not name.startswith("//"):
                raise refuse("syntax", f"the key {quote(name)} is set twice in one object", "keep one of the two")
            table[name] = value
        return table

    text = read_text(source, read, limit).replace("\r\n", "\n")
    if accept_bom:
        text = text.removeprefix(BOM)
    elif text.startswith(BOM):
        message = "the file starts with a byte order mark, and the runtime fails to load such a policy"
        raise refuse("encoding", message, 'save it as "UTF-8", not "UTF-8 with BOM"')
    if text.count(",") > MAX_JSON_VALUES:
        raise refuse("limit", f"the file has more than {MAX_JSON_VALUES} values")
    try:
        data = json.loads(text, object_pairs_hook=None if last_key_wins else unique, parse_constant=_refuse_constant)
    except json.JSONDecodeError as fault:
        origin, at = Origin(evolve(source, text=text)), (fault.pos, fault.pos)
        help = _syntax_help(text, fault.pos)
        message = "invalid JSON" if source.private else f"invalid JSON: {fault.msg}"
        raise Invalid(Diagnostic("error", "syntax", message, origin, help, span=at)) from None
    except (RecursionError, ValueError):
        message = f"the file is nested more than {MAX_DEPTH} deep, or holds a number that JSON cannot carry"
        raise refuse("limit", message) from None
    return data, evolve(source, text=text, scan=scan_json)


def read_json(
    source: Source, read: Callable[[str, int], bytes], *, accept_bom: bool = False, last_key_wins: bool = False
) -> Node:
    """Read a JSON file into nodes, checked against the limits. Raises `Invalid`."""
    return to_nodes(*parse_json(source, read, accept_bom=accept_bom, last_key_wins=last_key_wins), MAX_JSON_VALUES)
