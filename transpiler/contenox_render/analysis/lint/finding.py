"""What a lint rule yields: a diagnostic, with what it takes to group, order and fix it."""

from collections.abc import Hashable, Iterable
from itertools import islice
from typing import NamedTuple

from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, Related
from contenox_render.model.edit import Edit, Fix
from contenox_render.model.origin import Origin
from contenox_render.model.text import hide_credentials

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
