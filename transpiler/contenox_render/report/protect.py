"""The rules go to stdout, so that they can be appended; all else goes beside them."""

from contenox_render.model.text import count
from contenox_render.operations.protect import ProtectReport
from contenox_render.report.console import Console


def print_protection(console: Console, report: ProtectReport) -> None:
    console.verbatim(report.toml)
    found = count(len(report.secrets), "declared secret")
    if report.exposed:
        console.aside(f"{len(report.exposed)} of {found} can be read. Append these rules to .contenox/agents.toml.")
    else:
        console.aside(f"Nothing to protect: {found} found, and none is exposed to a file tool.")
    for line in (*(f"To do by hand: {each}" for each in report.by_hand), *report.shell):
        console.aside(line)
