"""Parsing another tool's file, which may hold a secret anywhere and is not bound by the limits of `agents.toml`."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn

import tomli
from attrs import evolve

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Layout, Origin, Source, Stated
from contenox_render.read.nodes import MAX_DEPTH, Node
from contenox_render.read.places import is_inside
from contenox_render.read.positions import scan_json, scan_toml
from contenox_render.read.text_file import BOM, MIB, read_text

MAX_FILE_BYTES = 1 * MIB

# What stands at a syntax error, and how to say so without quoting it.
_CAUSES = (
    (r"\r", "a line ends in CR alone, not LF or CRLF"),
    (r"```", "a Markdown fence was pasted in"),
    (r"[\u2018-\u201e]", "a typographic quote stands for a straight one"),
    (r"[\u00a0\u2000-\u200f\u202f\u3000\ufeff]", "a special space or an invisible character"),
)

Read = Callable[[str, int], bytes]


class Parsed(NamedTuple):
    data: Any
    source: Source

    def nodes(self) -> Node:
        """With no limit checked. What lies deeper than any known key is left out."""
        return _wrap(self.data, Origin(self.source))


def _wrap(value: object, origin: Origin) -> Node:
    if len(origin.path) > MAX_DEPTH:
        return Stated(None, origin)
    if isinstance(value, dict):
        return Stated({name: _wrap(child, origin.child(name)) for name, child in value.items()}, origin)
    if isinstance(value, list):
        return Stated([_wrap(child, origin.child(index)) for index, child in enumerate(value)], origin)
    return Stated(value, origin)


def private_source(path: str, home: str | None, start: str) -> Source:
    if home is not None and is_inside(path, home) and (not is_inside(path, start) or len(start) <= len(home)):
        return Source(path, "~/" + os.path.relpath(path, home), "home", private=True)
    if is_inside(path, start):
        return Source(path, os.path.relpath(path, start), "workspace", private=True)
    return Source(path, path, "home", private=True)


def _layout(scan: Callable[[str], Layout], text: str) -> Layout:
    with suppress(RecursionError):  # The parsers take deeper nesting than the scanner does.
        return scan(text)
    return Layout({}, {}, [])


def _syntax_error(source: Source, offset: int, language: str) -> Diagnostic:
    """Not in the parser's words, which can quote the text."""
    cause = next((f" ({words})" for pattern, words in _CAUSES if re.match(pattern, source.text[offset:])), "")
    start = min(offset, len(source.text.rstrip("\n")))
    return Diagnostic("error", "syntax", f"invalid {language}{cause}", Origin(source), span=(start, start))


def _parse(
    source: Source, read: Read, language: str, loads: Callable[[str], Any], scan: Callable[[str], Layout]
) -> Parsed:
    text = read_text(source, read, MAX_FILE_BYTES).removeprefix(BOM)
    try:
        data = loads(text)
    except (tomli.TOMLDecodeError, json.JSONDecodeError) as fault:
        raise Invalid(_syntax_error(evolve(source, text=fault.doc), fault.pos, language)) from None
    except RecursionError:
        raise Invalid(error("limit", Origin(source), "the file is nested too deep")) from None
    except ValueError:
        raise Invalid(error("limit", Origin(source), f"the file holds a number that {language} cannot carry")) from None
    return Parsed(data, evolve(source, text=text.replace("\r\n", "\n"), scan=partial(_layout, scan)))


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def parse_toml(source: Source, read: Read) -> Parsed:
    return _parse(source, read, "TOML", tomli.loads, scan_toml)


def parse_json(source: Source, read: Read) -> Parsed:
    return _parse(source, read, "JSON", partial(json.loads, parse_constant=_refuse_constant), scan_json)
