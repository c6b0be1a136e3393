"""Regular expressions that would match differently on some Python that we support."""

import ast
import re
from pathlib import Path

import pytest

from contenox_render.read.places import PACKAGE_FOLDER

ESCAPE_OR_CLASS = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]"


def repeats_a_group_possessively(pattern):
    """Python 3.11.2 keeps the text of such a group's last, failed try. `(?>(?:...)*)` is right everywhere."""
    return bool(re.search(r"\)(?:[*+?]|\{[^}]*\})\+", re.sub(ESCAPE_OR_CLASS, "x", pattern)))


def string_literals(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.JoinedStr):  # A part that is filled in may be a group.
            yield "".join(part.value if isinstance(part, ast.Constant) else "()" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("(?:a|b)*+", True), ("(a){2,}+", True), ("(?>(?:a|b)*)", False), ("[()*+]", False), (r"\)++", False)],
)
def test_a_possessive_group_is_recognised(pattern, expected):
    assert repeats_a_group_possessively(pattern) is expected


def test_no_pattern_repeats_a_group_possessively():
    literals = ((path.name, text) for path in Path(PACKAGE_FOLDER).rglob("*.py") for text in string_literals(path))
    assert [each for each in literals if repeats_a_group_possessively(each[1])] == []


def test_a_hardened_starter_loads(ws):
    """`harden` writes a string of several lines, which such a pattern once scanned wrongly."""
    assert ws.run("init").code == 0
    assert ws.run("harden", "--write").code == 0
    assert ws.run("test").code == 0
