"""Find a shortest clean path that some globs all match and others all miss, or prove that there is none."""

import re
import string
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

from contenox_render.engine.glob import glob_matcher, matching_pattern
from contenox_render.engine.glob_syntax import has_many_patterns
from contenox_render.model.braces import expanded_length
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.glob_nfa import Nfa, glob_nfa, single_states

# The paths that `clean` leaves alone. From each state: the next on "/", on "." and on anything else.
_CLEAN: dict[str, tuple[str | None, str, str]] = {
    "start": ("root", "here", "name"),
    "root": (None, "dot", "name"),
    "here": (None, "up", "name"),
    "up": ("after up", "name", "name"),
    "after up": (None, "dot after up", "name"),
    "dot after up": (None, "up", "name"),
    "name": ("after name", "name", "name"),
    "after name": (None, "dot", "name"),
    "dot": (None, "two dots", "name"),
    "two dots": (None, "name", "name"),
}
_CLEAN_ENDS = ("root", "here", "up", "name")
_READABLE = "x" + string.ascii_lowercase + string.digits + "_-" + string.ascii_uppercase + string.punctuation + "é€😀"
_SURROGATES = range(0xD800, 0xE000)
# An operation on a set of this many states costs about as much as one step of the search.
_STATES_PER_STEP = 8192
_MOST_ROUNDS = 12

Masks = tuple[int, int]


def _alphabet(automata: Sequence[Nfa]) -> list[tuple[str, list[Masks]]]:
    """One character, as readable as can be, for each way that a character can act on the automata."""
    edges = {0, _SURROGATES.stop}
    for nfa in automata:
        ranges = [*((char, char) for char in nfa.literals), *(each for members in nfa.sets for each in members.ranges)]
        edges.update(edge for low, high in ranges for edge in (ord(low), ord(high) + 1))
    others = (chr(edge) for edge in sorted(edges, reverse=True) if edge <= 0x10FFFF and edge not in _SURROGATES)
    kinds: dict[object, tuple[str, list[Masks]]] = {}
    for char in dict.fromkeys((*_READABLE, *others)):
        masks = [nfa.masks(char) for nfa in automata]
        kinds.setdefault((char if char in "/." else "", *masks), (char, masks))
    # Those that advance the fewest excluded patterns go first, as they make most of the others redundant.
    return sorted(kinds.values(), key=lambda kind: kind[1][-1][0].bit_count())


class _Moves:
    """The characters worth trying from each combination of the wanted automata's states."""

    def __init__(self, wanted: Sequence[Nfa], excluded: Nfa, budget: Budget) -> None:
        self.wanted, self.budget = wanted, budget
        self.alphabet = _alphabet([*wanted, excluded])
        self._effects: dict[tuple[int, int], dict[int, int]] = {}
        self._moves: dict[tuple[int, ...], list[tuple[str, tuple[int, ...], Masks]]] = {}

    def _effect(self, number: int, state: int) -> dict[int, int]:
        """Where each character that one state can read leads."""
        if (number, state) not in self._effects:
            self.budget.spend(len(self.alphabet))
            masks = ((at, each[number]) for at, (_, each) in enumerate(self.alphabet))
            step = self.wanted[number].step
            self._effects[number, state] = {at: step(state, each) for at, each in masks if state & (each[0] | each[1])}
        return self._effects[number, state]

    def of(self, states: tuple[int, ...]) -> list[tuple[str, tuple[int, ...], Masks]]:
        if states not in self._moves:
            effects = [self._effect(number, state) for number, state in enumerate(states)]
            fewest = min([*map(list, effects), list(range(len(self.alphabet)))], key=len)
            moves = self._moves[states] = []
            advanced: dict[object, list[int]] = {}
            for at in fewest:
                choices = tuple([effect.get(at, 0) for effect in effects])
                char, masks = self.alphabet[at]
                # Of two characters that do the same for us, one that also advances more exclusions is no use.
                rivals = advanced.setdefault((choices, char if char in "/." else ""), [])
                self.budget.spend(1 + len(rivals))
                if all(choices) and all(rival & masks[-1][0] != rival for rival in rivals):
                    rivals.append(masks[-1][0])
                    moves.append((char, choices, masks[-1]))
        return self._moves[states]


def _search(wanted: Sequence[Nfa], excluded: Nfa, budget: Budget) -> str | None:
    """Search breadth first, over one state of each wanted automaton and the set of the excluded one's.

    A set that holds one already seen can only do worse, so it is dropped. That is what keeps many
    `**/*word*` globs from taking exponential time.
    """
    moves = _Moves(wanted, excluded, budget)
    cost = 1 + max(nfa.size for nfa in (*wanted, excluded)) // _STATES_PER_STEP
    budget.spend(len(moves.alphabet) * cost * (1 + len(excluded.sets)))
    matches_all_from_here = excluded.accepting & excluded.folders
    seen: dict[tuple[str, tuple[int, ...]], list[int]] = {}
    queue: deque[tuple[str, str, tuple[int, ...], int]] = deque()

    def visit(path: str, shape: str, choices: Sequence[int], against: int) -> None:
        if against & matches_all_from_here:
            return
        for states in product(*map(single_states, choices)):
            earlier = seen.setdefault((shape, states), [])
            budget.spend(cost * (1 + len(earlier)))
            if all(each & against != each for each in earlier):
                earlier.append(against)
                queue.append((path, shape, states, against))

    visit("", "start", [nfa.close(nfa.start) for nfa in wanted], excluded.close(excluded.start))
    while queue:
        path, shape, states, against = queue.popleft()
        complete = all(state & nfa.accepting for state, nfa in zip(states, wanted, strict=True))
        if complete and shape in _CLEAN_ENDS and not against & excluded.accepting:
            return path
        for char, choices, masks in moves.of(states):
            budget.spend(cost)
            if next_shape := _CLEAN[shape][0 if char == "/" else 1 if char == "." else 2]:
                visit(path + char, next_shape, choices, excluded.step(against, masks))
    return None


def fits(path: str, inside: Sequence[str], outside: Sequence[str]) -> bool:
    """Whether the path matches all of `inside` and none of `outside`."""
    return all(glob_matcher(glob)(path) for glob in inside) and not any(glob_matcher(glob)(path) for glob in outside)


def _with_classes(glob: str) -> str:
    """Return a glob that matches at least as much, with classes in place of braces that hold plain words."""

    def classes(braces: re.Match[str]) -> str:
        words = braces[1].split(",")
        first, last = ("".join(sorted({word[at] for word in words})) for at in (0, -1))
        lengths = set(map(len, words))
        return f"[{first}]" if lengths == {1} else braces[0] if 1 in lengths else f"[{first}]*[{last}]"

    # What stands before `**` is literal, and a class or an escape could hold a brace.
    head, stars, tail = glob.rpartition("**")
    if not has_many_patterns(glob) or re.search(r"[\[\\]|\*[{},]+\*|\*[{},].*[{},]\*", glob):
        return glob
    return head + stars + re.sub(r"(?a)\{(\w+(?:,\w+)+)\}", classes, tail)


def find_path(inside: Sequence[str], outside: Sequence[str], budget: Budget) -> str | None:
    """Return a path that matches all of `inside` and none of `outside`, or None if there is none.

    Raises `Undecided`.
    """
    # If even smaller, more generous globs leave no path, the thousands of patterns need not be searched.
    if (generous := list(map(_with_classes, inside))) != list(inside):
        with suppress(Undecided):
            if find_path(generous, outside, budget) is None:
                return None
    large = list(filter(has_many_patterns, outside))
    heeded = [glob for glob in outside if not has_many_patterns(glob)]
    # Of a glob with many patterns, those that the paths run into are often enough.
    with suppress(Undecided):
        for _ in range(_MOST_ROUNDS if large else 0):
            path = _find_path(inside, heeded, budget)
            met = [] if path is None else list(filter(None, (matching_pattern(glob, path) for glob in large)))
            if not met:
                return path
            heeded += met
    return _find_path(inside, outside, budget)


def _find_path(inside: Sequence[str], outside: Sequence[str], budget: Budget) -> str | None:
    size = sum(map(expanded_length, (*inside, *outside)))
    budget.spend(size * (1 + size // (8 * _STATES_PER_STEP)))
    # The generous reading can prove that there is none; a path from the cautious one is sure to be real.
    for generous in (True, False):
        excluded = Nfa()
        for glob in outside:
            excluded.absorb(glob_nfa(glob, at_least=not generous))
        path = _search([glob_nfa(glob, at_least=generous) for glob in inside], excluded, budget)
        if (path is None and generous) or (path is not None and fits(path, inside, outside)):
            return path
    raise Undecided("a star can stop inside a character, or a class that can match / stands between two stars")
