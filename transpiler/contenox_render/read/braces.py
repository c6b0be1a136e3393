"""A glob's `{a,b}` groups. Like the runtime, we know no escape for a brace or a comma."""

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
    """Why a glob is refused, found without expanding it."""
    if "{" not in glob and "}" not in glob:
        return None
    alternatives = _fold(glob, lambda _: 1, lambda a, b: min(a * b, MAX_ALTERNATIVES), lambda a, b: a + b)
    if alternatives is None:
        return "has unbalanced braces"
    if alternatives >= MAX_ALTERNATIVES:
        return f"expands to {MAX_ALTERNATIVES} patterns or more"
    if alternatives * len(glob) > 64 * MAX_EXPANDED_LENGTH or (
        alternatives * len(glob) > MAX_EXPANDED_LENGTH and sum(map(len, expand_braces(glob))) > MAX_EXPANDED_LENGTH
    ):
        return "is too large once its braces are expanded"
    return None


def expand_braces(glob: str) -> list[str]:
    """The patterns of a glob that has no `brace_fault`."""

    def then(heads: list[str], tails: list[str]) -> list[str]:
        return [head + tail for head in heads for tail in tails]

    return _fold(glob, lambda text: [text], then, lambda a, b: a + b) or []
