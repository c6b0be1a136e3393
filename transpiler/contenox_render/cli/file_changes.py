"""Print changes to users' files as unified diffs."""

import os
from collections.abc import Iterable

from contenox_render.cli.console import Colour, Console
from contenox_render.edit.saving import FileChange, masked_diff

_COLOURS: dict[str, Colour] = {"+": "green", "-": "red", "@": "blue"}


def print_file_changes(console: Console, changes: Iterable[FileChange]) -> None:
    """Print each change, with secrets hidden."""
    for change in changes:
        for line in masked_diff(change, os.getcwd()):
            console.line(line.replace("\t", "    "), _COLOURS.get(line[:1]))
