"""Reading all that a workspace's policies are made from."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from contenox_render.model.config import Config
from contenox_render.model.declaration import Skill
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Source
from contenox_render.read.config import read_config, read_layers
from contenox_render.read.discovery import FoundAgents, discover
from contenox_render.read.places import Places
from contenox_render.resolve.agents import missing_defaults
from contenox_render.resolve.envelopes import lineage_faults
from contenox_render.resolve.salvage import without_broken_parts
from contenox_render.syntax.nodes import Node
from contenox_render.targets.contenox.hand_written import find_hand_written, find_hand_written_chains
from contenox_render.targets.contenox.later_release import with_later_release_named


class Inputs(NamedTuple):
    """All that was read. It is the same under both readings."""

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


def read_inputs(places: Places, defaults: str | None, on_config: Callable[[Config], None]) -> Inputs:
    """Raises `Invalid`, with every error, when one of them bears on all policies. A refused declaration is no error."""
    files, warnings = read_layers(places, defaults)
    config, errors = read_config(files)
    errors = [with_later_release_named(fault, files) for fault in errors]
    errors += lineage_faults(config, {name for file in files for name in _envelope_names(file)})
    if not errors:
        on_config(config)
    discovery = discover(places, scoped=bool(config.naming and config.naming.scope_with_dialect))
    if errors:
        config, discovery = without_broken_parts(config, discovery, errors)
    if discovery.agents and (faults := list(missing_defaults(config))):
        raise Invalid(*(errors or faults))
    skills: list[Skill] = []
    if any("{{skills}}" in agent.root.declaration.body for agent, _ in discovery.agents):
        from contenox_render.read.skills import read_skills

        skills, skipped = read_skills(places)
        warnings += skipped
    policies, chains = find_hand_written(places), find_hand_written_chains(places)
    return Inputs(places, files, config, discovery, skills, policies, chains, warnings, errors)
