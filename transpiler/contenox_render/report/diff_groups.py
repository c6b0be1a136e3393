"""A diff's changes, grouped by the line that caused them, worst first."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from contenox_render.analysis.diff.change import Change, Direction, Verdict
from contenox_render.analysis.diff.comparison import Compared
from contenox_render.analysis.diff.gravity import gravity
from contenox_render.model.origin import Origin

Section = Direction | Literal["accepted"]

SECTIONS: tuple[Section, ...] = ("wider", "unknown", "accepted", "narrower", "same")

_DIRECTIONS = ("wider", "unknown", "narrower", "same")


class Group(NamedTuple):
    places: list[Origin]
    """Several, where each of many declarations had the same edit."""
    changes: list[tuple[Change, Compared]]
    """Each once, worst first, with the first policy that has it."""
    policies: list[Compared]


def _cause(change: Change) -> Origin | None:
    return change.cause or change.new_origin or change.old_origin


def _section(direction: Direction | Verdict, policy: Compared) -> Section:
    if direction == "equivalent":
        return "same"
    return "accepted" if policy.accepted and direction in ("wider", "unknown") else direction


def _rank(change: Change) -> tuple[int, ...]:
    step = (change.before, change.after) != ("deny", "allow")
    return change.setting != "policy", _DIRECTIONS.index(change.direction), gravity(change), step


def _line(origin: Origin | None) -> object:
    return origin and (origin.source.path, origin.source.label, (position := origin.position()) and position.line)


def _merged(groups: Iterable[Group]) -> list[Group]:
    """The same edit, made in the own files of several agents, is one cause."""
    merged: dict[object, Group] = {}
    for number, group in enumerate(groups):
        first = group.policies[0]
        is_own_file = group.places and first.kind == "policy" and not group.places[0].source.path.endswith(".toml")
        told = tuple((change.identity, change.reason, change.runtime_only) for change, _ in group.changes)
        key = (told, first.compared_with, first.renamed_from, first.accepted) if is_own_file else number
        if (kept := merged.setdefault(key, group)) is not group:
            kept.places.extend(group.places)
            kept.policies.extend(each for each in group.policies if each is not kept.policies[-1])
    return list(merged.values())


def _group(members: list[tuple[Change, Compared]]) -> Group:
    distinct: dict[object, tuple[Change, Compared]] = {}
    for change, policy in members:
        distinct.setdefault((change.identity, change.runtime_only), (change, policy))
    changes = sorted(distinct.values(), key=lambda member: _rank(member[0]))
    policies = {id(policy): policy for _, policy in members}
    place = _cause(members[0][0])
    return Group([place] if place else [], changes, list(policies.values()))


def _sorted_out(policies: Sequence[Compared]) -> Iterator[tuple[Section, object, Change, Compared]]:
    """A policy that came or went is told of in one place, and so are the two halves of a rename."""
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


def grouped(policies: Sequence[Compared]) -> dict[Section, list[Group]]:
    by_cause: dict[Section, dict[object, list[tuple[Change, Compared]]]] = {section: {} for section in SECTIONS}
    for section, cause, change, policy in _sorted_out(policies):
        by_cause[section].setdefault(cause, []).append((change, policy))
    return {
        section: sorted(_merged(map(_group, causes.values())), key=_worst)
        for section, causes in by_cause.items()
        if causes
    }


def _worst(group: Group) -> tuple[int, ...]:
    return min(_rank(change)[1:3] for change, _ in group.changes)
