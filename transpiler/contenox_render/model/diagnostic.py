"""Errors, warnings and notes as data: a code, a message, a place, help, related places and fixes."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from attrs import field, frozen

from contenox_render.model.codes import Code
from contenox_render.model.edit import Fix
from contenox_render.model.origin import Origin, Position, Range, Source, Span

Severity = Literal["error", "warning", "note"]

_SILENCER = r"#\s*lint:\s*allow\s+([a-z-]+(?:[\s,]+[a-z-]+)*)"
_LAYER_ORDER = {"shipped": 0, "home": 1, "workspace": 2}


class Related(NamedTuple):
    """Another place that has a part in a diagnostic."""

    origin: Origin
    message: str


@frozen(repr=False)
class Diagnostic:
    severity: Severity
    code: Code
    message: str
    origin: Origin | None = None
    help: str = ""
    at_key: bool = False
    span: Span | None = None
    """An exact place, for a fault that has no key path, such as a syntax error."""
    quote_line: bool = True
    reason: str = ""
    """The message without the key that it opens with, for a caller that spells keys in another way."""
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = field(default=(), eq=False)
    """Alternatives, the best first."""

    def range(self) -> Range | None:
        span = self.span or (self.origin.span(self.at_key) if self.origin else None)
        return self.origin.source.range(span) if self.origin and span else None

    def position(self) -> Position | None:
        if self.origin is None:
            return None
        return self.origin.source.position(self.span) if self.span else self.origin.position(self.at_key)


def error(code: Code, origin: Origin | None, message: str, help: str = "", *, at_key: bool = False) -> Diagnostic:
    return Diagnostic("error", code, message, origin, help, at_key)


def warning(code: Code, origin: Origin | None, message: str, help: str = "", *, at_key: bool = False) -> Diagnostic:
    return Diagnostic("warning", code, message, origin, help, at_key)


def note(code: Code, origin: Origin | None, message: str, help: str = "", *, at_key: bool = False) -> Diagnostic:
    return Diagnostic("note", code, message, origin, help, at_key)


def usage_error(message: str, help: str = "") -> "Invalid":
    return Invalid(error("usage", None, message, help))


class Invalid(Exception):
    """Raised for input that cannot be used. `salvaged` is its valid part, so that later checks can still run."""

    def __init__(self, *diagnostics: Diagnostic, salvaged: object = None) -> None:
        super().__init__(diagnostics[0].message)
        self.diagnostics = diagnostics
        self.salvaged = salvaged


def in_reading_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sort diagnostics by layer, file and line, and drop repeats."""

    unique = dict.fromkeys(diagnostics)
    # Finding a line means scanning its file, which a file's only diagnostic can do without.
    in_file = Counter(each.origin.source.path for each in unique if each.origin)

    def order(diagnostic: Diagnostic) -> tuple[int, str, tuple[int, ...]]:
        if diagnostic.origin is None:
            return -1, "", ()
        source = diagnostic.origin.source
        return _LAYER_ORDER[source.layer], source.path, (in_file[source.path] > 1 and diagnostic.position()) or ()

    return sorted(unique, key=order)


def _silencers(source: Source) -> dict[int, list[str]]:
    """The codes that `# lint: allow` comments name, by line."""
    if "lint:" not in source.text:
        return {}
    found = ((span, re.search(_SILENCER, source.text[span[0] : span[1]])) for span in source.layout.comments)
    return {source.position(span).line: re.split(r"[\s,]+", match[1]) for span, match in found if match}


def unsilenced(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Drop each finding that a `# lint: allow` comment on its line, or the line above, names. Errors stay."""
    found = [(each, each.origin.source if each.origin else None) for each in diagnostics]
    silencers = {source: _silencers(source) for source in {source for _, source in found} if source}
    placed = [(each, source, each.position() if source and silencers[source] else None) for each, source in found]
    taken = {(source, position.line, each.code) for each, source, position in placed if position}

    def is_silenced(code: Code, source: Source, position: Position | None) -> bool:
        allowed = silencers[source]
        if position is None:
            return any(code in codes for codes in allowed.values())
        above = position.line - 1
        # A comment that trails a finding of its own is spent there.
        reaches_down = code in allowed.get(above, ()) and (source, above, code) not in taken
        return reaches_down or code in allowed.get(position.line, ())

    return [
        each
        for each, source, position in placed
        if each.severity == "error" or source is None or not is_silenced(each.code, source, position)
    ]
