"""Turn a command's words into its arguments, as far as that can be done without running anything."""

import os
import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from contenox_render.shell.bash_words import QUOTED, Word

# Past this many names, a glob or a brace list counts as a word that cannot be known.
MAX_MATCHES = 5000
_MAX_BRACE_CHARACTERS = 2**18


class Argument(NamedTuple):
    """One argument of a command."""

    text: str
    is_known: bool = True
    """If not, `text` is how it was written, and it may stand for any number of arguments."""
    is_fixed: bool = True
    """It is known, and does not depend on which files exist."""


Matcher = Callable[[str], list[str]]
"""Returns the names that a pattern, in the syntax of Python's `glob`, matches."""


def matches_on_disk(folder: str, pattern: str) -> list[str]:
    """Return the names that a pattern matches from a folder, stopping just past `MAX_MATCHES`."""
    from glob import iglob  # Most lines have no glob.

    return sorted(islice(iglob(pattern, root_dir=folder), MAX_MATCHES + 1))


def arguments_of(word: Word, home: str, match: Matcher) -> list[Argument]:
    """Expand a word's braces, its tilde and its globs, in bash's order."""
    unknown = [Argument(word.text, is_known=False, is_fixed=False)]
    # zsh expands `=name` to the path of that program.
    if word.expansions or (word.bare[:1] == "=" and word.bare[1:2].isalpha()):
        return unknown
    choices = _without_braces(word.text, word.bare) if "{" in word.bare else [(word.text, word.bare)]
    if choices is None:
        return unknown
    arguments: list[Argument] = []
    for text, bare in choices:
        if "~" in bare:
            # An empty pair of quotes leaves no trace in `bare`, but can keep a tilde from being expanded.
            if bare[0] == "~" and (bare[1:2] == "/" or bare == "~") and not (word.has_quotes and QUOTED not in bare):
                text, bare = home + text[1:], QUOTED * len(home) + bare[1:]
            elif bare[0] == "~" or re.match(r"\w+\+?=(?:.*:)?~", bare):
                return unknown
        if not ("*" in bare or "?" in bare or "]" in bare.partition("[")[2]):
            arguments.append(Argument(text))
            continue
        pattern = _python_pattern(text, bare)
        names = match(pattern) if pattern else []
        if not pattern or len(names) + len(arguments) > MAX_MATCHES:
            return unknown
        arguments += [Argument(name, is_fixed=False) for name in names or [text]]
    return arguments


def _without_braces(text: str, bare: str) -> list[tuple[str, str]] | None:
    """Expand lists such as `{a,b}`. Return None for nested braces, sequences and empty results."""
    if "," not in bare and ".." not in bare:
        return [(text, bare)]
    if set("{}") & set(re.sub(r"\{[^{}]*\}", "", bare)):
        return None
    choices, at = [("", "")], 0
    for group in re.finditer(r"\{([^{}]*)\}", bare):
        if ".." in group[1]:
            return None
        if "," not in group[1]:
            # Bash reads on past such a group for a comma, and may then take a later brace for its end.
            if bare.find(",", group.end()) >= 0:
                return None
            continue
        cuts = [group.start(), *(index for index in range(*group.span(1)) if bare[index] == ","), group.end() - 1]
        parts = [slice(start + 1, end) for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
        lead = slice(at, group.start())
        choices = [(a + text[lead] + text[part], b + bare[lead] + bare[part]) for a, b in choices for part in parts]
        at = group.end()
        if len(choices) * len(text) > _MAX_BRACE_CHARACTERS or len(choices) > MAX_MATCHES:
            return None
    choices = [(a + text[at:], b + bare[at:]) for a, b in choices]
    return choices if all(a for a, _ in choices) else None


def _python_pattern(text: str, bare: str) -> str | None:
    """Return a glob in Python's syntax, or None if a bracket in it may mean something else to bash."""
    if any(not re.fullmatch(r"\[[!^]?[\w.-]+\]", each) for each in re.findall(r"\[[^\]]*\]?", bare)):
        return None
    pieces = (f"[{char}]" if mark == QUOTED and char in "*?[" else char for char, mark in zip(text, bare, strict=True))
    return "".join(pieces).replace("[^", "[!").replace("/", os.sep)
