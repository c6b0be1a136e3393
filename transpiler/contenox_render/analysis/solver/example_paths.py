"""Paths that look real, made from a glob. Trying these first also answers most questions without a search."""

import string
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, permutations

from contenox_render.targets.contenox.engine.glob_syntax import STAR, Pattern, clean, sample_patterns

EVERYDAY_PATHS = ("README.md", "src/main.py", "notes.txt")
PROJECT_FOLDER = "/home/user/project"

_MOST_PATTERNS = 64
_LETTERS = string.ascii_lowercase + string.digits + string.ascii_uppercase + "_-"


def example_of(pattern: Pattern, folder: str = "", word: str = "") -> str:
    """`folder` goes where the first `**` is, and `word` in place of each star."""
    path = ""
    for number, prefix in enumerate(pattern.prefixes):
        path += (f"{prefix}/" if prefix else "") + (folder.lstrip("/" if prefix else "") if number == 0 else "")
    if pattern.prefixes and not pattern.tail:
        return clean(path + "notes.txt")
    for token in pattern.tail or ():
        if token is STAR:
            path += word or ("" if path[-1:].isalnum() else "example")
        elif isinstance(token, str):
            path += token
        else:
            path += next(filter(token.holds, _LETTERS), token.ranges[0][0])
    return clean(path)


@lru_cache(maxsize=16384)
def _examples(glob: str) -> tuple[str, ...]:
    patterns = sample_patterns(glob)[:_MOST_PATTERNS]
    fillings = (("", ""), ("src/", ""), ("", "-old"), (f"{PROJECT_FOLDER}/", ""))
    return tuple(dict.fromkeys(example_of(pattern, *filling) for filling in fillings for pattern in patterns))


def example_paths(globs: Sequence[str]) -> Iterator[str]:
    """Likely to match all the globs, but not sure to."""
    if not globs:
        yield from EVERYDAY_PATHS
    for glob in globs:
        yield from _examples(glob)
    for outer, inner in islice(permutations(globs, 2), 6):
        for folder in _examples(outer)[:4]:
            yield from (clean(f"{folder.rpartition('/')[0] or '.'}/{name}") for name in _examples(inner)[:4])
