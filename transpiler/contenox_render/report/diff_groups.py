"""A diff's changes, grouped by the line that caused them, worst first."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from contenox_render.analysis.diff.change import Change, Direction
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


def _cause(change: Change, policy: Compared) -> Origin | None:
    if policy.is_new or policy.is_gone:
        change = next(each for each in policy.changes if each.setting == "policy")
    return change.cause or change.new_origin or change.old_origin


def _section(change: Change, policy: Compared) -> Section:
    """A policy that came or went is told of in one place."""
    direction = change.direction
    if policy.is_new or policy.is_gone:
        direction = "same" if policy.verdict == "equivalent" else policy.verdict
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


def _group(place: Origin | None, members: list[tuple[Change, Compared]]) -> Group:
    distinct: dict[object, tuple[Change, Compared]] = {}
    for change, policy in members:
        distinct.setdefault((change.identity, change.runtime_only), (change, policy))
    changes = sorted(distinct.values(), key=lambda member: _rank(member[0]))
    policies = {id(policy): policy for _, policy in members}
    return Group([place] if place else [], changes, list(policies.values()))


def grouped(policies: Iterable[Compared]) -> dict[Section, list[Group]]:
    by_cause: dict[Section, dict[object, list[tuple[Change, Compared]]]] = {section: {} for section in SECTIONS}
    for policy in policies:
        is_whole = policy.is_new or policy.is_gone
        whole = (_section(policy.changes[0], policy), id(policy)) if is_whole else None
        for change in policy.changes:
            section, key = whole or (_section(change, policy), (_line(_cause(change, policy)), policy.accepted))
            by_cause[section].setdefault(key, []).append((change, policy))
    sections = {
        section: _merged(_group(_cause(*members[0]), members) for members in causes.values())
        for section, causes in by_cause.items()
    }
    for groups in sections.values():
        groups.sort(key=lambda group: min(_rank(change)[1:3] for change, _ in group.changes))
    return {section: groups for section, groups in sections.items() if groups}
