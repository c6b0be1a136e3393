"""Print results and diagnostics. Users' text reaches a terminal only as text, and without credentials."""

import os
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, Self, TextIO

import orjson

from contenox_render.cli.main import wants_colour
from contenox_render.files.paths import shown_from
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, in_reading_order
from contenox_render.model.origin import Position
from contenox_render.model.text import (
    count,
    hide_credentials,
    hide_in_document,
    listing,
    secret_spans,
    visible,
    without_spans,
)
from contenox_render.read.config import SHIPPED_LABEL
from contenox_render.report import as_plain_json

Colour = Literal["red", "green", "yellow", "blue", "bold"]

_CODES: dict[Colour, str] = {"red": "1;31", "green": "32", "yellow": "1;33", "blue": "34", "bold": "1"}
_SEVERITY_COLOURS: dict[str, Colour] = {"error": "red", "warning": "yellow", "note": "blue"}
MOST_ERRORS_SHOWN = 50
_EXCERPT_WIDTH = 120
_PROGRESS_AFTER_SECONDS = 1.0
_PROGRESS_EVERY_SECONDS = 0.2
_CLEAR_LINE = "\r\x1b[K"


def shown_path(path: str) -> str:
    return shown_from(os.getcwd(), path)


def location(diagnostic: Diagnostic) -> tuple[str | None, Position | None]:
    return shown_path(diagnostic.origin.source.path) if diagnostic.origin else None, diagnostic.position()


def file_and_line(diagnostic: Diagnostic) -> str:
    file, position = location(diagnostic)
    return f"{file}:{position.line}" if position else str(file)


def escape_json(text: str) -> str:
    """Return the same JSON, with each character that a terminal would act on or hide written as an escape."""

    def escape(found: re.Match[str]) -> str:
        units = found[0].encode("utf-16-be").hex()
        return found[0] if found[0].isprintable() else "".join(f"\\u{unit}" for unit in re.findall("....", units))

    return re.sub(r"[^\n -~]", escape, text)


def json_text(document: object) -> str:
    """Return a document as exact JSON, fit to be saved. `Console.json` also hides credentials."""
    return escape_json(orjson.dumps(as_plain_json(document), option=orjson.OPT_INDENT_2).decode()) + "\n"


def _display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def _safe(text: str) -> str:
    return visible(hide_credentials(text))


def _masked(line: str, start: int, end: int) -> tuple[str, int, int]:
    """The line without its secrets, and where a part of it is then. A part of a secret becomes all of its mask."""
    spans = secret_spans(line)
    start = next((first for first, last in spans if first < start < last), start)
    end = next((last for first, last in spans if first < end < last), end)

    def moved(offset: int) -> int:
        return len(without_spans(line[:offset], [span for span in spans if span[1] <= offset]))

    return without_spans(line, spans), moved(start), moved(end)


def _excerpt(line: str, position: Position) -> tuple[str, str]:
    """The source line, cut to the part around the fault, and the marker to go under it."""
    line, start, end = _masked(line, position.column - 1, position.column - 1 + position.width)
    first = max(0, start - _EXCERPT_WIDTH // 2) if len(line) > _EXCERPT_WIDTH else 0
    last = first + _EXCERPT_WIDTH
    end = min(end, last)
    before, marked, after = (
        visible(part.replace("\t", "    ")) for part in (line[first:start], line[start:end], line[end:last])
    )
    before = ("..." if first else "") + before
    marker = " " * _display_width(before) + "^" * max(1, _display_width(marked))
    return before + marked + after + ("..." if len(line) > last else ""), marker


class Console:
    """Prints results to stdout and all else to stderr. On a terminal, a long run shows its `status`."""

    def __init__(self) -> None:
        self.status = "working"
        self.said: list[str] = []
        """All that went to stderr."""
        self._done = threading.Event()
        self._ticker = threading.Thread(target=self._show_progress, daemon=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_progress()

    def show_status(self, status: str) -> None:
        self.status = status

    def _show_progress(self) -> None:
        started = time.monotonic()
        if self._done.wait(_PROGRESS_AFTER_SECONDS):
            return
        while True:
            sys.stderr.write(f"{_CLEAR_LINE}{self.status} ({time.monotonic() - started:.0f} s)")
            sys.stderr.flush()
            if self._done.wait(_PROGRESS_EVERY_SECONDS):
                break
        sys.stderr.write(_CLEAR_LINE)
        sys.stderr.flush()

    def stop_progress(self) -> None:
        self._done.set()
        if self._ticker.is_alive():
            self._ticker.join()

    def _write(self, stream: TextIO, text: str) -> None:
        self.stop_progress()
        stream.write(text)
        if stream is sys.stderr:
            self.said.append(text)

    def _paint(self, stream: TextIO, text: str, colour: Colour | None) -> str:
        text = _safe(text)
        return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if colour and wants_colour(stream.isatty()) else text

    def line(self, text: str = "", colour: Colour | None = None) -> None:
        self._write(sys.stdout, self._paint(sys.stdout, text, colour) + "\n")

    def lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.line(line)

    def verbatim(self, text: str) -> None:
        """Print a file's exact contents, such as a rendered policy. Nothing is hidden."""
        self._write(sys.stdout, text)

    def document(self, text: str) -> None:
        """Print a report that has its own escapes, such as Markdown, without credentials."""
        self._write(sys.stdout, "\n".join(map(hide_credentials, text.split("\n"))))

    def json(self, document: object) -> None:
        self.verbatim(json_text(hide_in_document(document)))

    def table(self, rows: Sequence[Sequence[str]], indent: str = "") -> None:
        """Print aligned columns. The last is not padded, so it may be long."""
        cells = [[_safe(cell) for cell in row] for row in rows]
        widths = [max(map(_display_width, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            padded = (cell + " " * (width - _display_width(cell)) for cell, width in zip(row, widths, strict=True))
            self.verbatim((indent + "  ".join(padded)).rstrip() + "\n")

    def aside(self, text: str) -> None:
        """Print one line on stderr."""
        self._write(sys.stderr, _safe(text) + "\n")

    def diagnostics(self, diagnostics: Iterable[Diagnostic], as_result: bool = False) -> None:
        stream = sys.stdout if as_result else sys.stderr
        for diagnostic in diagnostics:
            text = "".join(f"{line}\n" for line in self._diagnostic_lines(stream, diagnostic))
            # Every command starts with this warning, and some find it again in their own work.
            if as_result or diagnostic.code != "other-workspace" or text not in self.said:
                self._write(stream, text)

    def errors(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Print errors in reading order, and count those past the first fifty."""
        ordered = in_reading_order(diagnostics)
        self.diagnostics(ordered[:MOST_ERRORS_SHOWN])
        if len(ordered) > MOST_ERRORS_SHOWN:
            self.aside(f"and {count(len(ordered) - MOST_ERRORS_SHOWN, 'more error')}")

    def _diagnostic_lines(self, stream: TextIO, diagnostic: Diagnostic) -> list[str]:
        file, position = location(diagnostic)
        if diagnostic.origin and diagnostic.origin.source.label == SHIPPED_LABEL:
            file = SHIPPED_LABEL
        where = f"{file}:{position.line}:{position.column}" if position else file or "contenox-render"
        colour = _SEVERITY_COLOURS[diagnostic.severity]
        code = f" [{diagnostic.code}]" if diagnostic.severity != "error" and diagnostic.code != "test-failed" else ""
        head = f"{self._paint(stream, where, 'bold')}: {self._paint(stream, diagnostic.severity, colour)}"
        lines = [f"{head}: {_safe(diagnostic.message)}{code}"]
        if diagnostic.origin and position and diagnostic.quote_line and not diagnostic.origin.source.private:
            text, marker = _excerpt(diagnostic.origin.source.lines[position.line - 1], position)
            gutter = f"{position.line:>4}"
            lines += [f"{gutter} | {text}", f"{' ' * len(gutter)} | {self._paint(stream, marker, colour)}"]
        lines += [f"  note: {_safe(f'{said} ({origin.place()})')}" for origin, said in diagnostic.related]
        if diagnostic.help:
            first, *others = map(_safe, diagnostic.help.split("\n"))
            lines += [f"  help: {first}", *(f"        {line}" for line in others)]
        return lines


_SHOWN_IN_FULL = 5
_ABOUT_SETTINGS = ("no-effect", "envelope-owns-name")
_NOTE_NOUNS: dict[Code, tuple[str, str]] = {
    "tool-dropped": ("tool name dropped", "tool names dropped"),
    "not-carried": ("field that contenox does not use", "fields that contenox does not use"),
    "mixed-postures": ("tree whose agents differ in permissions", "trees whose agents differ in permissions"),
    "all-tools": ("agent that gets every tool by accident", "agents that get every tool by accident"),
}


def _print_grouped(console: Console, diagnostics: Sequence[Diagnostic]) -> None:
    """In full while they are few; after that, the first of each kind, and a count."""
    if len(diagnostics) <= _SHOWN_IN_FULL:
        console.diagnostics(diagnostics)
        return
    groups: dict[tuple[str, str], list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        groups.setdefault((diagnostic.severity, diagnostic.code), []).append(diagnostic)
    for first, *others in groups.values():
        console.diagnostics([first])
        if others:
            console.aside(f"  and {len(others)} more of this kind: {listing(map(file_and_line, others), most=2)}")
    console.aside("`contenox-render list` shows each of these in full.")


def print_remarks(console: Console, diagnostics: Sequence[Diagnostic]) -> None:
    """Print a build's warnings and notes, kept short however many declarations there are."""

    def is_about_a_declaration(diagnostic: Diagnostic) -> bool:
        return diagnostic.origin is not None and not diagnostic.origin.source.path.endswith((".toml", ".json"))

    loud = [each for each in diagnostics if each.severity != "note"]
    console.diagnostics(each for each in loud if not is_about_a_declaration(each))
    _print_grouped(console, [each for each in loud if is_about_a_declaration(each)])
    _print_grouped(console, [each for each in diagnostics if each.code in _ABOUT_SETTINGS])
    notes = Counter(each.code for each in diagnostics if each.severity == "note")
    if counts := [count(notes[code], *nouns) for code, nouns in _NOTE_NOUNS.items() if notes[code]]:
        console.aside(f"note: {listing(counts)}; `contenox-render list` shows each")
