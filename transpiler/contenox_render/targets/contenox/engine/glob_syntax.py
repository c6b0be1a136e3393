"""The runtime's glob language, parsed. The matcher and the path automaton both start from this."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from contenox_render.read.braces import expand_braces


class CharSet(NamedTuple):
    ranges: tuple[tuple[str, str], ...]
    negated: bool

    def holds(self, char: str) -> bool:
        return any(low <= char <= high for low, high in self.ranges) != self.negated


class Wildcard(Enum):
    STAR = "*"


STAR = Wildcard.STAR
ANY_BUT_SLASH = CharSet((("/", "/"),), negated=True)

Token = str | CharSet | Wildcard

_WILDCARDS: dict[str, Token] = {"*": STAR, "?": ANY_BUT_SLASH}
_MEMBER = r"(?:\\.|[^\\\]-])"
_TOKEN = re.compile(rf"\*+|\?|\[(\^?+)((?:{_MEMBER}(?:-{_MEMBER})?+)++)\]|\\.|[^\\\[]", re.DOTALL)
_RANGE = re.compile(rf"({_MEMBER})(?:-({_MEMBER}))?", re.DOTALL)


class Pattern(NamedTuple):
    """One brace alternative."""

    text: str
    prefixes: tuple[str, ...]
    """What precedes each `**`. The runtime compares it as plain text, wildcards and all."""
    tail: tuple[Token, ...] | None
    """What follows the last `**`. Empty: anything. None: it is malformed, and so matches nothing."""


def clean(path: str) -> str:
    """Go's `path.Clean`. Python's `normpath` keeps a leading `//`, and in some versions stops at a NUL."""
    rooted = path.startswith("/")
    kept: list[str] = []
    for part in path.split("/"):
        if part == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif part not in ("", ".") and not (part == ".." and rooted):
            kept.append(part)
    return ("/" if rooted else "") + "/".join(kept) or "."


def _tokens(text: str) -> tuple[Token, ...] | None:
    """pattern = *( "*" / "?" / "[" ["^"] 1*range "]" / "\\" char / char ), as in Go's `path.Match`."""
    tokens: list[Token] = []
    at = 0
    while at < len(text):
        found = _TOKEN.match(text, at)
        if found is None:
            return None
        if found[2]:
            ranges = tuple((low[-1], (high or low)[-1]) for low, high in _RANGE.findall(found[2]))
            tokens.append(CharSet(ranges, negated=bool(found[1])))
        else:
            tokens.append(_WILDCARDS.get(found[0][0], found[0][-1]))
        at = found.end()
    return tuple(tokens)


def _pattern(text: str) -> Pattern:
    if not re.search(r"[*?\[]", text):
        return Pattern(text, (), tuple(text))
    first, *others = text.split("**")
    *before, tail = first, *(part.removeprefix("/") for part in others)
    return Pattern(text, tuple(part.removesuffix("/") for part in before), _tokens(tail))


@lru_cache(maxsize=4096)
def parse_glob(glob: str) -> tuple[Pattern, ...]:
    return tuple(map(_pattern, dict.fromkeys(map(clean, expand_braces(glob)))))


def chunks(tail: tuple[Token, ...]) -> list[list[str | CharSet]]:
    """The runs between the stars. The first and the last may be empty."""
    runs: list[list[str | CharSet]] = [[]]
    for token in tail:
        if token is STAR:
            runs.append([])
        else:
            runs[-1].append(token)
    return runs
