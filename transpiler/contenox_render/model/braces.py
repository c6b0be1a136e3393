"""Check and expand a glob's `{a,b}` groups. As in contenox, a brace or a comma cannot be escaped."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")

MAX_ALTERNATIVES = 4096
MAX_EXPANDED_LENGTH = 2**20


def _fold(glob: str, literal: Callable[[str], T], then: Callable[[T, T], T], either: Callable[[T, T], T]) -> T | None:
    """Combine a glob's parts without recursion, as braces may nest to any depth. None if they do not balance."""
    current = literal("")
    open_groups: list[tuple[T, T | None]] = []
    for token in re.findall(r"[{},]|[^{},]+", glob):
        if token == "{":
            open_groups.append((current, None))
            current = literal("")
        elif token in ",}" and open_groups:
            before, choices = open_groups.pop()
            choices = current if choices is None else either(choices, current)
            if token == ",":
                open_groups.append((before, choices))
            current = literal("") if token == "," else then(before, choices)
        elif token == "}":
            return None
        else:
            current = then(current, literal(token))
    return None if open_groups else current


@lru_cache(maxsize=256)  # Envelopes restate the same few globs.
def brace_fault(glob: str) -> str | None:
    """Return why a glob's braces are refused, or None. The glob is not expanded."""
    if "{" not in glob and "}" not in glob:
        return None
    alternatives = count_patterns(glob)
    if not alternatives:
        return "has unbalanced braces"
    if alternatives >= MAX_ALTERNATIVES:
        return f"expands to {MAX_ALTERNATIVES} patterns or more"
    if alternatives * len(glob) > 64 * MAX_EXPANDED_LENGTH or expanded_length(glob) > MAX_EXPANDED_LENGTH:
        return "is too large once its braces are expanded"
    return None


def expand_braces(glob: str, keep: Callable[[str], bool] | None = None) -> list[str]:
    """Return the patterns of a glob that has no `brace_fault`. `keep` prunes partial patterns early."""
    if "{" not in glob:
        return list(filter(keep, [glob])) if keep else [glob]

    def then(heads: list[str], tails: list[str]) -> list[str]:
        joined = [head + tail for head in heads for tail in tails]
        return list(filter(keep, joined)) if keep else joined

    return _fold(glob, lambda text: [text], then, lambda a, b: a + b) or []


@lru_cache(maxsize=16384)
def count_patterns(glob: str) -> int:
    """Count a glob's patterns: exactly below `MAX_ALTERNATIVES`, and as zero if its braces do not balance."""
    if "{" not in glob and "}" not in glob:
        return 1
    return _fold(glob, lambda _: 1, lambda a, b: min(a * b, MAX_ALTERNATIVES), lambda a, b: a + b) or 0


@lru_cache(maxsize=16384)
def expanded_length(glob: str) -> int:
    """Return the total length of a glob's patterns, without expanding it."""
    patterns_and_length = _fold(
        glob,
        lambda text: (1, len(text)),
        lambda a, b: (a[0] * b[0], a[1] * b[0] + a[0] * b[1]),
        lambda a, b: (a[0] + b[0], a[1] + b[1]),
    )
    return patterns_and_length[1] if patterns_and_length else 0


def sample_braces(glob: str) -> list[str]:
    """Return a few of a glob's patterns, which between them use every alternative."""

    def then(heads: list[str], tails: list[str]) -> list[str]:
        return [heads[at % len(heads)] + tails[at % len(tails)] for at in range(max(len(heads), len(tails)))]

    return _fold(glob, lambda text: [text], then, lambda a, b: a + b) or []


def blur_braces(glob: str) -> str:
    """Replace each outermost group of a glob with a star."""
    return _fold(glob, str, lambda a, b: a + b, lambda _a, _b: "*") or ""
