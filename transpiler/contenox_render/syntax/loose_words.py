"""The keys and values of a file that is being typed, and so may not parse. Nothing is decided from these."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from contenox_render.model.origin import KeyPath, Span

CURSOR = "\0"
"""The scanners take it for a letter, so that there is a word even where none is typed yet."""

Part = Literal["header", "list-header", "key", "value"]


class Word(NamedTuple):
    part: Part
    path: KeyPath
    """A key's path ends with its own name."""
    text: str
    span: Span
    """Inside the quotes."""
    quote: str = ""
    is_closed: bool = True

    @property
    def is_value(self) -> bool:
        return self.part == "value"


Scan = Callable[[str], list[Word]]


def word_at(words: Iterable[Word], offset: int) -> Word | None:
    """Its quotes and the place just after it count."""
    return next((w for w in words if w.span[0] - len(w.quote) <= offset <= w.span[1]), None)


def word_being_typed(scan: Scan, text: str, offset: int) -> tuple[Word | None, list[Word]]:
    """The word that a letter typed here would join, with the span that a completion replaces; and the other words."""
    words = scan(text[:offset] + CURSOR + text[offset:])
    typed = next((word for word in words if word.span[0] <= offset < word.span[1]), None)
    if typed is None:
        return None, words
    # An unclosed quote runs on over whatever follows it on the line.
    span = typed.span[0], typed.span[1] - 1 if typed.is_closed else offset
    return typed._replace(span=span), [word for word in words if word is not typed]


def value_of(words: Iterable[Word], path: KeyPath) -> str:
    return next((word.text for word in words if word.is_value and word.path == path), "")
