"""Parsing another tool's file, which may hold a secret anywhere and is not bound by the limits of `agents.toml`."""

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from attrs import evolve

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin, Source, Stated
from contenox_render.syntax import toml_file
from contenox_render.syntax.nodes import MAX_DEPTH, Node
from contenox_render.syntax.paths import is_inside
from contenox_render.syntax.positions import scan_json
from contenox_render.syntax.text_file import BOM, MIB, read_text

MAX_FILE_BYTES = 1 * MIB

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


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def parse_toml(source: Source, read: Read) -> Parsed:
    return Parsed(*toml_file.parse_toml(source, read)[:2])


def parse_json(source: Source, read: Read) -> Parsed:
    source = evolve(source, text=read_text(source, read, MAX_FILE_BYTES).removeprefix(BOM).replace("\r\n", "\n"))
    try:
        data = json.loads(source.text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as fault:
        raise Invalid(Diagnostic("error", "syntax", "invalid JSON", Origin(source), span=(fault.pos,) * 2)) from None
    except (RecursionError, ValueError):
        message = "the file is nested too deep, or holds a number that JSON cannot carry"
        raise Invalid(error("limit", Origin(source), message)) from None
    return Parsed(data, evolve(source, scan=scan_json))
