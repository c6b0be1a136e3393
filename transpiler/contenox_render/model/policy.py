"""A policy as the runtime loads it (a first-match list of rules, and bounds), and its rules in words."""

from collections.abc import Mapping
from typing import Any, Literal

from attrs import field, frozen

from contenox_render.model.call import NAME_OPERATORS as NAME_OPERATORS
from contenox_render.model.call import PERMISSIVENESS as PERMISSIVENESS
from contenox_render.model.call import SHELL_OPERATORS as SHELL_OPERATORS
from contenox_render.model.call import WILDCARDS as WILDCARDS
from contenox_render.model.call import Action as Action
from contenox_render.model.call import Call as Call
from contenox_render.model.call import Condition as Condition
from contenox_render.model.call import Operator as Operator
from contenox_render.model.call import Tool as Tool
from contenox_render.model.call import list_entries as list_entries
from contenox_render.model.credentials import is_credential
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.text import HIDDEN, hide_credentials

Axis = Literal["always_deny", "files.read", "files.write", "tools", "always_allow", "missions.fire", "shell"]
Block = Mapping[str, Stated[Any]]

WAIT_FOREVER = -1
MAX_WAIT_SECONDS = 168 * 3600


@frozen(repr=False)
class Rule:
    """One rule: the action for calls of a tool that meet all its conditions."""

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
        """Return whether the rule applies to a tool."""
        return (self.tools == tools or self.tools in WILDCARDS) and (self.tool == tool or self.tool in WILDCARDS)


@frozen(eq=False, repr=False, kw_only=True)
class Policy:
    """Rules in the order in which they are tried, the action when none matches, and the bounds of a mission."""

    rules: tuple[Rule, ...]
    default_action: Action = "approve"
    default_origin: Origin | None = None
    compute: Block | None = None
    attention: Block | None = None
    trusted_binaries: Block | None = None
    header: str = ""
    reserved: tuple[str, ...] = ()


def pattern_tool(pattern: str) -> Tool:
    """Split a pattern of the `tools` table. A toolset alone stands for all of its tools."""
    toolset, _, tool = pattern.partition(".")
    return toolset, tool or "*"


def is_wider(action: Action, than: Action) -> bool:
    """Return whether an action lets more through than another."""
    return PERMISSIVENESS[action] > PERMISSIVENESS[than]


PARTICIPLES: dict[Action, str] = {"allow": "allowed", "approve": "asked about", "deny": "denied"}


def tool_name(tool: Tool) -> str:
    """Return "toolset.tool", with `*` for a wildcard."""
    return ".".join("*" if half in WILDCARDS else half for half in tool)


def shown_value(name: str, value: str) -> str:
    """Return a setting's or an argument's value with any credential hidden."""
    hidden = hide_credentials(value)
    return HIDDEN if hidden == value and is_credential(name, value) else hidden


def condition_in_words(condition: Condition) -> str:
    """Describe a condition, as in "starts with git status"."""
    key, op, value = condition.key, condition.op, shown_value(condition.key, condition.value)
    entries = ", ".join(entry.strip() for entry in value.split(","))
    return {
        "eq": f"{key} is {value}",
        "glob": f"{key} {value}",
        "host": f"{key} is at {entries}",
        "command_blacklist": f"runs {entries}",
        "command_ask_always": f"runs {entries}",
        "command_prefix_allowlist": f"starts with {entries}",
        "no_command_substitution": "has a substitution such as $(...)",
    }[op]


def conditions_in_words(rule: Rule) -> str:
    """Describe all of a rule's conditions."""
    return " and ".join(map(condition_in_words, rule.when))


def source_in_words(origin: Origin | None) -> str:
    """Return the file and line of a value, and the table that states it."""
    if origin is None:
        return "built in"
    table = origin.envelope or {"policy": "[policy]", "agents": "[agents]"}.get(
        str(origin.path[0]) if origin.path else ""
    )
    return f"{origin.place()} {table}" if table else origin.place()
