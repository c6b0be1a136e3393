"""A tool call, and the parts of a rule that are compared with it.

The hook needs these before every tool call, so this module stands apart from `policy`, which imports attrs.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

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
Tool = tuple[str, str]
"""A toolset's name and a tool's name."""

PERMISSIVENESS: dict[Action, int] = {"deny": 0, "approve": 1, "allow": 2}
NAME_OPERATORS = ("command_blacklist", "command_ask_always")
SHELL_OPERATORS = frozenset({*NAME_OPERATORS, "command_prefix_allowlist", "no_command_substitution"})
WILDCARDS = ("", "*")


class Condition(NamedTuple):
    """A test of the argument `key`."""

    key: str
    op: Operator
    value: str


class Call(NamedTuple):
    """A call of one tool, with its arguments."""

    tools: str
    tool: str
    args: Mapping[str, object]


def list_entries(value: str) -> list[str]:
    """Return the entries of a condition's comma-separated value."""
    return [entry for written in value.split(",") if (entry := written.strip())]
