"""Match the entries of a `command_prefix_allowlist` rule against a command, and say why one just missed."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from contenox_render.shell.plain import base_name

if TYPE_CHECKING:
    from contenox_render.shell.script import Command


def fields(text: str) -> list[str]:
    """Split text at white space as Go's strings.Fields does, which unlike Python keeps U+001C to U+001F."""
    return text.split() if text.isprintable() else re.findall(r"[\S\x1c-\x1f]+", text)


def comparable_words(command: Command) -> list[str]:
    """Return the words that contenox compares with a list: all if they are literal, else the name if it is known."""
    if all(word.literal for word in command.words):
        return [word.text or "" for word in command.words]
    name = command.words[0].text
    return [name] if name else []


def _program(word: str) -> str:
    """Return the name that an entry must have. A relative path is kept whole, as it names a file of the workspace."""
    return base_name(word) if word.startswith("/") else word


class Allowlist:
    """The entries of one `command_prefix_allowlist` condition, each split into words."""

    def __init__(self, value: str) -> None:
        self.entries: tuple[tuple[str, ...], ...] = tuple(
            tuple(words) for entry in value.split(",") if (words := fields(entry))
        )
        self._places = {entry: place for place, entry in reversed(list(enumerate(self.entries)))}
        self._lengths = sorted({len(entry) for entry in self.entries})
        self._by_program: dict[str, list[tuple[str, ...]]] = {}
        for entry in self.entries:
            self._by_program.setdefault(entry[0], []).append(entry)

    @property
    def programs(self) -> Collection[str]:
        return self._by_program.keys()

    def for_program(self, words: Sequence[str]) -> Sequence[tuple[str, ...]]:
        """Return the entries that name the program of this command."""
        return self._by_program.get(_program(words[0]), ()) if words else ()

    def covering(self, words: Sequence[str]) -> tuple[str, ...] | None:
        """Return the first entry whose words begin this command."""
        if not self.for_program(words):
            return None
        starts = ((_program(words[0]), *words[1:length]) for length in self._lengths)
        return min(filter(self._places.__contains__, starts), key=self._places.__getitem__, default=None)


allowlist_of = lru_cache(maxsize=4096)(Allowlist)
"""Splits each value once, however many rules and questions share it."""


_MAX_SHOWN_CHARACTERS = 60


def near_miss(
    allowlist: Allowlist, word_lists: Sequence[Sequence[str]], obstacle: str | None, listed: str
) -> str | None:
    """Return why a list of prefixes did not match commands that come close to it.

    `obstacle` is what would keep it from matching even if it covered them all. `listed` says what being on it means.
    """
    entries = [allowlist.covering(words) for words in word_lists]
    covered = next(filter(None, entries), None)
    uncovered = [words for words, entry in zip(word_lists, entries, strict=True) if not entry]
    if covered and uncovered:
        rivals = allowlist.for_program(uncovered[0])
        shown = uncovered[0][: max([2, *map(len, rivals)])]
        return f"{quoted(covered)} is {listed}, but {quoted(shown)} is not"
    if covered:
        return f"{quoted(covered)} is {listed}, but {obstacle}" if obstacle else None
    for words in uncovered:
        if rivals := allowlist.for_program(words):
            nearest = max(rivals, key=lambda entry: sum(a == b for a, b in zip(entry, words, strict=False)))
            return f"{quoted(nearest)} is {listed}, but not {quoted(words[: len(nearest)])}"
    return None


def quoted(words: Sequence[str]) -> str:
    """Return words as code on one line, with nothing that a terminal would act on."""
    text = " ".join(words)
    if len(text) > _MAX_SHOWN_CHARACTERS:
        text = text[:_MAX_SHOWN_CHARACTERS] + "..."
    return "`" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text) + "`"
