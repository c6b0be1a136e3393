"""A policy as the runtime loads it: a first-match list of rules, and bounds."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from attrs import field, frozen

from contenox_render.model.origin import Origin, Stated

Action = Literal["allow", "approve", "deny"]
Operator = Literal[
    "eq",
    "glob",
    "host",
    "command_blacklist",
    "command_ask_always",
    "command_prefix_allowlist",
    "no_command_substitution",
]
Axis = Literal["always_deny", "files.read", "files.write", "tools", "always_allow", "missions.fire", "shell"]
Tool = tuple[str, str]
Block = Mapping[str, Stated[Any]]

PERMISSIVENESS: dict[Action, int] = {"deny": 0, "approve": 1, "allow": 2}
NAME_OPERATORS = ("command_blacklist", "command_ask_always")
SHELL_OPERATORS = frozenset({*NAME_OPERATORS, "command_prefix_allowlist", "no_command_substitution"})
WILDCARDS = ("", "*")
WAIT_FOREVER = -1
MAX_WAIT_SECONDS = 168 * 3600


class Condition(NamedTuple):
    key: str
    op: Operator
    value: str


@frozen(repr=False)
class Rule:
    tools: str
    tool: str
    action: Action
    when: tuple[Condition, ...] = ()
    timeout_s: int = 0
    on_timeout: Literal["deny", "approve", ""] = ""
    origin: Origin | None = field(default=None, eq=False)
    """The entry that emitted the rule; `None` for the rules that every mission agent gets."""
    entries: tuple[Stated[str], ...] = field(default=(), eq=False)
    """For a list that was joined into one value, its entries as written."""
    axis: Axis | None = field(default=None, eq=False)
    """The part of an envelope that made the rule; `None` in a policy file, and for a mission agent's own."""

    def covers(self, tools: str, tool: str) -> bool:
        return (self.tools == tools or self.tools in WILDCARDS) and (self.tool == tool or self.tool in WILDCARDS)


@frozen(eq=False, repr=False, kw_only=True)
class Policy:
    rules: tuple[Rule, ...]
    default_action: Action = "approve"
    default_origin: Origin | None = None
    compute: Block | None = None
    attention: Block | None = None
    trusted_binaries: Block | None = None
    header: str = ""
    reserved: tuple[str, ...] = ()


class Call(NamedTuple):
    tools: str
    tool: str
    args: Mapping[str, object]


def list_entries(value: str) -> list[str]:
    """The entries of a condition's comma-separated value."""
    return [entry for written in value.split(",") if (entry := written.strip())]


def pattern_tool(pattern: str) -> Tool:
    """In a tools pattern, a toolset alone stands for all of its tools."""
    toolset, _, tool = pattern.partition(".")
    return toolset, tool or "*"


def is_wider(action: Action, than: Action) -> bool:
    return PERMISSIVENESS[action] > PERMISSIVENESS[than]
