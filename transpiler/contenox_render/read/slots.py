"""What may stand at a key path, by the classes that the reader and the schema are derived from."""

from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from contenox_render.model.envelope import Grant
from contenox_render.model.origin import KeyPath, Stated
from contenox_render.model.policy import Action
from contenox_render.model.table import Table, keys_of
from contenox_render.read.strict import without_none


class Slot(NamedTuple):
    kind: Any
    """Of the value; in a list, of each entry."""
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
        """Then an action may stand for the whole table."""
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
