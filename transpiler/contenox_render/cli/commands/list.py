"""`contenox-render list`"""

from argparse import ArgumentParser
from collections.abc import Iterator

from contenox_render.cli.console import Console, file_and_line
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.text import clip
from contenox_render.queries.list import ListReport, list_policies

JOB = "check"
SUMMARY = "list the envelopes and agents"
DESCRIPTION = """
List the envelopes and agents: where each comes from, which of its fields are unused, and which file overrides it.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render list
  contenox-render list --no-home --format json
"""


def _envelope_rows(report: ListReport) -> Iterator[tuple[str, ...]]:
    yield "ENVELOPE", "EXTENDS", "FROM", "DESCRIPTION"
    for name, extends, description, sources, shadow in report.envelopes:
        about = f"SHADOWED by {shadow}" if shadow else clip(" ".join((description or "").split()))
        yield name, extends or "-", " + ".join(origin.place() for origin in sources), about


def _agent_rows(report: ListReport) -> Iterator[tuple[str, ...]]:
    yield "AGENT", "ENVELOPE", "FROM", "TOOLSETS"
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


def add_arguments(parser: ArgumentParser) -> None:
    """`list` has no options of its own."""


def run(run: Invocation) -> int:
    run.present(list_policies(run.project), print_list)
    return 0
