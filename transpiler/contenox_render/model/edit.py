"""Changes to a user's file, as data. `file` is an absolute path; a key path is TOML's, as that file has it."""

from typing import NamedTuple

from contenox_render.model.origin import KeyPath, Origin, Span
from contenox_render.model.text import quote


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


def respelt(origin: Origin, guess: str | None, at_key: bool = False) -> tuple[Fix, ...]:
    """The fix that goes with a "did you mean", for a key or a value in a TOML file."""
    file = origin.source.path
    if guess is None or not file.endswith(".toml"):
        return ()
    edit = RenameKey(file, origin.path, guess) if at_key else SetValue(file, origin.path, guess)
    return (Fix(f"write {quote(guess)}", (edit,)),)
