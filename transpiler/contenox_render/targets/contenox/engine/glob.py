"""Matching a path against a glob. Like Go, this works on UTF-8 bytes, and never goes back on a choice."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from contenox_render.targets.contenox.engine.glob_clues import glob_pieces, holds_pieces, literal_pieces, pieces_survive
from contenox_render.targets.contenox.engine.glob_syntax import (
    BROKEN_CHARACTER,
    CharSet,
    as_matched,
    chunks,
    has_many_patterns,
    parse_pattern,
    pattern_texts,
)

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
