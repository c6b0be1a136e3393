"""A build's refusals, warnings and notes, kept short however many declarations there are."""

from collections import Counter
from collections.abc import Sequence

from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.text import count, listing
from contenox_render.report.console import Console, file_and_line

_SHOWN_IN_FULL = 5
_ABOUT_SETTINGS = ("no-effect", "envelope-owns-name")
_NOTE_NOUNS: dict[Code, tuple[str, str]] = {
    "tool-dropped": ("tool name dropped", "tool names dropped"),
    "not-carried": ("field not carried", "fields not carried"),
    "mixed-postures": ("tree with mixed postures", "trees with mixed postures"),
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
    def is_about_a_declaration(diagnostic: Diagnostic) -> bool:
        return diagnostic.origin is not None and not diagnostic.origin.source.path.endswith((".toml", ".json"))

    loud = [each for each in diagnostics if each.severity != "note"]
    console.diagnostics(each for each in loud if not is_about_a_declaration(each))
    _print_grouped(console, [each for each in loud if is_about_a_declaration(each)])
    _print_grouped(console, [each for each in diagnostics if each.code in _ABOUT_SETTINGS])
    notes = Counter(each.code for each in diagnostics if each.severity == "note")
    if counts := [count(notes[code], *nouns) for code, nouns in _NOTE_NOUNS.items() if notes[code]]:
        console.aside(f"note: {listing(counts)}; `contenox-render list` shows each")
