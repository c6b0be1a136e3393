"""Matching a path against a glob. Atomic groups keep the time polynomial, whatever the glob."""

import re
from collections.abc import Callable
from functools import lru_cache

from contenox_render.targets.contenox.engine.glob_syntax import CharSet, Pattern, chunks, clean, parse_glob

_ANY_FOLDERS = "(?:.*/)?"


def _char_regex(token: str | CharSet) -> str:
    if isinstance(token, str):
        return re.escape(token)
    members = "".join(f"\\U{ord(low):08x}-\\U{ord(high):08x}" for low, high in token.ranges if low <= high)
    if not members:
        return "." if token.negated else "(?!)"
    return f"[{'^' * token.negated}{members}]"


def _regex_parts(pattern: Pattern) -> list[str]:
    assert pattern.tail is not None
    parts: list[str] = []
    skipping = False
    for number, prefix in enumerate(pattern.prefixes, 1):
        literal = re.escape(prefix)
        if number == len(pattern.prefixes) and not pattern.tail:
            return [*parts, _ANY_FOLDERS if skipping else "", f"{literal}(?:/.*)?" if prefix else ".*"]
        if prefix:
            # Another ** follows, so the first place where the prefix fits is as good as any.
            parts.append(f"(?>(?:.*?/)??{literal}/)" if skipping else f"{literal}/")
        skipping = True
    first, *others = ("".join(map(_char_regex, run)) for run in chunks(pattern.tail))
    # Like Go, take the first place where a run between two stars fits, and never go back on it.
    starred = [f"(?>[^/]*?{run})" for run in others[:-1]] + [f"[^/]*{run}" for run in others[-1:]]
    return [*parts, _ANY_FOLDERS if skipping else "", first, *starred]


@lru_cache(maxsize=4096)
def glob_matcher(glob: str) -> Callable[[str], object]:
    """A test for a path that is already clean."""
    alternatives = [_regex_parts(pattern) for pattern in parse_glob(glob) if pattern.tail is not None]
    # Most start with **/, and sharing that lets one walk over the path serve them all.
    floating = ["".join(parts[1:]) for parts in alternatives if parts[0] == _ANY_FOLDERS]
    branches = ["".join(parts) for parts in alternatives if parts[0] != _ANY_FOLDERS]
    if floating:
        branches.append(f"{_ANY_FOLDERS}(?:{'|'.join(floating)})")
    return re.compile("|".join(branches) or "(?!)", re.DOTALL).fullmatch


def glob_matches(glob: str, path: str) -> bool:
    return bool(glob_matcher(glob)(clean(path)))
