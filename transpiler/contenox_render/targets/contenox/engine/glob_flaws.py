"""Globs that cannot match what their writer meant."""

import re
from typing import NamedTuple

from contenox_render.model.text import quote
from contenox_render.targets.contenox.engine.glob_syntax import CharSet, Pattern, sample_patterns

HOME_FOLDER = r"(?:~[^/]*|\$HOME|\$\{?HOME\}?)/|~$"


class Flaw(NamedTuple):
    reason: str
    fix: str


def _pattern_flaw(pattern: Pattern) -> Flaw | None:
    text = pattern.text
    if home := re.match(HOME_FOLDER, text):
        rest = text[home.end() :].removeprefix("**/")
        fix = f"write {quote('**/' + rest)}" if rest.strip("*/") else "write the folder's absolute path"
        return Flaw("the runtime does not expand ~ or $HOME", fix)
    if pattern.tail is None:
        fix = "close each [ with ], put no bare - at either end of a class, and write \\[ for a [ itself"
        return Flaw("it is malformed", fix)
    if any(isinstance(t, CharSet) and not t.negated and all(a > b for a, b in t.ranges) for t in pattern.tail):
        return Flaw("a range in a class runs backwards", "write the lower end first, as in [a-z]")
    for prefix in pattern.prefixes:
        if "\\" in prefix:
            return Flaw("a backslash before ** is plain text", "separate folders with /")
        if re.search(r"[*?\[]", prefix):
            after = re.split(r"[*?\[][^/]*/?", prefix)[-1]
            example = f", as in {quote(f'**/{after}/**')}" if after else ""
            return Flaw("what precedes ** is compared as plain text, wildcards too", f"use no wildcard there{example}")
    if glued := re.search(r"\*\*(\.[^/*]+)$", text):
        meant = text[: glued.start()] + "**/*" + glued[1]
        return Flaw(f"** stands for whole folders, so this means a file named {glued[1]}", f"write {quote(meant)}")
    return None


def glob_flaw(glob: str) -> Flaw | None:
    if not glob:
        return Flaw("it is empty", "write a glob")
    return next(filter(None, map(_pattern_flaw, sample_patterns(glob))), None)
