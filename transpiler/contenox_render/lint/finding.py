"""The finding that a lint rule yields, and the fixes that several rules share."""

from collections.abc import Hashable, Iterable
from itertools import islice
from typing import NamedTuple

from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, Related
from contenox_render.model.edit import Edit, Fix, RemoveValue, SetValue
from contenox_render.model.origin import Origin
from contenox_render.model.text import hide_credentials, quote

MOST_RELATED = 5


class Remedy(NamedTuple):
    """An edit that would end a finding. It becomes a safe `Fix` only once it is proved."""

    description: str
    edits: tuple[Edit, ...]
    is_what_was_meant: bool = False
    """The intent is clear, so `lint --fix` may try it. Any other remedy is only offered, even if it narrows."""


class Finding(NamedTuple):
    """A diagnostic, with what lint needs in order to group, rank and fix it."""

    diagnostic: Diagnostic
    cause: Hashable
    """The same for all findings that one change would end. It holds no line number, so other edits leave it alone."""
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
    """Return an origin's file and key path, which stay the same when the file is read again."""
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
    """Make a finding, with credentials hidden. Its cause is its own place unless one is given."""
    places = tuple(Related(place, hide_credentials(said)) for place, said in islice(related, MOST_RELATED))
    diagnostic = Diagnostic("warning", code, hide_credentials(message), origin, help, at_key, related=places)
    return Finding(diagnostic, cause or place_of(origin), opens, remedy)


def as_remedy(fixes: Iterable[Fix]) -> Remedy | None:
    """Return the best of a diagnostic's fixes, as a remedy that is only offered."""
    return next((Remedy(fix.description, fix.edits) for fix in fixes), None)


def as_fix(remedy: Remedy, safe: bool = False) -> Fix:
    return Fix(remedy.description, remedy.edits, safe)


def rewriting(origin: Origin, text: str, is_what_was_meant: bool = False) -> Remedy:
    """Return the remedy that replaces a value with `text`."""
    return Remedy(f"write {quote(text)}", (SetValue(origin.source.path, origin.path, text),), is_what_was_meant)


def removing(origin: Origin, entry: str) -> Remedy | None:
    """Return the remedy that removes a list's entry; None for one inside a comma-separated value."""
    if not isinstance(origin.path[-1], int):
        return None
    return Remedy(f"remove {quote(entry)}", (RemoveValue(origin.source.path, origin.path),))
