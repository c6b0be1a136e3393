"""Describe changes to a user's file as data, for `edit/edits.py` to apply. `file` is always an absolute path."""

import re
from typing import NamedTuple

from contenox_render.model.origin import KeyPath, Origin, Span
from contenox_render.model.text import quote, toml_string


class SetValue(NamedTuple):
    """Replaces a value, or adds it with the tables on its way. The file need not exist."""

    file: str
    path: KeyPath
    value: object
    comment: str = ""


class AppendItems(NamedTuple):
    """Adds to the end of a list, which is made if it is missing."""

    file: str
    path: KeyPath
    items: tuple[object, ...]
    comment: str = ""


class RemoveValue(NamedTuple):
    """Removes a key or an entry of a list, if it is there."""

    file: str
    path: KeyPath


class RenameKey(NamedTuple):
    """Gives the last key of `path` another name."""

    file: str
    path: KeyPath
    name: str


class ReplaceText(NamedTuple):
    """Replaces text in a file of any kind. The span counts in `Source.text`: no BOM, and LF line ends."""

    file: str
    span: Span
    text: str


Edit = SetValue | AppendItems | RemoveValue | RenameKey | ReplaceText


class Fix(NamedTuple):
    """Edits that would end a diagnostic."""

    description: str
    edits: tuple[Edit, ...]
    safe: bool = False
    """True only once proved: the finding goes, none comes, and nothing gets wider."""


def _in_frontmatter(origin: Origin, span: Span | None, guess: str) -> tuple[Fix, ...]:
    plain = guess if re.fullmatch(r"[A-Za-z_][\w.-]*", guess) else toml_string(guess)
    return (Fix(f"write {quote(guess)}", (ReplaceText(origin.source.path, span, plain),)),) if span else ()


def respelt(origin: Origin, guess: str | None, at_key: bool = False) -> tuple[Fix, ...]:
    """Return the fix that goes with a "did you mean", for a key or a value in a TOML file or a declaration."""
    file = origin.source.path
    if guess and file.lower().endswith(".md"):
        return _in_frontmatter(origin, origin.span(at_key), guess)
    if guess is None or not file.endswith(".toml"):
        return ()
    edit = RenameKey(file, origin.path, guess) if at_key else SetValue(file, origin.path, guess)
    return (Fix(f"write {quote(guess)}", (edit,)),)


def respelt_entry(origin: Origin, written: str, guess: str | None) -> tuple[Fix, ...]:
    """Return the fix for one misspelt name in a declaration's list, which may be one string with commas."""
    value = origin.span() if guess else None
    whole_name = rf"(?<![\w.!-]){re.escape(written)}(?![\w.-])"
    found = re.compile(whole_name).search(origin.source.text, value[0]) if value else None
    return _in_frontmatter(origin, found.span(), guess) if found and guess else ()
