"""The entries of a `command_prefix_allowlist` rule, and the word lists that they cover."""

import re
from collections.abc import Sequence

from contenox_render.shell.script import Command, base_name

# Go's unicode.IsSpace, which unlike Python leaves out U+001C to U+001F.
_FIELD = re.compile(r"[\S\x1c-\x1f]+")


def fields(text: str) -> list[str]:
    """Go's strings.Fields."""
    return _FIELD.findall(text)


def comparable_words(command: Command) -> list[str]:
    """Every word when all are literal, else the name alone; nothing when that is unknown."""
    if all(word.literal for word in command.words):
        return [word.text or "" for word in command.words]
    name = command.words[0].text
    return [name] if name else []


class Allowlist:
    def __init__(self, value: str) -> None:
        self.entries: tuple[tuple[str, ...], ...] = tuple(
            tuple(words) for entry in value.split(",") if (words := fields(entry))
        )
        self._by_program: dict[str, list[tuple[str, ...]]] = {}
        for entry in self.entries:
            self._by_program.setdefault(entry[0], []).append(entry)

    def for_program(self, words: Sequence[str]) -> Sequence[tuple[str, ...]]:
        """The entries that name the program of this word list."""
        if not words:
            return ()
        # A relative path names a file of the workspace, not the program of that name.
        return self._by_program.get(base_name(words[0]) if words[0].startswith("/") else words[0], ())

    def covering(self, words: Sequence[str]) -> tuple[str, ...] | None:
        """The first entry whose words begin this word list."""
        for entry in self.for_program(words):
            if entry[1:] == tuple(words[1 : len(entry)]):
                return entry
        return None
