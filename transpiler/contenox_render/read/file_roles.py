"""What a file is to us, and whose it is, told from its path."""

import os
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from contenox_render.read.discovery import AGENT_FOLDERS, is_markdown
from contenox_render.read.places import CONFIG_NAME, STATE_FOLDER
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.syntax.file_system import FileSystem
from contenox_render.syntax.paths import ancestors, is_inside

Kind = Literal["config", "tests", "declaration"]


class Role(NamedTuple):
    kind: Kind
    root: str
    """The folder that a command would start from to read the file."""
    tool_folder: str


def _places(root: str) -> Iterator[tuple[str, Role]]:
    yield os.path.join(root, STATE_FOLDER, CONFIG_NAME), Role("config", root, STATE_FOLDER)
    yield os.path.join(root, STATE_FOLDER, TESTS_NAME), Role("tests", root, STATE_FOLDER)
    for folder in AGENT_FOLDERS:
        yield os.path.join(root, folder, "agents"), Role("declaration", root, folder)


def _holds(place: str, role: Role, path: str) -> bool:
    if role.kind == "declaration":
        return is_inside(path, place) and is_markdown(os.path.basename(path))
    return path == place


def role_of(path: str, fs: FileSystem, roots: Iterable[str] = ()) -> Role | None:
    """By the path as it is spelt; failing that, by a link that leads to the file from above it or from `roots`."""
    above = ancestors(os.path.dirname(path))
    for root in above:
        for place, role in _places(root):
            if _holds(place, role, path):
                return role
    real = fs.real(path)
    places = (each for root in dict.fromkeys((*above, *ancestors(real)[1:], *roots)) for each in _places(root))
    return next((role for place, role in places if _holds(fs.real(place), role, real)), None)
