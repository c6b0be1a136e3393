"""Tell which of our files a path is, which keys and values it takes, and what a declaration's fields mean."""

import os
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import ancestors, is_inside
from contenox_render.model.envelope import Grant
from contenox_render.model.origin import KeyPath, Stated
from contenox_render.model.policy import Action
from contenox_render.model.table import Table, keys_of
from contenox_render.read.declaration import FIELDS, MODES
from contenox_render.read.discovery import AGENT_FOLDERS, SHARED_FOLDER, is_markdown
from contenox_render.read.places import CONFIG_NAME, STATE_FOLDER
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.read.strict import without_none

Kind = Literal["config", "tests", "declaration"]


class Role(NamedTuple):
    """Which of our files a path is, and of which workspace."""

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
    """Return a file's role by its path or, failing that, by a link to it from a folder above it or in `roots`."""
    above = ancestors(os.path.dirname(path))
    for root in above:
        for place, role in _places(root):
            if _holds(place, role, path):
                return role
    real = fs.real(path)
    places = (each for root in dict.fromkeys((*above, *ancestors(real)[1:], *roots)) for each in _places(root))
    return next((role for place, role in places if _holds(fs.real(place), role, real)), None)


class Slot(NamedTuple):
    """What may stand at one key path."""

    kind: Any
    """The type of the value or, for a list, of each entry."""
    is_list: bool = False
    owner: type[Table] | None = None
    key: str = ""
    """The last of `owner`'s own keys on the way here."""
    description: str = ""
    depth: int = 0
    """How many names of the user's choosing follow that key."""

    @property
    def table(self) -> type[Table] | None:
        return self.kind if isinstance(self.kind, type) and issubclass(self.kind, Table) else None

    @property
    def has_keys(self) -> bool:
        return self.table is not None or get_origin(self.kind) is dict

    @property
    def is_grant(self) -> bool:
        """Whether it is a grant, for which a bare action may be written."""
        return self.table is not None and issubclass(self.table, Grant)

    @property
    def choices(self) -> tuple[str, ...]:
        """The values, where they are few and fixed."""
        if self.kind is bool:
            return "true", "false"
        kind = Action if self.is_grant else self.kind
        return tuple(filter(None, get_args(kind))) if get_origin(kind) is Literal else ()

    def keys(self) -> dict[str, "Slot"]:
        return {
            key.name: Slot(*_unwrapped(key.type), self.table, key.name, key.metadata["description"])
            for key in (keys_of(self.table) if self.table else ())
        }

    def child(self, name: str) -> "Slot | None":
        if get_origin(self.kind) is not dict:
            return self.keys().get(name)
        kind, is_list = _unwrapped(get_args(self.kind)[1])
        return self._replace(kind=kind, is_list=is_list, depth=self.depth + 1)


def _unwrapped(kind: Any) -> tuple[Any, bool]:
    """The type without what is wrapped around it, and whether a list was."""
    is_list = False
    while True:
        kind = without_none(kind)
        kind = getattr(kind, "__supertype__", kind)
        form: object = get_origin(kind)
        if form not in (Stated, Annotated, tuple):
            return kind, is_list
        kind, is_list = get_args(kind)[0], is_list or form is tuple


def slot_at(root: type[Table], path: KeyPath) -> Slot | None:
    slot: Slot | None = Slot(root)
    for step in path:
        if slot and isinstance(step, str):
            slot = slot.child(step)
    return slot


MEANINGS = {
    "name": "The agent's name. Its id, and the names of its files, are made from it.",
    "description": "What the agent is for.",
    "tools": "The tools that it gets, each with the rest of its toolset. Left out or left empty, it gets them all.",
    "permissionMode": "Chooses the envelope that the agent's policy starts from (its posture).",
    "model": "A name from [models]. It counts only with routing.pin_model.",
    "disallowedTools": "Tools that are hidden from the agent.",
    "posture": "The envelope that the agent's policy starts from. It overrides permissionMode.",
    "effort": "The reasoning effort, in place of chain.think.",
    "maxTurns": "Lowers the agent's budget of tool calls.",
    "mcpServers": "A list grants existing toolsets by name. A mapping brings servers, which start without being asked.",
    "remoteTools": "OpenAPI services that the agent brings, each with its url.",
    "mainAgent": "true, without subagent, makes it a primary agent instead of a mission agent.",
    "subagent": "true keeps it a mission agent, whatever mainAgent says.",
    "default": "In a tree's agent.md with branches: the subfolder for a request that fits no other.",
}
FLAGS = ("mainAgent", "subagent")


def fields_in(tool_folder: str) -> list[str]:
    """Return the fields that a declaration in this folder may have. Only `.agents` takes both formats."""
    formats = FIELDS.values() if tool_folder == SHARED_FOLDER else [FIELDS["claude-code"]]
    return list(dict.fromkeys(name for fields in formats for name in fields))


def modes_in(tool_folder: str) -> dict[str, str]:
    """Each permission mode, with its posture."""
    return MODES["claude-code"] | (MODES["antigravity"] if tool_folder == SHARED_FOLDER else {})
