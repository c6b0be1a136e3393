"""List the envelopes and agents: where each comes from, what was not carried, and what is shadowed."""

from argparse import ArgumentParser
from collections.abc import Iterator

from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import Origin
from contenox_render.model.text import clip
from contenox_render.report.console import diagnostic_document, file_and_line, origin_document
from contenox_render.resolve.agents import Agent
from contenox_render.targets.contenox.build import Build

EXAMPLES = """
  contenox-render list
  contenox-render list --no-home --format json
"""


def add_arguments(parser: ArgumentParser) -> None:
    """`list` has no options of its own."""


def _written_in(build: Build, name: str) -> list[Origin]:
    tables = (file.value["envelopes"].value for file in build.inputs.files if "envelopes" in file.value)
    return [table[name].origin for table in tables if isinstance(table, dict) and name in table]


def _shadow(build: Build, name: str) -> str | None:
    source = build.inputs.hand_written.get(name)
    return source.label if source else None


def toolsets_of(agent: Agent) -> list[str]:
    return list(dict.fromkeys(toolset for toolbox in agent.toolboxes.values() for toolset in toolbox.toolsets))


def _document(build: Build) -> dict[str, object]:
    envelopes = [
        {
            "name": name,
            "extends": next(iter(resolved.lineage[1:]), None),
            "description": resolved.envelope.description,
            "sources": [origin_document(origin) for origin in _written_in(build, name)],
            "shadowed_by": _shadow(build, name),
        }
        for name, resolved in build.envelopes.items()
    ]
    agents = [
        {
            "name": name,
            "id": agent.declared.id,
            "description": agent.declared.root.declaration.description,
            "file": agent.declared.origin.source.label,
            "posture": agent.posture.value,
            "envelope": name if name in build.envelopes else None,
            "toolsets": toolsets_of(agent),
            "shadowed_by": _shadow(build, name),
        }
        for name, agent in build.agents.items()
    ]
    return {"envelopes": envelopes, "agents": agents, "diagnostics": list(map(diagnostic_document, build.diagnostics))}


def _envelope_rows(build: Build) -> Iterator[tuple[str, ...]]:
    yield "ENVELOPE", "EXTENDS", "FROM", "DESCRIPTION"
    for name, resolved in build.envelopes.items():
        places = " + ".join(origin.place() for origin in _written_in(build, name))
        shadow = _shadow(build, name)
        about = f"SHADOWED by {shadow}" if shadow else clip(" ".join((resolved.envelope.description or "").split()))
        yield name, next(iter(resolved.lineage[1:]), "-"), places, about


def _agent_rows(build: Build) -> Iterator[tuple[str, ...]]:
    yield "AGENT", "POSTURE", "FROM", "TOOLSETS"
    for name, agent in build.agents.items():
        posture = f"envelope {name}" if name in build.envelopes else agent.posture.value
        shadow = _shadow(build, name)
        toolsets = (", ".join(toolsets_of(agent)) or "none") + (f"; SHADOWED by {shadow}" if shadow else "")
        yield name, posture, agent.declared.origin.source.label, toolsets


def note_line(diagnostic: Diagnostic) -> str:
    fix = f"; {diagnostic.help}" if diagnostic.help else ""
    return f"  {file_and_line(diagnostic)}: {diagnostic.message}{fix}"


def run(run: Invocation) -> int:
    build, console = run.build(), run.console
    if run.wants_json:
        console.json(_document(build))
        return 0
    console.table(list(_envelope_rows(build)))
    if build.agents:
        console.line()
        console.table(list(_agent_rows(build)))
    if own := [source.label for name, source in build.inputs.hand_written.items() if name not in build.names]:
        console.lines(("", "Hand-written policies", *(f"  {label}" for label in own)))
    if notes := [each for each in build.diagnostics if each.severity == "note"]:
        console.lines(("", "Notes", *map(note_line, notes)))
    if loud := [each for each in build.diagnostics if each.severity != "note"]:
        console.lines(("", "Refusals and warnings"))
        console.diagnostics(loud, as_result=True)
    return 0
