"""What a chain hands a task: which tools, and with which `tools_policies`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from contenox_render.emit.build import Build
from contenox_render.model.config import ToolsPolicies
from contenox_render.model.origin import Origin, Source, Stated
from contenox_render.model.policy import Tool, list_entries
from contenox_render.resolve.agents import Agent
from contenox_render.resolve.tools import Toolbox
from contenox_render.runtimes.contenox.tools import known_setting
from contenox_render.syntax.nodes import lookup

EVERY_TOOL = Toolbox(("*",), (), None)


@lru_cache(maxsize=256)  # A stream of calls asks for the same few lists.
def _entries(value: str) -> tuple[str, ...]:
    return tuple(list_entries(value))


class ToolAccess(NamedTuple):
    """The tools that an agent is given, and the settings that they check."""

    toolbox: Toolbox = EVERY_TOOL
    settings: ToolsPolicies = {}  # noqa: RUF012 (never changed)

    def offers(self, tool: Tool) -> bool:
        return self.toolbox.offers(*tool)

    def stated(self, toolset: str, key: str) -> Stated[str] | None:
        return self.settings.get(toolset, {}).get(key)

    def value(self, toolset: str, key: str) -> str:
        """Return a setting's value, or the one in force when it is not set."""
        stated, known = self.stated(toolset, key), known_setting(toolset, key)
        return (stated.value.strip() if stated else "") or (known.unset if known else "")

    def entries(self, toolset: str, key: str) -> list[str]:
        return list(_entries(self.value(toolset, key)))

    def values_for(self, toolset: str) -> tuple[tuple[str, str], ...]:
        return tuple(sorted((key, stated.value) for key, stated in self.settings.get(toolset, {}).items()))

    @property
    def identity(self) -> tuple[object, ...]:
        """A key that is equal for two accesses that treat every call the same."""
        values = ((name, key, stated.value) for name, each in self.settings.items() for key, stated in each.items())
        return self.toolbox.toolsets, self.toolbox.hidden, *sorted(values)


def _as_read(build: Build, settings: ToolsPolicies) -> ToolsPolicies:
    """Return the settings under the build's reading. contenox lets an inline table replace the weaker files' keys."""
    if build.reading == "default":
        return settings
    kept = dict(settings)
    weaker: list[Source] = []
    for file in build.inputs.files:
        for toolset, keys in kept.items() if weaker else ():
            table = lookup(file, ("tools_policies", toolset))
            if table and table.origin.is_inline_table:
                kept[toolset] = {key: stated for key, stated in keys.items() if stated.origin.source not in weaker}
        weaker.append(file.origin.source)
    return kept


def root_access(build: Build) -> ToolAccess:
    """Return the access of an agent that lists no tools and has no section of its own."""
    return ToolAccess(EVERY_TOOL, _as_read(build, build.config.tools_policies))


def agent_accesses(build: Build, agent: Agent) -> list[ToolAccess]:
    """Return an access for each of the agent's declarations whose tasks call tools."""
    settings = _as_read(build, agent.settings.tools_policies)
    return [
        ToolAccess(
            box, {name: keys for name, keys in settings.items() if box.configured is None or name in box.configured}
        )
        for box in dict.fromkeys(agent.toolboxes.values())
    ]


def chain_accesses(chain: Mapping[str, Any], source: Source) -> list[ToolAccess]:
    """Return an access for each task of a chain file that has tools."""
    configs = (task.get("execute_config") or {} for task in chain.get("tasks") or ())
    return [
        ToolAccess(
            Toolbox(tuple(config["tools"]), tuple(config.get("hide_tools") or ()), None),
            {
                toolset: {key: Stated(value, Origin(source)) for key, value in keys.items()}
                for toolset, keys in (config.get("tools_policies") or {}).items()
            },
        )
        for config in configs
        if config.get("tools")
    ]


def accesses_of(build: Build, name: str) -> list[ToolAccess]:
    """Return an agent's accesses, from its hand-written chain if it has one. Any other name gets the root's."""
    if source := build.inputs.hand_written_chains.get(name):
        from contenox_render.read.policy_file import read_chain

        return chain_accesses(read_chain(source, build.inputs.places.fs.read), source)
    return agent_accesses(build, build.agents[name]) if name in build.agents else [root_access(build)]
