"""Edits that more than one rule offers."""

from collections.abc import Iterable, Mapping, Sequence

from contenox_render.analysis.lint.finding import Remedy
from contenox_render.analysis.lint.subject import Subject
from contenox_render.analysis.protection import dropped_by_appending, rule_table
from contenox_render.model.edit import AppendItems, Edit, RemoveValue, SetValue
from contenox_render.model.envelope import Grant, StandingRules
from contenox_render.model.origin import KeyPath, Origin
from contenox_render.model.text import listing, quote
from contenox_render.syntax.nodes import lookup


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
