"""Declare the keys of a user's file once, for the strict reader, the JSON Schema and the editor."""

from functools import cache
from typing import Any, NamedTuple

from attrs import NOTHING, Attribute, field, fields, frozen

from contenox_render.model.origin import Origin

REQUIRED = NOTHING


class Between(NamedTuple):
    """Bounds for an integer, both included."""

    low: int
    high: int = 2**63 - 1


class Matching(NamedTuple):
    """A pattern that the whole of a string must match, and the same in words."""

    pattern: str
    meaning: str
    fix: str = ""


class AtMost(NamedTuple):
    """A bound on the entries of a list or table."""

    entries: int


@frozen(eq=False, repr=False, kw_only=True)
class Table:
    """A table in a user's file. Each field of a subclass is one key, declared with `key`."""

    origin: Origin


def key(description: str = "", default: object = None) -> Any:
    """Declare one key of a table. `None` stands for "not written", so that `0` and `false` count as values."""
    metadata = {"description": description}
    if isinstance(default, dict):
        return field(factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def keys_of(table: type[Table]) -> "tuple[Attribute[Any], ...]":
    """Return the attrs fields that stand for keys."""
    return tuple(fields(table))[1:]  # The first field is the origin.


@cache
def _key_names(table: type[Table]) -> tuple[str, ...]:
    return tuple(each.name for each in keys_of(table))


def key_names(table: Table) -> tuple[str, ...]:
    return _key_names(type(table))  # type: ignore[arg-type]


def stated_keys(table: Table | None) -> dict[str, Any]:
    """Return the keys that some file wrote, with their values, in the order that the class declares them."""
    if table is None:
        return {}
    return {name: value for name in key_names(table) if (value := getattr(table, name)) is not None and value != {}}


def sets_any_key(table: Table | None) -> bool:
    return bool(stated_keys(table))
