"""What a lint rule yields, and the fixes that more than one rule offers."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from contenox_render.inventory.protect import dropped_by_appending, rule_table
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, Related
from contenox_render.model.edit import AppendItems, Edit, Fix, RemoveValue, SetValue
from contenox_render.model.envelope import Grant, StandingRules
from contenox_render.model.origin import KeyPath, Origin
from contenox_render.model.text import hide_credentials, listing, quote
from contenox_render.syntax.nodes import lookup

MOST_RELATED = 5


class Remedy(NamedTuple):
    description: str
    edits: tuple[Edit, ...]
    is_what_was_meant: bool = False
    """Only then is it put to the proof, and applied unasked. Any other is a choice for a person, even if it narrows."""


class Finding(NamedTuple):
    diagnostic: Diagnostic
    cause: Hashable
    """Equal for findings of a code that one change would end. It holds no line, so that it outlasts other edits."""
    opens: bool
    """Something gets through that the user meant to stop."""
    remedy: Remedy | None = None

    @property
    def identity(self) -> tuple[Code, Hashable]:
        return self.diagnostic.code, self.cause

    @property
    def may_fix_itself(self) -> bool:
        return self.remedy is not None and self.remedy.is_what_was_meant


def place_of(origin: Origin | None) -> Hashable:
    return origin and (origin.source.path, origin.path)


def finding(
    code: Code,
    origin: Origin,
    message: str,
    help: str,
    *,
    at_key: bool = False,
    cause: Hashable = None,
    opens: bool = True,
    related: Iterable[Related] = (),
    remedy: Remedy | None = None,
) -> Finding:
    places = tuple(Related(place, hide_credentials(said)) for place, said in islice(related, MOST_RELATED))
    diagnostic = Diagnostic("warning", code, hide_credentials(message), origin, help, at_key, related=places)
    return Finding(diagnostic, cause or place_of(origin), opens, remedy)


def as_remedy(fixes: Iterable[Fix]) -> Remedy | None:
    """The best of them. A guess is a choice for a person."""
    return next((Remedy(fix.description, fix.edits) for fix in fixes), None)


def as_fix(remedy: Remedy, safe: bool = False) -> Fix:
    return Fix(remedy.description, remedy.edits, safe)


def rewriting(origin: Origin, text: str, is_what_was_meant: bool = False) -> Remedy:
    return Remedy(f"write {quote(text)}", (SetValue(origin.source.path, origin.path, text),), is_what_was_meant)


def removing(origin: Origin, entry: str) -> Remedy | None:
    """For an entry of a list; one in a comma-separated value has no place of its own."""
    if not isinstance(origin.path[-1], int):
        return None
    return Remedy(f"remove {quote(entry)}", (RemoveValue(origin.source.path, origin.path),))


def adding_denies(
    subject: Subject, owner: KeyPath, stated: StandingRules | None, rules: Sequence[Mapping[str, object]], why: str = ""
) -> list[Edit]:
    """With the weaker files' rules restated, as the runtime takes a list from the strongest file alone."""
    path, dropped = (*owner, "always_deny"), dropped_by_appending(stated)
    files = listing(dict.fromkeys(rule.origin.source.label for rule in dropped))
    restated = f"Restated from {files}: the runtime replaces that list with this one."
    additions = ((tuple(map(rule_table, dropped)), restated), (tuple(rules), why))
    return [AppendItems(subject.config_file, path, items, comment) for items, comment in additions if items]


def adding_to_grant(
    subject: Subject, grant: Grant, lists: Mapping[str, Iterable[str]], why: str = ""
) -> tuple[Edit, ...]:
    """For a grant that the workspace's file states, as a table or as a bare action."""
    assert subject.build
    file, path = grant.origin.source.path, grant.origin.path
    written = lookup(subject.build.inputs.files[-1], path)
    if written is None or not isinstance(written.value, dict):
        table = {"grant": grant.grant.value} | {key: list(entries) for key, entries in lists.items()}
        return (SetValue(file, path, table, why),)
    edits: list[Edit] = []
    for key, entries in lists.items():
        # A list that is new in this file replaces the weaker file's.
        weaker = [] if key in written.value else [each.value for each in getattr(grant, key)]
        edits.append(AppendItems(file, (*path, key), (*weaker, *entries), "" if edits else why))
    return tuple(edits)
