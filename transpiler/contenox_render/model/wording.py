"""Rules, in the words that `show`, `explain`, `diff` and `lint` all use."""

from contenox_render.model.credentials import is_credential
from contenox_render.model.origin import Origin
from contenox_render.model.policy import WILDCARDS, Action, Condition, Rule, Tool
from contenox_render.model.text import HIDDEN, hide_credentials

PARTICIPLES: dict[Action, str] = {"allow": "allowed", "approve": "asked about", "deny": "denied"}


def tool_name(tool: Tool) -> str:
    return ".".join("*" if half in WILDCARDS else half for half in tool)


def shown_value(name: str, value: str) -> str:
    """A setting's or an argument's value, without the credential that it is or holds."""
    hidden = hide_credentials(value)
    return HIDDEN if hidden == value and is_credential(name, value) else hidden


def condition_in_words(condition: Condition) -> str:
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
    return " and ".join(map(condition_in_words, rule.when))


def source_in_words(origin: Origin | None) -> str:
    """The file and line, and the table that states it."""
    if origin is None:
        return "built in"
    table = origin.envelope or {"policy": "[policy]", "agents": "[agents]"}.get(
        str(origin.path[0]) if origin.path else ""
    )
    return f"{origin.place()} {table}" if table else origin.place()
