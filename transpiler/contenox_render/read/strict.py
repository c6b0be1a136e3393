"""Structure nodes into the model with cattrs, coercing nothing and collecting every error.

The hooks are our own because generated ones lose the valid part of a table, which later checks still need.
"""

import re
from collections.abc import Callable, Collection, Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
from cattrs import BaseConverter

from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.edit import Fix, respelt
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.table import REQUIRED, AtMost, Between, Matching, Table, keys_of
from contenox_render.model.text import asking_if, dotted, listing, nearest, quote, toml_string
from contenox_render.syntax.nodes import Node, describe, kind_of

T = TypeVar("T")
Hook = Callable[[Node, Any], Any]

# Words that people reach for, though they are spelt nothing like the right one.
_SYNONYMS = {
    "ask": "approve",
    "prompt": "approve",
    "confirm": "approve",
    "block": "deny",
    "forbid": "deny",
    "permit": "allow",
    "allowlist": "prefix_allowlist",
    "whitelist": "prefix_allowlist",
    "denylist": "blacklist",
    "action": "grant",
    "parent": "extends",
    "inherits": "extends",
    "bash": "shell",
    "equals": "eq",
}


def subject(node: Node) -> str:
    """Name a node's key for a message."""
    return dotted(node.origin.path) or "the file"


def _about(code: Code, node: Node, joint: str, reason: str, help: str = "", fixes: tuple[Fix, ...] = ()) -> Invalid:
    message = f"{subject(node)}{joint}{reason}"
    return Invalid(Diagnostic("error", code, message, node.origin, help, reason=reason, fixes=fixes))


def wrong_type(node: Node, expected: str, help: str = "") -> Invalid:
    """Return the error for a value that is not of the expected type."""
    found, kind = describe(node), kind_of(node.value)
    found = kind if found == kind else f"{kind}, {found}"
    return _about("wrong-type", node, " ", f"must be {expected}, but is {found}", help)


def bad_value(node: Node, complaint: str, help: str = "", fixes: tuple[Fix, ...] = ()) -> Invalid:
    """Return the error for a value that has the right type, but is not accepted."""
    shown = "the value" if describe(node) == kind_of(node.value) else describe(node)
    return _about("bad-value", node, ": ", f"{shown} {complaint}", help, fixes)


def _guess(word: str, accepted: Collection[str]) -> str | None:
    return _SYNONYMS[word.lower()] if _SYNONYMS.get(word.lower()) in accepted else nearest(word, accepted)


def _scalar(node: Node, kind: type) -> Any:
    if type(node.value) is kind:
        return node.value
    help = ""
    if kind is str and isinstance(node.value, int | float):
        help = "put it in quotes"
    elif isinstance(node.value, str) and re.fullmatch("true|false" if kind is bool else r"-?\d+", node.value):
        help = "remove the quotes"
    elif isinstance(node.value, list):
        help = "write one value, without brackets"
    elif kind is bool:
        help = "write true or false"
    elif kind is int:
        help = "write a whole number in digits, such as 2_000_000"
    raise wrong_type(node, kind_of(kind()), help)


def string(node: Node) -> str:
    """Return a node's text. Raises `Invalid` for any other type."""
    text: str = _scalar(node, str)
    return text


def _choice(node: Node, kind: Any) -> str:
    words = get_args(kind)
    if isinstance(node.value, str) and node.value in words:
        return node.value
    accepted = listing(map(toml_string, words), "or")
    if not isinstance(node.value, str):
        raise wrong_type(node, accepted)
    guess = None if node.origin.source.private else _guess(node.value, words)
    raise bad_value(node, "is not accepted here", f"{asking_if(guess)}write {accepted}", respelt(node.origin, guess))


def _check_bound(node: Node, bound: object) -> None:
    if isinstance(bound, Matching) and not re.fullmatch(bound.pattern, node.value):
        raise bad_value(node, f"is not {bound.meaning}", bound.fix)
    if isinstance(bound, Between) and not bound.low <= node.value <= bound.high:
        low, high = bound
        accepted = f"{low} or more" if high == Between(low).high else f"a number from {low} to {high}"
        raise bad_value(node, "is out of range", f"write {low if low == high else accepted}")
    if isinstance(bound, AtMost) and len(node.value) > bound.entries:
        raise _about("limit", node, " ", f"has {len(node.value)} entries; the limit is {bound.entries}")


def _gather(jobs: Iterable[tuple[Any, Node, Hook, Any]], faults: list[Diagnostic]) -> dict[Any, Any]:
    """Run each (name, node, hook, type), keeping what is valid and going on past what is not."""
    done = {}
    for name, node, hook, kind in jobs:
        try:
            done[name] = hook(node, kind)
        except Invalid as invalid:
            faults += invalid.diagnostics
            if invalid.salvaged is not None:
                done[name] = invalid.salvaged
    return done


def _unless(faults: list[Diagnostic], result: T) -> T:
    if faults:
        raise Invalid(*faults, salvaged=result)
    return result


def without_none(kind: Any) -> Any:
    """Return `X` for `X | None`. A key is optional by being left out, never by a value."""
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (member for member in get_args(kind) if member is not NoneType)
    return kind


class StrictReader:
    """Structures nodes into `Table` classes. An unknown key or a wrong type is an error, never a guess.

    `sugar` rewrites a node before a class is read from it; `checks` look across the keys of a valid one.
    """

    def __init__(self) -> None:
        self.sugar: dict[type, Callable[[Node], Node]] = {}
        self.checks: dict[type, Callable[[Any], Iterable[Diagnostic]]] = {}
        self._converter = converter = BaseConverter()
        for kind in (str, int, bool):
            converter.register_structure_hook(kind, _scalar)
        converter.register_structure_hook_func(lambda kind: kind is Any, lambda node, _: node.value)
        converter.register_structure_hook_factory(attrs.has, self._table)
        factories: dict[object, Callable[[Any], Hook]] = {
            Literal: lambda _: _choice,
            Stated: self._stated,
            Annotated: self._bounded,
            tuple: self._list,
            dict: self._mapping,
        }
        converter.register_structure_hook_factory(
            lambda kind: get_origin(kind) in factories, lambda kind: factories[get_origin(kind)](kind)
        )

    def register(self, kind: object, parse: Callable[[Node], object]) -> None:
        """Set the function that reads a `NewType`."""
        self._converter.register_structure_hook_func(lambda each: each is kind, lambda node, _: parse(node))

    def read(self, node: Node, kind: type[T]) -> T:
        """Structure a node. Raises `Invalid` with every error, and with the part that was valid."""
        return self._converter.structure(node, kind)

    def _hook(self, kind: Any) -> Hook:
        return self._converter.get_structure_hook(kind)

    def _stated(self, kind: Any) -> Hook:
        (inner,) = get_args(kind)
        hook = self._hook(inner)

        def structure(node: Node, _: Any) -> Node:
            try:
                value = hook(node, inner)
            except Invalid as invalid:
                raise Invalid(*invalid.diagnostics) from None
            return node if value is node.value else Stated(value, node.origin)

        return structure

    def _bounded(self, kind: Any) -> Hook:
        inner, *bounds = get_args(kind)
        hook = self._hook(inner)

        def structure(node: Node, _: Any) -> Any:
            value = hook(node, inner)
            for bound in bounds:
                _check_bound(node, bound)
            return value

        return structure

    def _list(self, kind: Any) -> Hook:
        inner = get_args(kind)[0]
        hook = self._hook(inner)

        def structure(node: Node, _: Any) -> tuple[Any, ...]:
            if not isinstance(node.value, list):
                is_header = isinstance(node.value, dict) and attrs.has(inner)
                header = f"each entry takes double brackets, as in [[{subject(node)}]]"
                help = header if is_header else "put it in [brackets]"
                raise wrong_type(node, "a list", help)
            faults: list[Diagnostic] = []
            items = _gather(((index, item, hook, inner) for index, item in enumerate(node.value)), faults)
            return _unless(faults, tuple(items.values()))

        return structure

    def _mapping(self, kind: Any) -> Hook:
        name_kind, inner = get_args(kind)
        hook, name_rules = self._hook(inner), get_args(name_kind)[1:]

        def structure(node: Node, _: Any) -> dict[str, Any]:
            if not isinstance(node.value, dict):
                raise _not_a_table(node, "it holds name = value pairs")
            faults = [
                error("bad-name", child.origin, f"{quote(name)} is not {rule.meaning}", rule.fix, at_key=True)
                for rule in name_rules
                for name, child in node.value.items()
                if not re.fullmatch(rule.pattern, name)
            ]
            entries = _gather(((name, child, hook, inner) for name, child in node.value.items()), faults)
            return _unless(faults, entries)

        return structure

    def _table(self, table: type[Table]) -> Hook:
        kinds = {field.name: without_none(field.type) for field in keys_of(table)}
        required = dict.fromkeys(field.name for field in keys_of(table) if field.default is REQUIRED)
        hooks = {name: self._hook(kind) for name, kind in kinds.items()}

        def structure(node: Node, _: Any) -> Table:
            if table in self.sugar:
                node = self.sugar[table](node)
            written = node.value
            if not isinstance(written, dict):
                raise _not_a_table(node, f"its keys are {listing(kinds)}")
            known = [(name, child, hooks[name], kinds[name]) for name, child in written.items() if name in kinds]
            faults: list[Diagnostic] = []
            if len(known) < len(written) or not written.keys() >= required.keys():
                faults += [_unknown_key(child.origin, kinds) for name, child in written.items() if name not in kinds]
                faults += [_missing_key(node.origin, name) for name in required if name not in written]
            values = _gather(known, faults)
            if faults and not all(name in values for name in required):
                raise Invalid(*faults)
            result = table(origin=node.origin, **values)
            if not faults and table in self.checks:
                faults += self.checks[table](result)
            return _unless(faults, result)

        return structure


def _not_a_table(node: Node, help: str) -> Invalid:
    source, path = node.origin
    span = source.layout.values.get(path)
    if span and source.text.startswith("[[", span[0]) and path in source.layout.keys:
        is_header = span[0] < source.layout.keys[path][0]
        help = f"a table's header takes single brackets: [{subject(node)}]" if is_header else help
    return wrong_type(node, "a table", help)


def _unknown_key(origin: Origin, accepted: Collection[str]) -> Diagnostic:
    name, table = str(origin.path[-1]), origin.path[:-1]
    where = f"in {dotted(table)}" if table else "at the top level"
    guess = _guess(name, accepted)
    message, help = f"unknown key {quote(name)} {where}", f"{asking_if(guess)}the keys here are {listing(accepted)}"
    fixes = respelt(origin, guess, at_key=True)
    return Diagnostic("error", "unknown-key", message, origin, help, at_key=True, reason="unknown key", fixes=fixes)


def _missing_key(table: Origin, name: str) -> Diagnostic:
    message = f"{dotted(table.path) or 'the file'} lacks the key {quote(name)}"
    return Diagnostic("error", "missing-key", message, table.child(name), reason="is required")
