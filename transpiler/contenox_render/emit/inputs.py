"""Read all that a workspace's policies are made from, keeping what is usable when part of it has errors.

A value that only a contenox after 1.0.0 accepts stays an error, but is not passed off as a typo.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.model.config import Config
from contenox_render.model.declaration import DeclaredAgent, Skill
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Origin, Source
from contenox_render.read.config import read_config, read_layers
from contenox_render.read.discovery import FoundAgents, discover, read_skills
from contenox_render.read.hand_written import find_hand_written, find_hand_written_chains
from contenox_render.read.places import Places
from contenox_render.resolve.agents import missing_defaults
from contenox_render.resolve.envelopes import lineage_faults, sandbox_faults
from contenox_render.syntax.nodes import Node, lookup

_LATER_CHAIN_KEYS = ("shift", "retry_policy")


def _later_value(origin: Origin, files: Sequence[Node]) -> str | None:
    path = origin.path[2:] if origin.path[:1] == ("agents",) else origin.path
    if path[:-1] != ("chain",):
        return None
    key = path[-1]
    if key in _LATER_CHAIN_KEYS:
        return f"chain.{key}"
    written = (lookup(file, origin.path) for file in files if file.origin.source is origin.source)
    is_zero = any(node and type(node.value) is int and node.value == 0 for node in written)
    return "token_limit = 0" if key == "token_limit" and is_zero else None


def with_later_release_named(fault: Diagnostic, files: Sequence[Node]) -> Diagnostic:
    """Say so in an error, if its value is one that a contenox after 1.0.0 accepts."""
    value = _later_value(fault.origin, files) if fault.origin else None
    if value is None:
        return fault
    message = f"{fault.message}: {value} belongs to a later contenox than 1.0.0, the release that we compile for"
    return evolve(fault, message=message, help="remove it" if fault.at_key else fault.help, fixes=())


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
    """Leave out each envelope or agent that has an error, with all that rests on it.

    Half an envelope would give wrong answers. Raises `Invalid` for an error that belongs to no single one.
    """
    broken: dict[str | int, set[str]] = {"envelopes": set(), "sandbox": set(), "agents": set()}
    for fault in errors:
        path = fault.origin.path if fault.origin else ()
        if len(path) < 2 or path[0] not in broken:
            raise Invalid(*errors)
        # A sandbox with a misspelt name was meant for some envelope, which must not pass for unconfined.
        if path[0] == "sandbox" and path[1] not in config.envelopes:
            raise Invalid(*errors)
        broken[path[0]].add(str(path[1]))
    envelopes, sections = _with_descendants(broken["envelopes"] | broken["sandbox"], config), broken["agents"]

    def is_affected(agent: DeclaredAgent) -> bool:
        rests_on = {agent.stem, *(leaf.declaration.posture.value for leaf in agent.root.leaves())}
        return agent.section in sections or bool(rests_on & envelopes)

    sections |= {agent.section for agent, _ in found.agents if is_affected(agent)}
    sound = evolve(
        config,
        envelopes={name: each for name, each in config.envelopes.items() if name not in envelopes},
        sandbox={name: each for name, each in config.sandbox.items() if name not in envelopes},
        agents={name: each for name, each in config.agents.items() if name not in sections},
    )
    return sound, found._replace(agents=[each for each in found.agents if each[0].section not in sections])


class Inputs(NamedTuple):
    """Everything that a workspace's policies are made from. It is the same under both readings."""

    places: Places
    files: list[Node]
    config: Config
    discovery: FoundAgents
    skills: list[Skill]
    hand_written: dict[str, Source]
    hand_written_chains: dict[str, Source]
    warnings: list[Diagnostic]
    errors: list[Diagnostic]
    """Each is in one envelope or one agent's section. That one is left out, with all that rests on it."""


def _envelope_names(file: Node) -> Iterable[str]:
    table = file.value.get("envelopes")
    return table.value if table and isinstance(table.value, dict) else ()


def read_inputs(places: Places, defaults: str | None) -> Inputs:
    """Read a workspace. Raises `Invalid`, with every error, when one of them bears on all policies."""
    files, warnings = read_layers(places, defaults)
    config, errors = read_config(files)
    errors = [with_later_release_named(fault, files) for fault in errors]
    envelopes = {name for file in files for name in _envelope_names(file)}
    errors += [*lineage_faults(config, envelopes), *sandbox_faults(config, envelopes)]
    discovery = discover(places, scoped=bool(config.naming and config.naming.scope_with_dialect))
    if errors:
        config, discovery = without_broken_parts(config, discovery, errors)
    if discovery.agents and (faults := list(missing_defaults(config))):
        raise Invalid(*(errors or faults))
    skills: list[Skill] = []
    if any("{{skills}}" in agent.root.declaration.body for agent, _ in discovery.agents):
        skills, skipped = read_skills(places)
        warnings += skipped
    policies, chains = find_hand_written(places), find_hand_written_chains(places)
    return Inputs(places, files, config, discovery, skills, policies, chains, warnings, errors)
