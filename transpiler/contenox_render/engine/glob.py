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
    """Return a pattern with a star in place of every other kind of wildcard."""
    return (re.sub(_CLASS_OR_ESCAPE, "*", text) if "[" in text or "\\" in text else text).replace("?", "*")


def common_start(texts: list[str]) -> str:
    """Return the characters that all these texts start with."""
    return os.path.commonprefix(texts)  # noqa: RUF071 - by character is what is meant


def literal_pieces(text: str) -> list[str]:
    """Return the texts between the slashes and wildcards of a pattern, but no lone dot, which cleaning removes."""
    return [piece for piece in _blurred(text).replace("/", "*").split("*") if piece not in ("", ".")]


def holds_pieces(path: str, text: str) -> bool:
    """Return whether a path holds the literal pieces of a pattern, in order. It cannot match otherwise."""
    at = 0
    for piece in literal_pieces(text):
        at = path.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return True


@lru_cache(maxsize=1024)
def pieces_survive(glob: str) -> bool:
    """Return whether a glob's pieces can be read with its braces unexpanded: no `..`, class or escape spans them."""
    may_climb = ".." in glob or re.search(r"(?s)\.[{},](?:.*[{},])?\.", glob)
    if may_climb and any("/../" in f"/{shape}/" for shape in _shapes(glob)):
        return False
    if any(mark in each for each in re.findall(_CLASS_OR_ESCAPE, glob) for mark in "{},"):
        return False
    return not any(mark in _blurred(glob) for mark in "[\\")


def _shapes(glob: str) -> set[str]:
    """Return a glob's expansions with every name replaced by `x`, which keeps them few."""
    shape = re.sub(r"[^./{},]+", "x", glob)
    return set(expand_braces(re.sub(r"\{([^{},]*)(?:,\1)+\}", r"\1", shape)))


def _outlines(glob: str) -> list[str]:
    """Return patterns of which at least one has all its pieces in any matching path."""
    if not has_many_patterns(glob):
        return pattern_texts(glob)
    return [blur_braces(glob) if pieces_survive(glob) else "*"]


@lru_cache(maxsize=16384)
def glob_pieces(glob: str) -> list[list[str]]:
    """Return lists of texts such that a matching path holds all the texts of one list."""
    return list(map(literal_pieces, _outlines(glob)))


@lru_cache(maxsize=16384)
def glob_ends(glob: str) -> tuple[str, str]:
    """Return what every matching path starts with, and what it ends with."""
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
    """Return the character at an offset, and its width. Go takes a byte from the middle of one for a broken one."""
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
    """Yield where a run can end, when a star first skips any bytes up to the next slash."""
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
    """Return the offset past the first place where a folder fits. Another `**` follows, so no later one is better."""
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


@lru_cache(maxsize=4096)  # The solver tries the same paths for each tool of a grant.
def matching_pattern(glob: str, path: str) -> str | None:
    """Return the brace expansion of a glob that matches a path, if any. Only those that might match are expanded."""
    if not any(all(piece in path for piece in pieces) for pieces in glob_pieces(glob)):
        return None
    encoded = path.encode()
    texts = pattern_texts(glob, (lambda text: holds_pieces(path, text)) if pieces_survive(glob) else None)
    return next((text for text in texts if holds_pieces(path, text) and _matches(text, encoded)), None)


@lru_cache(maxsize=16384)
def glob_matcher(glob: str) -> Callable[[str], bool]:
    """Return a function that matches a glob against a path that has been through `as_matched`."""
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
    """Return whether contenox's `glob` operator holds for a path."""
    return glob_matcher(glob)(as_matched(path))
