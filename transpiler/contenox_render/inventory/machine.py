"""Say where other tools' files are looked for, and parse them without ever quoting their content."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import is_inside
from contenox_render.files.text_file import MIB
from contenox_render.model.origin import Origin, Source
from contenox_render.project import Project
from contenox_render.syntax import json_file, toml_file
from contenox_render.syntax.nodes import Node, unchecked_nodes


class Machine(NamedTuple):
    """Where other tools' files are looked for."""

    fs: FileSystem
    environment: Mapping[str, str]
    start: str
    home: str | None
    """With none, neither it nor the machine-wide manifests are read."""

    @classmethod
    def of(cls, project: Project) -> "Machine":
        return cls(project.fs, project.environment, project.start, project.home if project.use_home else None)


MAX_FILE_BYTES = 1 * MIB

Read = Callable[[str, int], bytes]


class Parsed(NamedTuple):
    """A file's data, and its source with the text."""

    data: Any
    source: Source

    def nodes(self) -> Node:
        return unchecked_nodes(self.data, Origin(self.source))


def private_source(path: str, home: str | None, start: str) -> Source:
    """Return a source whose lines are never quoted, named as the user would know it."""
    if home is not None and is_inside(path, home) and (not is_inside(path, start) or len(start) <= len(home)):
        return Source(path, "~/" + os.path.relpath(path, home), "home", private=True)
    if is_inside(path, start):
        return Source(path, os.path.relpath(path, start), "workspace", private=True)
    return Source(path, path, "home", private=True)


def parse_toml(source: Source, read: Read) -> Parsed:
    return Parsed(*toml_file.parse_toml(source, read)[:2])


def parse_json(source: Source, read: Read) -> Parsed:
    return Parsed(*json_file.parse_json(source, read, accept_bom=True, last_key_wins=True, limit=MAX_FILE_BYTES))
