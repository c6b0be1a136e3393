"""What an importer is given, and what it hands back, whichever tool's file it reads."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import Policy
from contenox_render.syntax.nodes import Node
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.draft import Draft

Fate = Literal["lost", "stricter", "dropped", "dead", "carried"]

HOME_FOLDER = r"(?:(?:/mnt)?/[A-Za-z])?/(?:home|Users)/[^/\s)]+|/root\b"
"""Anyone's, as a file may come from another machine."""


class RuleFate(NamedTuple):
    rule: str
    """As written, but for a credential."""
    list: str
    fate: Fate
    why: str
    origin: Origin


class Request(NamedTuple):
    source: Source
    read: Callable[[str, int], bytes]
    build: Build
    """The workspace as it stands, under the runtime's reading."""
    home: str


class Translation(NamedTuple):
    draft: Draft
    original: Policy | None = None
    """What the envelope must be proved no wider than. With none, `rules` accounts for the file."""
    rules: Sequence[RuleFate] = ()
    notes: Sequence[str] = ()
    unsearchable: Sequence[str] = ()
    """Globs of the files that a search must skip as well."""


class Importer(NamedTuple):
    reads: str
    """The kind of file, in words."""
    knows_content: Callable[[Node], bool]
    knows_file_name: Callable[[str], bool]
    envelope_name: Callable[[str], str]
    """For a file's name."""
    translate: Callable[[Request], Translation]


def without_home(text: str, home: str) -> str:
    """For text that may end up in a file."""
    folders = [re.escape(home) + r"\b"] if home.strip("/") else []
    return re.sub(rf"(?<![\w.*/-])/?(?:{'|'.join((*folders, HOME_FOLDER))})", "~", text)
