"""The runtime's built-in tools, from `shipped/tools.toml`."""

from collections.abc import Mapping
from functools import cache
from typing import Literal, NamedTuple

import tomli

from contenox_render.model.policy import Tool
from contenox_render.read.places import shipped_file

TOOLS_FILE = "tools.toml"
MISSING_TOOLSETS = ("webtools",)
"""The shipped values name these, and the runtime has none of them."""

ToolEffect = Literal[
    "reads", "tracked", "reads-go", "lists", "describes", "searches", "writes", "stages", "commits", "runs", "network",
    "downloads", "sends", "starts-agent", "steers-agent",
]  # fmt: skip


class BuiltInTool(NamedTuple):
    """What one tool does, and the names of its arguments."""

    effects: frozenset[ToolEffect]
    args: tuple[str, ...]
    example: dict[str, object]
    """What a call needs beside its path, URL or host."""


class Setting(NamedTuple):
    """One key of `tools_policies`."""

    kind: Literal["root", "allowlist", "only", "denylist", "cap"]
    unset: str = ""
    """The value in force when no file sets it."""


class Toolset(NamedTuple):
    """A group of tools. With `gated`, the policy decides its calls."""

    tools: Mapping[str, BuiltInTool]
    settings: Mapping[str, Setting]
    gated: bool
    trims_paths: bool


def _tool(effects: list[ToolEffect], args: list[str], example: dict[str, object] | None = None) -> BuiltInTool:
    return BuiltInTool(frozenset(effects), tuple(args), example or {})


@cache
def built_in_toolsets() -> Mapping[str, Toolset]:
    with open(shipped_file(TOOLS_FILE), "rb") as stream:
        written = tomli.load(stream)
    return {
        name: Toolset(
            {tool: _tool(**each) for tool, each in facts["tools"].items()},
            {key: Setting(**setting) for key, setting in facts.get("settings", {}).items()},
            facts.get("gated", True),
            facts.get("trims_paths", False),
        )
        for name, facts in written.items()
    }


@cache
def built_in_tools() -> Mapping[Tool, BuiltInTool]:
    return {(name, tool): facts for name, each in built_in_toolsets().items() for tool, facts in each.tools.items()}


def known_setting(toolset: str, key: str) -> Setting | None:
    found = built_in_toolsets().get(toolset)
    return found.settings.get(key) if found else None


def is_gated(toolset: str) -> bool:
    """Whether the runtime puts this toolset's calls to the policy at all."""
    found = built_in_toolsets().get(toolset)
    return found is None or found.gated
