"""Which of many rules are worth trying on a call. A set of rules is an integer, with bit N for rule N."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from contenox_render.targets.contenox.engine.allowlist import allowlist_of
from contenox_render.targets.contenox.engine.arguments import texts
from contenox_render.targets.contenox.engine.conditions import Arguments, listed_names
from contenox_render.targets.contenox.engine.glob_clues import glob_pieces

if TYPE_CHECKING:
    from contenox_render.model.policy import Condition

Source = tuple[str, str]
"""An operator, or `shell` for any shell operator, and the key that it reads."""


def rule_set(numbers: Iterable[int]) -> int:
    found = 0
    for number in numbers:
        found |= 1 << number
    return found


def members(rules: int) -> Iterator[int]:
    """In order."""
    while rules:
        lowest = rules & -rules
        yield lowest.bit_length() - 1
        rules ^= lowest


def _clues(condition: Condition) -> tuple[Source, Sequence[Sequence[str]]] | None:
    """Where the condition holds, the source's text holds every piece of one of these lists."""
    key, op, value = condition
    if op == "glob":
        return (op, key), glob_pieces(value)
    if op == "eq":
        return (op, key), [[value]]
    if op == "host":
        return (op, key), [[host] for host in listed_names(value.lower())]
    if op == "command_prefix_allowlist":
        return ("shell", ""), allowlist_of(value).entries
    if op == "command_blacklist" or op == "command_ask_always":
        return ("shell", ""), [[name] for name in listed_names(value)]
    return None


def _text(source: Source, arguments: Arguments) -> str | None:
    """None when it is so odd that any condition on it may hold, or be in doubt."""
    kind, key = source
    if kind == "shell":
        return arguments.shell.spelling
    text = " ".join(arguments.paths(key) if kind == "glob" else texts(arguments.values.get(key, ())))
    if kind != "host":
        return text
    return text.lower() if text.isascii() and text.isprintable() and not set(text) & set("%[]") else None


class _Pieces:
    """The rules that wait for each piece of text."""

    def __init__(self, wanted: list[tuple[int, Sequence[str]]]) -> None:
        self.everything = rule_set({number for number, _ in wanted})
        self._rules: dict[str, list[int]] = {}
        uses = Counter(piece for _, pieces in wanted for piece in pieces)
        for number, pieces in wanted:
            rarest = min(pieces, key=lambda piece: (uses[piece], -len(piece)), default="")
            self._rules.setdefault(rarest, []).append(number)
        self._lengths = {len(piece) for piece in self._rules}

    def found_in(self, text: str) -> int:
        if len(self._rules) < 4 * len(text) * len(self._lengths):
            found = {piece for piece in self._rules if piece in text}
        else:
            found = {text[at : at + length] for length in self._lengths for at in range(len(text) + 1)}
        return rule_set(number for piece in found for number in self._rules.get(piece, ()))


class RuleIndex:
    def __init__(self, rules: Sequence[Sequence[Condition]]) -> None:
        self._always = 0
        wanted: dict[Source, list[tuple[int, Sequence[str]]]] = {}
        uses = Counter(condition for conditions in rules for condition in conditions)
        for number, conditions in enumerate(rules):
            # All of a rule's conditions must hold, so the rarest will do.
            if clues := next(filter(None, map(_clues, sorted(conditions, key=uses.__getitem__))), None):
                wanted.setdefault(clues[0], []).extend((number, pieces) for pieces in clues[1])
                self._always |= (not clues[1]) << number
            else:
                self._always |= 1 << number
        self._sources = {source: _Pieces(each) for source, each in wanted.items()}

    def may_match(self, arguments: Arguments) -> int:
        """The other rules surely do not."""
        found = self._always
        for source, pieces in self._sources.items():
            text = _text(source, arguments)
            found |= pieces.everything if text is None else pieces.found_in(text)
        return found
