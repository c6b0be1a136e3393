"""Go's star skips bytes, so it can stop inside a character: `*??` matches `€`, whose last two bytes count as two.

The automaton reads whole characters. These are the further patterns that it needs, to miss no such path.
"""

from collections.abc import Iterator
from itertools import islice

from contenox_render.analysis.solver.budget import Undecided
from contenox_render.targets.contenox.engine.glob_syntax import BROKEN_CHARACTER, STAR, CharSet, Pattern, Token

# The characters that have at least one, two and three bytes after their first.
_WITH_SPARE_BYTES = tuple(CharSet(((low, "\U0010ffff"),), negated=False) for low in ("\x80", "\u0800", "\U00010000"))
_MOST_READINGS = 256

Tokens = tuple[Token, ...]


def _reads_a_byte(token: Token) -> bool:
    return isinstance(token, CharSet) and token.holds(BROKEN_CHARACTER)


def _reads_any_wide_character(token: Token) -> bool:
    return isinstance(token, CharSet) and token.negated and all(high < "\x80" for _, high in token.ranges)


def _splits(tail: Tokens, star: int) -> Iterator[tuple[CharSet, int]]:
    """Each kind of character that a star can stop in, with the place of the first token after that character."""
    places = (at for at in range(star + 1, len(tail)) if tail[at] is not STAR)
    run = tail[star + 1 : star + 3]
    # A lone `?` would fit the whole character first, and Go takes the first fit.
    if not run or (_reads_any_wide_character(run[0]) and not any(map(_reads_a_byte, run[1:]))):
        return
    for character, at in zip(_WITH_SPARE_BYTES, places, strict=False):
        if not _reads_a_byte(tail[at]):
            return
        yield character, at + 1


def _readings(tail: Tokens) -> Iterator[Tokens]:
    pending: list[tuple[Tokens, int]] = [((), 0)]
    while pending:
        done, start = pending.pop()
        yield (*done, *tail[start:])
        for star in range(start, len(tail)):
            for character, after in _splits(tail, star) if tail[star] is STAR else ():
                pending.append(((*done, *tail[start : star + 1], character), after))


def with_split_characters(pattern: Pattern) -> list[Pattern]:
    if not pattern.tail:
        return [pattern]
    tails = list(islice(_readings(pattern.tail), _MOST_READINGS + 1))
    if len(tails) > _MOST_READINGS:
        raise Undecided("many stars of one glob can stop inside a character")
    return [pattern._replace(tail=tail) for tail in tails]
