"""Match a path against a glob, as Go does: on UTF-8 bytes, and without backtracking over a chunk.

Most globs are ruled out before they are parsed, by the text that a path must hold to match them.
"""

import os.path
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from contenox_render.engine.glob_syntax import (
    BROKEN_CHARACTER,
    CharSet,
    as_matched,
    chunks,
    has_many_patterns,
    parse_pattern,
    pattern_texts,
)
from contenox_render.model.braces import blur_braces, expand_braces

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


Run = list[bytes | CharSet]


def _character(path: bytes, at: int) -> tuple[str, int]:
    """The character at an offset, and its width. Go reads a byte from the middle of one as a broken character."""
    lead = path[at]
    if 0x80 <= lead < 0xC0:
        return BROKEN_CHARACTER, 1
    width = 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    return path[at : at + width].decode(), width


def _end_of_run(run: Run, path: bytes, at: int) -> int | None:
    for part in run:
        if isinstance(part, bytes):
            if not path.startswith(part, at):
                return None
            at += len(part)
        else:
            if at == len(path):
                return None
            char, width = _character(path, at)
            if not part.holds(char):
                return None
            at += width
    return at


def _ends_after_star(run: Run, path: bytes, at: int) -> Iterator[int]:
    """Where a run can end, when a star first skips any bytes up to the next slash."""
    slash = path.find(b"/", at)
    last = len(path) if slash < 0 else slash
    if not run:
        yield last
        return
    first = run[0]
    while at <= last:
        if isinstance(first, bytes) and (at := path.find(first, at, last + len(first))) < 0:
            return
        if (end := _end_of_run(run, path, at)) is not None:
            yield end
        at += 1


def _match_runs(runs: list[Run], path: bytes, start: int) -> bool:
    """Go's `path.Match`: a run between two stars takes the first place where it fits."""
    at = _end_of_run(runs[0], path, start)
    if at is None or len(runs) == 1:
        return at == len(path)
    for run in runs[1:-1]:
        at = next(_ends_after_star(run, path, at), None)
        if at is None:
            return False
    return len(path) in _ends_after_star(runs[-1], path, at)


def _joined(tokens: list[str | CharSet]) -> Run:
    run: Run = []
    for token in tokens:
        if not isinstance(token, str):
            run.append(token)
        elif run and isinstance(run[-1], bytes):
            run[-1] += token.encode()
        else:
            run.append(token.encode())
    return run


@lru_cache(maxsize=16384)
def _compiled(text: str) -> tuple[list[bytes], list[Run]] | None:
    pattern = parse_pattern(text)
    if pattern.tail is None:
        return None
    return list(map(str.encode, pattern.prefixes)), list(map(_joined, chunks(pattern.tail))) if pattern.tail else []


def _past_folder(folder: bytes, path: bytes, at: int, *, anywhere: bool) -> int | None:
    """Another `**` follows, so the first place where the folder fits is as good as any."""
    if path.startswith(folder + b"/", at):
        return at + len(folder) + 1
    found = path.find(b"/" + folder + b"/", at) if anywhere else -1
    return None if found < 0 else found + len(folder) + 2


def _matches(text: str, path: bytes) -> bool:
    compiled = _compiled(text)
    if compiled is None:
        return False
    folders, runs = compiled
    if not folders:
        return _match_runs(runs, path, 0)
    at = 0
    for number, folder in enumerate(folders, 1):
        # A folder that only `**` follows matches itself, as well as all below it.
        within = path + b"/" if number == len(folders) and not runs else path
        past = _past_folder(folder, within, at, anywhere=number > 1) if folder else at
        if past is None:
            return False
        at = past
    while runs and not _match_runs(runs, path, at):
        at = path.find(b"/", at) + 1
        if not at:
            return False
    return True


def matching_pattern(glob: str, path: str) -> str | None:
    """One of the glob's patterns, itself a glob. Only those that might match are expanded."""
    if not any(all(piece in path for piece in pieces) for pieces in glob_pieces(glob)):
        return None
    encoded = path.encode()
    texts = pattern_texts(glob, (lambda text: holds_pieces(path, text)) if pieces_survive(glob) else None)
    return next((text for text in texts if holds_pieces(path, text) and _matches(text, encoded)), None)


@lru_cache(maxsize=16384)
def glob_matcher(glob: str) -> Callable[[str], bool]:
    """A test for a path that has been through `as_matched`."""
    if has_many_patterns(glob):
        return lambda path: matching_pattern(glob, path) is not None
    patterns = [(max(literal_pieces(text), key=len, default=""), text) for text in pattern_texts(glob)]

    def matches(path: str) -> bool:
        for piece, text in patterns:  # noqa: SIM110 - a generator would double the time of a miss
            if piece in path and _matches(text, path.encode()):
                return True
        return False

    return matches


def glob_matches(glob: str, path: str) -> bool:
    return glob_matcher(glob)(as_matched(path))
