"""What can still be analysed of a configuration that has errors."""

from collections.abc import Sequence

from attrs import evolve

from contenox_render.model.config import Config
from contenox_render.model.declaration import DeclaredAgent
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.read.discovery import FoundAgents


def _with_descendants(broken: set[str], config: Config) -> set[str]:
    children: dict[str, list[str]] = {}
    for name, envelope in config.envelopes.items():
        if envelope.extends:
            children.setdefault(envelope.extends.value, []).append(name)
    found, pending = set(broken), list(broken)
    while pending:
        fresh = set(children.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def without_broken_parts(
    config: Config, found: FoundAgents, errors: Sequence[Diagnostic]
) -> tuple[Config, FoundAgents]:
    """Half an envelope would give wrong answers, so it goes whole. Raises `Invalid` for an error that is in none."""
    broken: dict[str | int, set[str]] = {"envelopes": set(), "agents": set()}
    for fault in errors:
        path = fault.origin.path if fault.origin else ()
        if len(path) < 2 or path[0] not in broken:
            raise Invalid(*errors)
        broken[path[0]].add(str(path[1]))
    envelopes, sections = _with_descendants(broken["envelopes"], config), broken["agents"]

    def is_affected(agent: DeclaredAgent) -> bool:
        rests_on = {agent.stem, *(leaf.declaration.posture.value for leaf in agent.root.leaves())}
        return agent.section in sections or bool(rests_on & envelopes)

    sections |= {agent.section for agent, _ in found.agents if is_affected(agent)}
    sound = evolve(
        config,
        envelopes={name: each for name, each in config.envelopes.items() if name not in envelopes},
        agents={name: each for name, each in config.agents.items() if name not in sections},
    )
    return sound, found._replace(agents=[each for each in found.agents if each[0].section not in sections])
