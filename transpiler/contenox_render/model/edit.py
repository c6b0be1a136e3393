"""Changes to a user's file, as data. `file` is an absolute path; a key path is TOML's, as that file has it."""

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
    file: str
    path: KeyPath


class RenameKey(NamedTuple):
    file: str
    path: KeyPath
    name: str


class ReplaceText(NamedTuple):
    """For a file of any kind. The span counts in `Source.text`, which has no BOM and only LF line ends."""

    file: str
    span: Span
    text: str


Edit = SetValue | AppendItems | RemoveValue | RenameKey | ReplaceText


class Fix(NamedTuple):
    description: str
    edits: tuple[Edit, ...]
    safe: bool = False
    """True only once proved: the finding goes, none comes, and nothing gets wider."""


def _in_frontmatter(origin: Origin, span: Span | None, guess: str) -> tuple[Fix, ...]:
    plain = guess if re.fullmatch(r"[A-Za-z_][\w.-]*", guess) else toml_string(guess)
    return (Fix(f"write {quote(guess)}", (ReplaceText(origin.source.path, span, plain),)),) if span else ()


def respelt(origin: Origin, guess: str | None, at_key: bool = False) -> tuple[Fix, ...]:
    """The fix that goes with a "did you mean", for a key or a value in a TOML file or a declaration."""
    file = origin.source.path
    if guess and file.lower().endswith(".md"):
        return _in_frontmatter(origin, origin.span(at_key), guess)
    if guess is None or not file.endswith(".toml"):
        return ()
    edit = RenameKey(file, origin.path, guess) if at_key else SetValue(file, origin.path, guess)
    return (Fix(f"write {quote(guess)}", (edit,)),)


def respelt_entry(origin: Origin, written: str, guess: str | None) -> tuple[Fix, ...]:
    """For one name in a declaration's list, which may be a single string with commas."""
    value = origin.span() if guess else None
    whole_name = rf"(?<![\w.!-]){re.escape(written)}(?![\w.-])"
    found = re.compile(whole_name).search(origin.source.text, value[0]) if value else None
    return _in_frontmatter(origin, found.span(), guess) if found and guess else ()
