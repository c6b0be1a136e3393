"""Laying one part of the model over another."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

from contenox_render.model.config import Reading
from contenox_render.model.envelope import Grant, StandingRule, StandingRules
from contenox_render.model.table import Table, key_names

T = TypeVar("T")


def overlay(weak: T, strong: T) -> T:
    """Key by key, at every depth. A grant is one value, so it replaces the weaker one whole."""
    if strong is None or weak is None:
        return weak if strong is None else strong
    if isinstance(weak, dict) and isinstance(strong, dict):
        if not strong:
            return weak
        return cast(T, weak | {name: overlay(weak.get(name), value) for name, value in strong.items()})
    if isinstance(strong, Table) and not isinstance(strong, Grant):
        return cast(T, _overlaid_table(weak, strong))
    return strong


def _overlaid_table(weak: object, strong: Table) -> Table:
    values: dict[str, Any] = {"origin": strong.origin}
    for name in key_names(strong):
        below, above = getattr(weak, name), getattr(strong, name)
        values[name] = below if above is None else overlay(below, above)
    return type(strong)(**values)


def stated_rules(rules: StandingRules | None, reading: Reading) -> tuple[StandingRule, ...]:
    """A list's rules. The runtime keeps only those of the strongest file that sets the list."""
    if rules is None:
        return ()
    if reading == "runtime":
        return tuple(rule for rule in rules.value if rule.origin.source is rules.origin.source)
    return rules.value


def without_duplicates(*lists: Iterable[StandingRule]) -> tuple[StandingRule, ...]:
    unique: dict[tuple[object, ...], StandingRule] = {}
    for rules in lists:
        for rule in rules:
            unique.setdefault(rule.identity, rule)
    return tuple(unique.values())
