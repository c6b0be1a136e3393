"""Edits of users' files, as unified diffs."""

from collections.abc import Iterable

from contenox_render.model.text import mask_secrets
from contenox_render.operations.saving import FileChange
from contenox_render.report.console import Colour, Console, shown_path

_COLOURS: dict[str, Colour] = {"+": "green", "-": "red", "@": "blue"}


def masked_diff(change: FileChange) -> list[str]:
    return [line[:1] + mask_secrets(line[1:]) for line in change.diff(shown_path(change.path))]


def print_file_changes(console: Console, changes: Iterable[FileChange]) -> None:
    for change in changes:
        for line in masked_diff(change):
            console.line(line.replace("\t", "    "), _COLOURS.get(line[:1]))
