"""Text that a path must hold to match a glob. It rules out most globs before they are parsed, or even expanded."""

import os.path
import re
from functools import lru_cache

from contenox_render.read.braces import blur_braces, expand_braces
from contenox_render.targets.contenox.engine.glob_syntax import has_many_patterns, pattern_texts

_CLASS_OR_ESCAPE = r"(?s)\\.|\[(?>(?:\\.|[^\]\\])*)\]"


def _blurred(text: str) -> str:
    """With a star in place of every other kind of wildcard."""
    return (re.sub(_CLASS_OR_ESCAPE, "*", text) if "[" in text or "\\" in text else text).replace("?", "*")


def common_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 - by character is what is meant


def literal_pieces(text: str) -> list[str]:
    """What lies between the slashes and wildcards of a pattern. A lone dot may be cleaned away."""
    return [piece for piece in _blurred(text).replace("/", "*").split("*") if piece not in ("", ".")]


def holds_pieces(path: str, text: str) -> bool:
    at = 0
    for piece in literal_pieces(text):
        at = path.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return True


@lru_cache(maxsize=1024)
def pieces_survive(glob: str) -> bool:
    """Whether any stretch of an expansion can be read alone: no `..` undoes it, and no class or escape spans it."""
    may_climb = ".." in glob or re.search(r"(?s)\.[{},](?:.*[{},])?\.", glob)
    if may_climb and any("/../" in f"/{shape}/" for shape in _shapes(glob)):
        return False
    if any(mark in each for each in re.findall(_CLASS_OR_ESCAPE, glob) for mark in "{},"):
        return False
    return not any(mark in _blurred(glob) for mark in "[\\")


def _shapes(glob: str) -> set[str]:
    """The expansions, with every name alike."""
    shape = re.sub(r"[^./{},]+", "x", glob)
    return set(expand_braces(re.sub(r"\{([^{},]*)(?:,\1)+\}", r"\1", shape)))


def _outlines(glob: str) -> list[str]:
    """Patterns whose pieces a matching path holds, for one of them at least."""
    if not has_many_patterns(glob):
        return pattern_texts(glob)
    return [blur_braces(glob) if pieces_survive(glob) else "*"]


@lru_cache(maxsize=16384)
def glob_pieces(glob: str) -> list[list[str]]:
    """A matching path holds every piece of one of these lists."""
    return list(map(literal_pieces, _outlines(glob)))


@lru_cache(maxsize=16384)
def glob_ends(glob: str) -> tuple[str, str]:
    """What every matching path starts with, and what it ends with."""
    if has_many_patterns(glob):
        # Cleaning may yet drop a slash or a dot, so only the first and the last name count.
        outline = _blurred(_outlines(glob)[0]).replace("/", "*").split("*")
        first, last = ("" if piece == "." else piece for piece in (outline[0], outline[-1]))
        return first, last
    runs = [_blurred(text).split("*") for text in pattern_texts(glob)]
    # The slash beside a `**` may match nothing.
    starts, ends = [each[0].removesuffix("/") for each in runs], [each[-1].removeprefix("/")[::-1] for each in runs]
    return common_start(starts), common_start(ends)[::-1]
