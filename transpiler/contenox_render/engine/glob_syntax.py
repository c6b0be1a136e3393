"""Parse the runtime's glob language, and spot globs that cannot match what their writer meant."""

import re
from collections.abc import Callable
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from contenox_render.model.braces import count_patterns, expand_braces, sample_braces
from contenox_render.model.text import quote

# Past this many patterns, a glob is expanded only as far as a question needs.
_MANY_PATTERNS = 128


class CharSet(NamedTuple):
    """A class such as `[a-z]`, or `?`."""

    ranges: tuple[tuple[str, str], ...]
    negated: bool

    def holds(self, char: str) -> bool:
        return any(low <= char <= high for low, high in self.ranges) != self.negated


class Wildcard(Enum):
    """The token for a `*`."""

    STAR = "*"


STAR = Wildcard.STAR
BROKEN_CHARACTER = "\ufffd"
ANY_BUT_SLASH = CharSet((("/", "/"),), negated=True)

Token = str | CharSet | Wildcard

_WILDCARDS: dict[str, Token] = {"*": STAR, "?": ANY_BUT_SLASH}
_MEMBER = r"(?:\\.|[^\\\]-])"
# Left to `re` to compile on first use, as most globs have no class.
_CLASS = rf"(?s)\[(\^?+)((?>(?:{_MEMBER}(?>(?:-{_MEMBER})?))+))\]"
_RANGE = rf"(?s)({_MEMBER})(?:-({_MEMBER}))?"


class Pattern(NamedTuple):
    """One brace alternative."""

    text: str
    prefixes: tuple[str, ...]
    """What precedes each `**`. The runtime compares it as plain text, wildcards and all."""
    tail: tuple[Token, ...] | None
    """What follows the last `**`. Empty: anything. None: it is malformed, and so matches nothing."""


def clean(path: str) -> str:
    """Tidy a path as Go's `path.Clean` does. Python's `normpath` keeps a leading `//`, and may stop at a NUL."""
    enclosed = f"/{path.removeprefix('/')}/"
    if "//" not in enclosed and "/./" not in enclosed and "/../" not in enclosed:
        return path
    rooted = path.startswith("/")
    kept: list[str] = []
    for part in path.split("/"):
        if part == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif part not in ("", ".") and not (part == ".." and rooted):
            kept.append(part)
    return ("/" if rooted else "") + "/".join(kept) or "."


def as_matched(text: str) -> str:
    """Return a path or pattern as contenox compares it: cleaned, and with half a surrogate pair replaced."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return clean(text)


def _tokens(text: str) -> tuple[Token, ...] | None:
    """pattern = *( "*" / "?" / "[" ["^"] 1*range "]" / "\\" char / char ), as in Go's `path.Match`."""
    tokens: list[Token] = []
    at = 0
    while at < len(text):
        char, at = text[at], at + 1
        if char == "[":
            found = re.compile(_CLASS).match(text, at - 1)
            if found is None:
                return None
            ranges = tuple((low[-1], (high or low)[-1]) for low, high in re.findall(_RANGE, found[2]))
            tokens.append(CharSet(ranges, negated=bool(found[1])))
            at = found.end()
        elif char == "\\":
            if at == len(text):
                return None
            tokens.append(text[at])
            at += 1
        else:
            tokens.append(_WILDCARDS.get(char, char))
    return tuple(tokens)


def parse_pattern(text: str) -> Pattern:
    """Parse one of a glob's `pattern_texts`."""
    if not any(mark in text for mark in "*?["):
        return Pattern(text, (), tuple(text))
    first, *others = text.split("**")
    *before, tail = first, *(part.removeprefix("/") for part in others)
    return Pattern(text, tuple(part.removesuffix("/") for part in before), _tokens(tail))


def pattern_texts(glob: str, keep: Callable[[str], bool] | None = None) -> list[str]:
    """Return the patterns that a glob's braces expand to, cleaned and without repeats."""
    return list(dict.fromkeys(map(as_matched, expand_braces(glob, keep))))


def has_many_patterns(glob: str) -> bool:
    """Return whether a glob has too many patterns to expand them all for each question."""
    return count_patterns(glob) > _MANY_PATTERNS


def parse_glob(glob: str) -> tuple[Pattern, ...]:
    """Parse every pattern of a glob, of which there may be thousands. For an example, use `sample_patterns`."""
    return tuple(map(parse_pattern, pattern_texts(glob))) if has_many_patterns(glob) else sample_patterns(glob)


@lru_cache(maxsize=16384)
def sample_patterns(glob: str) -> tuple[Pattern, ...]:
    """Parse every pattern of an ordinary glob; of one with many, a few that between them use every alternative."""
    texts = dict.fromkeys(map(as_matched, sample_braces(glob))) if has_many_patterns(glob) else pattern_texts(glob)
    return tuple(map(parse_pattern, texts))


def chunks(tail: tuple[Token, ...]) -> list[list[str | CharSet]]:
    """Split tokens into the runs between the stars. The first and the last may be empty."""
    runs: list[list[str | CharSet]] = [[]]
    for token in tail:
        if token is STAR:
            runs.append([])
        else:
            runs[-1].append(token)
    return runs


HOME_FOLDER = r"(?:~[^/]*|\$HOME|\$\{?HOME\}?)/|~$"


class Flaw(NamedTuple):
    """Why a glob cannot match what its writer meant, and what to write instead."""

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
    """Return what is wrong with a glob, if anything."""
    if not glob:
        return Flaw("it is empty", "write a glob")
    return next(filter(None, map(_pattern_flaw, sample_patterns(glob))), None)
