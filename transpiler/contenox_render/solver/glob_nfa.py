"""Compile globs into one automaton whose set of states is an integer, so that a step is a few bit operations.

A state is a place in a pattern. Reading a character moves a state one bit up, or leaves it in a loop.

Go's star skips bytes, so it can stop inside a character: `*??` matches `€`, whose last two bytes count as two. The
automaton reads whole characters, so it is given further patterns that cover such paths.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from contenox_render.engine.glob_syntax import BROKEN_CHARACTER, STAR, CharSet, Pattern, Token, chunks, parse_glob
from contenox_render.solver.budget import Undecided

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


class Nfa:
    def __init__(self) -> None:
        self.size = 0
        self.start = self.accepting = 0
        self.literals: dict[str, int] = {}
        self.sets: dict[CharSet, int] = {}
        self.stars = 0
        """Loop on all but `/`, and may be skipped."""
        self.folders = 0
        """Loop on anything."""
        self.entries = 0
        """Enter a `**`: either its loop, one bit up, or what follows it, two bits up."""
        self.no_slash = 0
        """Classes that are kept from reading `/`."""

    def close(self, states: int) -> int:
        entering = states & self.entries
        states ^= entering
        states |= entering << 1 | entering << 2
        return states | (states & self.stars) << 1

    def masks(self, char: str) -> tuple[int, int]:
        """The states that move on this character, and those that stay."""
        moving = self.literals.get(char, 0)
        for members, states in self.sets.items():
            if members.holds(char):
                moving |= states
        return (moving & ~self.no_slash, self.folders) if char == "/" else (moving, self.folders | self.stars)

    def step(self, states: int, masks: tuple[int, int]) -> int:
        return self.close((states & masks[0]) << 1 | states & masks[1])

    def _next(self) -> int:
        self.size += 1
        return 1 << (self.size - 1)

    def _add_run(self, run: Iterable[str | CharSet], keep_from_slash: bool = False) -> None:
        for token in run:
            state = self._next()
            if isinstance(token, str):
                self.literals[token] = self.literals.get(token, 0) | state
            else:
                self.sets[token] = self.sets.get(token, 0) | state
                self.no_slash |= state if keep_from_slash else 0

    def _add_any_folders(self) -> None:
        self.entries |= self._next()
        self.folders |= 1 << self.size
        self._add_run("/")

    def _add_prefixes(self, prefixes: tuple[str, ...]) -> None:
        self.start |= 1 << self.size
        for number, prefix in enumerate(prefixes):
            if prefix:
                self._add_run(prefix + "/")
            if prefix or number == 0:
                self._add_any_folders()

    def add(self, pattern: Pattern, at_least: bool) -> None:
        if pattern.tail is None:
            return
        if pattern.prefixes and not pattern.tail:
            *before, last = pattern.prefixes
            if last:  # The folder itself matches, as well as all below it.
                self._add_prefixes(tuple(before))
                self._add_run(last)
                self.accepting |= self._next()
            self._add_prefixes(tuple(before))
            self._add_run(last + "/" if last else "")
            self.folders |= 1 << self.size
        else:
            self._add_prefixes(pattern.prefixes)
            first, *others = chunks(pattern.tail)
            self._add_run(first)
            for number, run in enumerate(others, 1):
                self.stars |= self._next()
                self._add_run(run, keep_from_slash=not at_least and number < len(others))
        self.accepting |= self._next()

    def absorb(self, other: "Nfa") -> None:
        offset = self.size
        for name in ("start", "accepting", "stars", "folders", "entries", "no_slash"):
            setattr(self, name, getattr(self, name) | getattr(other, name) << offset)
        for char, states in other.literals.items():
            self.literals[char] = self.literals.get(char, 0) | states << offset
        for members, states in other.sets.items():
            self.sets[members] = self.sets.get(members, 0) | states << offset
        self.size += other.size


@lru_cache(maxsize=4096)
def glob_nfa(glob: str, at_least: bool) -> Nfa:
    """Return an automaton that accepts at least the glob's paths, or at most them.

    The two differ where a class between two stars can read `/`: Go commits to the first place where such a
    run fits, and so misses some paths that an automaton would find. And where a star can stop inside a character.
    """
    nfa = Nfa()
    for pattern in parse_glob(glob):
        for reading in with_split_characters(pattern) if at_least else [pattern]:
            nfa.add(reading, at_least)
    return nfa


def single_states(states: int) -> Iterator[int]:
    while states:
        lowest = states & -states
        yield lowest
        states ^= lowest
