"""Where a value was written. Lines and columns are worked out only when one is shown."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from typing import Generic, Literal, NamedTuple, TypeVar

from attrs import frozen

T_co = TypeVar("T_co", covariant=True)

KeyPath = tuple[str | int, ...]
Span = tuple[int, int]
Layer = Literal["shipped", "home", "workspace"]


class Layout(NamedTuple):
    """Where each key, value and comment lies in a file, as offsets into its text."""

    keys: dict[KeyPath, Span]
    values: dict[KeyPath, Span]
    comments: list[Span]


class Position(NamedTuple):
    """A place in a file, counted from 1 in code points. `width` stops at the end of the line."""

    line: int
    column: int
    width: int


class Range(NamedTuple):
    """A stretch of a file, counted from 1 in code points. The end is just past its last character."""

    line: int
    column: int
    end_line: int
    end_column: int


@frozen(eq=False, repr=False)
class Source:
    """A file that was read: its path, its text, and the means to find a key in it."""

    path: str
    label: str
    """A name that is the same on every machine, such as `~/.contenox/agents.toml`."""
    layer: Layer
    text: str = ""
    scan: Callable[[str], Layout] | None = None
    private: bool = False
    """The file may hold secrets, so neither its lines nor its values are ever quoted."""

    @cached_property
    def layout(self) -> Layout:
        return self.scan(self.text) if self.scan else Layout({}, {}, [])

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def position(self, span: Span) -> Position:
        line = bisect_right(self.line_starts, span[0])
        column = span[0] - self.line_starts[line - 1]
        return Position(line, column + 1, max(1, min(span[1] - span[0], len(self.lines[line - 1]) - column)))

    def range(self, span: Span) -> Range:
        start, end = self.position(span), self.position((span[1], span[1]))
        return Range(start.line, start.column, end.line, end.column + (span[0] == span[1]))


class Origin(NamedTuple):
    """Where a value was written: a file, and the key path in it."""

    source: Source
    path: KeyPath = ()

    def child(self, *steps: str | int) -> "Origin":
        return Origin(self.source, self.path + steps)

    @property
    def by_user(self) -> bool:
        return self.source.layer != "shipped"

    @property
    def envelope(self) -> str | None:
        """The envelope that states this value."""
        return str(self.path[1]) if len(self.path) > 1 and self.path[0] == "envelopes" else None

    @property
    def is_inline_table(self) -> bool:
        span = self.source.layout.values.get(self.path)
        return span is not None and self.source.text[span[0]] == "{"

    def span(self, at_key: bool = False) -> Span | None:
        """Return the offsets of the value or its key. For a key that is not written, those of the table around it."""
        keys, values, _ = self.source.layout
        for length in range(len(self.path), 0, -1):
            path = self.path[:length]
            first, second = (keys, values) if at_key or length < len(self.path) else (values, keys)
            if span := first.get(path) or second.get(path):
                return span
        return None

    def position(self, at_key: bool = False) -> Position | None:
        span = self.span(at_key)
        return self.source.position(span) if span else None

    def place(self) -> str:
        """Return `file:line`, to mention inside a sentence."""
        position = self.position()
        return f"{self.source.label}:{position.line}" if position else self.source.label


class Stated(NamedTuple, Generic[T_co]):
    """A value, and where it was written."""

    value: T_co
    origin: Origin


def value_or(stated: Stated[T_co] | None, default: T_co) -> T_co:  # type: ignore[misc]
    return default if stated is None else stated.value
