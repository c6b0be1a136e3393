"""Run every lint rule, and report each cause once."""

from collections.abc import Hashable, Iterable, Iterator

from attrs import evolve

from contenox_render.lint import remarks
from contenox_render.lint.finding import MOST_RELATED, Finding
from contenox_render.lint.rules import (
    allowlist_beats_ask,
    deny_bypass,
    dropped_protection,
    exposed_secret,
    false_vouch,
    invisible_character,
    never_matches,
    no_effect,
    not_enforced,
    sandbox_entries,
    secret_in_rule,
    shadowed_rule,
    unanchored_path,
    unknown_tool,
    unread_config,
    unsafe_allowlist,
    wider_than_declared,
    write_bypass,
)
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Related, in_reading_order, unsilenced
from contenox_render.model.origin import Origin
from contenox_render.model.text import count

_RULES = (
    secret_in_rule,
    shadowed_rule,
    allowlist_beats_ask,
    dropped_protection,
    never_matches,
    unanchored_path,
    unknown_tool,
    not_enforced,
    unsafe_allowlist,
    deny_bypass,
    write_bypass,
    false_vouch,
    wider_than_declared,
    unread_config,
    no_effect,
    sandbox_entries,
    invisible_character,
    exposed_secret,
    remarks,
)
# Where one of these is found at the same entry, it says all that there is to say.
_SAID_BY: dict[Code, tuple[Code, ...]] = {
    "unsafe-allowlist": ("never-matches", "write-bypass"),
    "not-enforced": ("never-matches", "invisible-character", "unsafe-allowlist"),
}


def _in_reading_order(findings: Iterable[Finding]) -> list[Finding]:
    by_diagnostic = {each.diagnostic: each for each in findings}
    return [by_diagnostic[each] for each in in_reading_order(by_diagnostic)]


def _as_one(findings: list[Finding]) -> Finding:
    """Merge the findings of one cause into one, at the first place. The others become related places."""
    first, *others = _in_reading_order(findings) if len(findings) > 1 else findings
    if not others:
        return first
    lines = {origin.place(): origin for each in (first, *others) if (origin := each.diagnostic.origin)}
    places = [Related(origin, "also here") for origin in list(lines.values())[1:]]
    message = f"{first.diagnostic.message} (and in {count(len(others), 'more place')})"
    related = (*first.diagnostic.related, *places[:MOST_RELATED])
    return first._replace(diagnostic=evolve(first.diagnostic, message=message, related=related))


def _once_for_each_cause(subject: Subject) -> Iterator[Finding]:
    causes: dict[Hashable, dict[Origin | None, Finding]] = {}
    for rule in _RULES:
        for found in rule.check(subject):
            causes.setdefault(found.identity, {}).setdefault(found.diagnostic.origin, found)
    said = {(found.diagnostic.code, origin) for places in causes.values() for origin, found in places.items()}
    for places in causes.values():
        fresh = [
            found
            for origin, found in places.items()
            if not any((code, origin) in said for code in _SAID_BY.get(found.diagnostic.code, ()))
        ]
        if fresh:
            yield _as_one(fresh)


def _in_own_files(subject: Subject, found: Finding) -> Finding:
    """What is written in home or in the defaults is shared with other workspaces, and so is never edited."""
    origin = found.diagnostic.origin
    is_own = found.remedy and origin and origin.source.layer == "workspace"
    if (
        is_own
        and found.remedy
        and found.remedy.edits
        and all(subject.may_edit(edit.file) for edit in found.remedy.edits)
    ):
        return found
    return found._replace(remedy=None)


def findings_of(subject: Subject) -> list[Finding]:
    """Return one finding for each cause, with those that let something through first."""
    found = _in_reading_order(_once_for_each_cause(subject))
    heard = set(unsilenced(each.diagnostic for each in found))
    kept = [_in_own_files(subject, each) for each in found if each.diagnostic in heard]
    return sorted(kept, key=lambda each: not each.opens)
