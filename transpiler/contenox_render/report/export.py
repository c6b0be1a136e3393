"""What an export changes, and what it cannot carry. The user's own settings are never shown: they may hold keys."""

from contenox_render.operations.export import ExportReport
from contenox_render.report.console import Colour, Console

_ENTRIES_SHOWN = 5


def _print_entries(console: Console, sign: str, entries: list[str], colour: Colour) -> None:
    for entry in entries[:_ENTRIES_SHOWN]:
        console.line(f"  {sign} {entry}", colour)
    if len(entries) > _ENTRIES_SHOWN:
        console.line(f"  {sign} and {len(entries) - _ENTRIES_SHOWN} more", colour)


def print_change(console: Console, report: ExportReport, is_saved: bool) -> None:
    if report.is_current:
        console.line(f"{report.file}: up to date with {report.policy}")
        return
    outcome = f"now follows {report.policy}" if is_saved else "out of date; run the same command with --write"
    console.line(f"{report.file}: {outcome}")
    _print_entries(console, "+", report.added, "green")
    _print_entries(console, "-", report.removed, "red")


def print_differences(console: Console, report: ExportReport, target: str) -> None:
    console.aside(f"What differs under {target}:")
    for difference in report.differences:
        console.aside(f"  - {difference}")
