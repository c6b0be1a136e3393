"""What `render --check` prints when the folder is out of date."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from operator import eq

from contenox_render.model.text import HIDDEN, clip, count, mask_secrets, names_a_secret
from contenox_render.operations.output_folder import FolderUpdate, OutputFolder
from contenox_render.report.console import Colour, Console, shown_path
from contenox_render.syntax.disk import read_file
from contenox_render.syntax.text_file import MIB

_FILES_WITH_A_DIFF = 10
_FILES_NAMED = 40
_LINES_OF_A_CHANGE = 60
_LINES_OF_A_WHOLE_FILE = 6
# difflib takes quadratic time on JSON, whose lines repeat so much.
_MAX_COMPARED_LINES = 2000
_COLOURS: dict[str, Colour] = {"+": "green", "-": "red", "@": "blue"}


def _diff(path: str, old: bytes, new: bytes) -> list[str]:
    from difflib import unified_diff

    if old.replace(b"\r\n", b"\n") == new:
        return ["only the line ends differ: stop git converting them with `*.json eol=lf` in .gitattributes"]
    before, after = (data.decode(errors="replace").split("\n") if data else [] for data in (old, new))
    same = sum(1 for _ in takewhile(bool, map(eq, before, after)))
    before, after = before[: same + _MAX_COMPARED_LINES], after[: same + _MAX_COMPARED_LINES]
    lines = list(unified_diff(before, after, f"{path} (on disk)", f"{path} (rendered)", lineterm=""))
    most = _LINES_OF_A_CHANGE if old and new else _LINES_OF_A_WHOLE_FILE
    return lines if len(lines) <= most else [*lines[:most], "..."]


def _without_secret_values(lines: list[str]) -> Iterator[str]:
    """A condition's key is on another line than its value, and may differ between the two sides."""
    is_secret = {"-": False, "+": False}
    for line in lines:
        found = re.match(r'(.)\s*"(key|value)": ', line)
        sides = [side for side in is_secret if found and found[1] in (side, " ")]
        if found and found[2] == "key":
            is_secret |= dict.fromkeys(sides, names_a_secret(line[found.end() :].strip('", \r')))
        yield found[0] + HIDDEN if found and found[2] == "value" and any(map(is_secret.get, sides)) else line


def print_drift(console: Console, folder: OutputFolder, changes: FolderUpdate, content: Callable[[str], bytes]) -> None:
    kinds = {"changed": changes.changed, "missing": changes.created, "orphaned": changes.removed}
    stale = [(kind, name) for kind, names in kinds.items() for name in names]
    for number, (kind, name) in enumerate(stale[:_FILES_NAMED]):
        path = folder.file(name)
        console.line(f"{kind}: {shown_path(path)}", "bold")
        if kind != "missing" and (os.path.islink(path) or not os.path.isfile(path)):
            console.line("a link or folder is in this file's place")
        elif number < _FILES_WITH_A_DIFF:
            old = b"" if kind == "missing" else read_file(path, 16 * MIB)
            lines = _diff(shown_path(path), old, b"" if kind == "orphaned" else content(name))
            for line in _without_secret_values(lines):
                console.line(clip(mask_secrets(line), 400), _COLOURS.get(line[:1]))
    tally = ", ".join(f"{len(names)} {kind}" for kind, names in kinds.items() if names)
    console.line(f"{count(len(stale), 'file')} out of date ({tally}); run the same command without --check")
