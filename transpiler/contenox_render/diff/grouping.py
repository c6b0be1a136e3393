"""Arrange a report's changes for a reader: by direction, then by the line that caused them, worst first."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from contenox_render.diff.change import Change, Compared, Direction, Verdict, severity
from contenox_render.model.origin import Origin

Section = Direction | Literal["accepted"]

SECTIONS: tuple[Section, ...] = ("wider", "unknown", "accepted", "narrower", "same")

_DIRECTIONS = ("wider", "unknown", "narrower", "same")


class Item(NamedTuple):
    """One change, and the policies that have it."""

    change: Change
    policies: list[Compared]


class Group(NamedTuple):
    """The changes that one edited line caused."""

    places: list[Origin]
    """That line. There are several where many declarations had the same edit."""
    items: list[Item]
    """Worst first."""
    policies: list[Compared]


def _cause(change: Change) -> Origin | None:
    return change.cause or change.new_origin or change.old_origin


def _section(direction: Direction | Verdict, policy: Compared) -> Section:
    if direction == "equivalent":
        return "same"
    return "accepted" if policy.accepted and direction in ("wider", "unknown") else direction


def _rank(item: Item) -> tuple[int, ...]:
    change = item.change
    step = (change.before, change.after) != ("deny", "allow")
    direction = _DIRECTIONS.index(change.direction)
    return change.setting != "policy", direction, severity(change), not change.opens_an_ability, step


def _line(origin: Origin | None) -> object:
    return origin and (origin.source.path, origin.source.label, (position := origin.position()) and position.line)


def _merged(groups: Iterable[Group]) -> list[Group]:
    """Join the groups of agents whose own files all had the same edit."""
    merged: dict[object, Group] = {}
    for number, group in enumerate(groups):
        first = group.policies[0]
        is_own_file = group.places and first.kind == "policy" and not group.places[0].source.path.endswith(".toml")
        told = tuple((change.identity, change.reason, change.runtime_only) for change, _ in group.items)
        key = (told, first.compared_with, first.renamed_from, first.accepted) if is_own_file else number
        if (kept := merged.setdefault(key, group)) is not group:
            kept.places.extend(group.places)
            pairs = [(own.policies, other.policies) for own, other in zip(kept.items, group.items, strict=True)]
            for policies, more in (*pairs, (kept.policies, group.policies)):
                policies.extend(each for each in more if each is not policies[-1])
    return list(merged.values())


def _group(members: list[tuple[Change, Compared]]) -> Group:
    items: dict[object, Item] = {}
    for change, policy in members:
        key = change.identity, change.runtime_only
        having = items.setdefault(key, Item(change, [policy])).policies
        if having[-1] is not policy:
            having.append(policy)
        if change.opens_an_ability:
            items[key] = Item(change, having)
    policies = {id(policy): policy for _, policy in members}
    place = _cause(members[0][0])
    return Group([place] if place else [], sorted(items.values(), key=_rank), list(policies.values()))


def _sorted_out(policies: Sequence[Compared]) -> Iterator[tuple[Section, object, Change, Compared]]:
    """Yield each change with its section and cause. A new, removed or renamed policy stays in one piece."""
    gone = {(each.workspace, each.name): each for each in policies if each.is_gone}
    renamed = {(each.workspace, each.renamed_from) for each in policies if each.renamed_from}
    for policy in policies:
        if not (policy.is_new or policy.is_gone):
            for change in policy.changes:
                yield _section(change.direction, policy), (_line(_cause(change)), policy.accepted), change, policy
        elif (policy.workspace, policy.name) not in renamed:
            old = gone.get((policy.workspace, policy.renamed_from))
            halves = [policy, old] if old and old.needs_acceptance else [policy]
            section = min((_section(each.verdict, each) for each in halves), key=SECTIONS.index)
            yield from ((section, id(policy), change, each) for each in halves for change in each.changes)


def _worst(group: Group) -> tuple[int, ...]:
    return min(_rank(item)[1:4] for item in group.items)


def grouped(policies: Sequence[Compared]) -> dict[Section, list[Group]]:
    """Return every change, once, in the sections that have any."""
    by_cause: dict[Section, dict[object, list[tuple[Change, Compared]]]] = {section: {} for section in SECTIONS}
    for section, cause, change, policy in _sorted_out(policies):
        by_cause[section].setdefault(cause, []).append((change, policy))
    return {
        section: sorted(_merged(map(_group, causes.values())), key=_worst)
        for section, causes in by_cause.items()
        if causes
    }


def count_changes(groups: Iterable[Group]) -> int:
    return sum(len(group.items) for group in groups)
