"""List the envelopes and agents: where each comes from, its unused fields, and any file that overrides it."""

from typing import NamedTuple

from contenox_render.emit.build import Build
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import Origin
from contenox_render.project import Project
from contenox_render.report import Document, diagnostic_document, origin_document


class ListedEnvelope(NamedTuple):
    name: str
    extends: str | None
    description: str | None
    sources: list[Origin]
    shadowed_by: str | None


class ListedAgent(NamedTuple):
    name: str
    id: str
    description: str
    file: str
    posture: str
    envelope: str | None
    """The envelope that owns the policy file of its name."""
    toolsets: list[str]
    shadowed_by: str | None
    chain_shadowed_by: str | None


class ListReport(NamedTuple):
    envelopes: list[ListedEnvelope]
    agents: list[ListedAgent]
    hand_written: list[str]
    """The files that shadow nothing."""
    diagnostics: list[Diagnostic]
    working_folder: str

    def to_json(self) -> Document:
        return {
            "envelopes": [e._asdict() | {"sources": list(map(origin_document, e.sources))} for e in self.envelopes],
            "agents": [agent._asdict() for agent in self.agents],
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in self.diagnostics],
        }


def _written_in(build: Build, name: str) -> list[Origin]:
    tables = (file.value["envelopes"].value for file in build.inputs.files if "envelopes" in file.value)
    return [table[name].origin for table in tables if isinstance(table, dict) and name in table]


def _shadow(build: Build, name: str) -> str | None:
    source = build.inputs.hand_written.get(name)
    return source.label if source else None


def _chain_shadow(build: Build, name: str) -> str | None:
    source = build.inputs.hand_written_chains.get(name)
    return source.label if source else None


def _envelope(build: Build, name: str) -> ListedEnvelope:
    resolved = build.envelopes[name]
    parent = next(iter(resolved.lineage[1:]), None)
    return ListedEnvelope(name, parent, resolved.envelope.description, _written_in(build, name), _shadow(build, name))


def _agent(build: Build, name: str) -> ListedAgent:
    agent = build.agents[name]
    return ListedAgent(
        name=name,
        id=agent.declared.id,
        description=agent.declared.root.declaration.description,
        file=agent.declared.origin.source.label,
        posture=agent.posture.value,
        envelope=name if name in build.envelopes else None,
        toolsets=agent.toolsets,
        shadowed_by=_shadow(build, name),
        chain_shadowed_by=_chain_shadow(build, name),
    )


def list_policies(project: Project) -> ListReport:
    build = project.build()
    return ListReport(
        [_envelope(build, name) for name in build.envelopes],
        [_agent(build, name) for name in build.agents],
        [source.label for name, source in build.inputs.hand_written.items() if name not in build.names],
        build.diagnostics,
        project.working_folder,
    )
