"""Read the simplest shell lines without a parser. Most calls need no more, and so never load it."""

import re
from collections.abc import Collection

MAX_LINE_BYTES = 64 * 1024
SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "zsh", "fish"})
WRAPPERS = SHELLS | {"eval", "source", ".", "xargs"}

PLAIN_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _-+=.,:/@%")
_KEYWORDS = frozenset(
    {"if", "then", "elif", "else", "fi", "while", "until", "for", "in", "do", "done", "case", "esac"}
    | {"time", "function", "select", "coproc", "let"}
)
_QUOTING = dict.fromkeys(map(ord, "'\"\\$\r\n\0"))
_SPELLING_ESCAPE = r"""\\['"$\n\x00]*+[xu0-7\\]"""


def base_name(path: str) -> str:
    """Return the last part of a path that is not empty, as Go's path.Base does."""
    return path.rstrip("/").rpartition("/")[2] or "/"


def plain_words(line: str) -> list[str] | None:
    """Return the words of a line that is one literal command, which runs no other; else None."""
    if len(line) > MAX_LINE_BYTES or not PLAIN_CHARACTERS.issuperset(line):
        return None
    words = line.split()
    if words and ("=" in words[0] or words[0] in _KEYWORDS or base_name(words[0]) in WRAPPERS):
        return None
    return words


def could_spell(line: str, names: Collection[str]) -> bool:
    """Return whether any reading of the line, however odd, could find one of these names in it."""
    if "\\" in line and re.search(_SPELLING_ESCAPE, line):
        return True
    unquoted = line.translate(_QUOTING)
    return any(name.translate(_QUOTING) in unquoted for name in names)
