"""The envelopes and agents, as tables."""

from collections.abc import Iterator

from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.text import clip
from contenox_render.operations.list import ListReport
from contenox_render.report.console import Console, file_and_line


def _envelope_rows(report: ListReport) -> Iterator[tuple[str, ...]]:
    yield "ENVELOPE", "EXTENDS", "FROM", "DESCRIPTION"
    for name, extends, description, sources, shadow in report.envelopes:
        about = f"SHADOWED by {shadow}" if shadow else clip(" ".join((description or "").split()))
        yield name, extends or "-", " + ".join(origin.place() for origin in sources), about


def _agent_rows(report: ListReport) -> Iterator[tuple[str, ...]]:
    yield "AGENT", "POSTURE", "FROM", "TOOLSETS"
    for agent in report.agents:
        posture = f"{agent.posture} (no policy of its own)" if agent.envelope else agent.posture
        shadow = "".join(f"; SHADOWED by {file}" for file in (agent.shadowed_by, agent.chain_shadowed_by) if file)
        yield agent.name, posture, agent.file, (", ".join(agent.toolsets) or "none") + shadow


def note_line(diagnostic: Diagnostic) -> str:
    fix = f"; {diagnostic.help}" if diagnostic.help else ""
    return f"  {file_and_line(diagnostic)}: {diagnostic.message}{fix}"


def print_list(console: Console, report: ListReport) -> None:
    console.table(list(_envelope_rows(report)))
    if report.agents:
        console.line()
        console.table(list(_agent_rows(report)))
    if report.hand_written:
        console.lines(("", "Hand-written policies", *(f"  {label}" for label in report.hand_written)))
    if notes := [each for each in report.diagnostics if each.severity == "note"]:
        console.lines(("", "Notes", *map(note_line, notes)))
    if loud := [each for each in report.diagnostics if each.severity != "note"]:
        console.lines(("", "Refusals and warnings"))
        console.diagnostics(loud, as_result=True)
