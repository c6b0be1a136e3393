"""`${env:NAME}` and its relatives: where they may stand, and what they yield."""

import os
import re
from collections.abc import Mapping
from typing import Literal

from contenox_render.inventory.cookie_agent.faults import refusal
from contenox_render.model.origin import KeyPath, Origin, Stated
from contenox_render.model.text import clip
from contenox_render.syntax.nodes import Node

Use = Literal["resolved", "template", "plain"]

# The last branch takes all that is left, as nothing after a stray $ can be read.
_DOLLAR = re.compile(
    r"""\$(?:
        (?P<dollar>\$)
      | \{env:(?P<name>[A-Z_][A-Z0-9_]*)(?::-(?P<fallback>[^}]*))?\}
      | \{(?P<session>(?:parent_)?session_id)\}
      | (?P<malformed>.*)
    )""",
    re.VERBOSE | re.DOTALL,
)
_SYNTAX = "write $$ for a dollar sign, or ${env:NAME} or ${env:NAME:-fallback} with NAME in capitals"


def use_at(path: KeyPath) -> Use:
    if any(isinstance(step, int) for step in path):
        return "plain"
    match path:
        case (
            ("providers", _, "endpoint" | "base_url" | "api_key")
            | ("providers", _, "setup", _)
            | ("providers", _, "auth" | "auth_override", "values", _)
        ):
            return "resolved"
        case (
            ("headers", _)
            | ("providers", _, "headers", _)
            | ("providers", _, "models", _, "headers", _)
            | ("providers", _, "models", _, "variants", _, "headers", _)
        ):
            return "template"
    return "plain"


def is_literal(text: str, use: Use) -> bool:
    """Whether the file itself holds the value, and not just the name of a variable that does."""
    references = [] if use == "plain" else [found for found in _DOLLAR.finditer(text) if not found["dollar"]]
    return not references or any(
        found["fallback"] or found["malformed"] is not None or (found["session"] and use != "template")
        for found in references
    )


def _variable(name: str, fallback: str | None, origin: Origin, environment: Mapping[str, str]) -> str:
    if name not in environment:
        if fallback is None:
            raise refusal(origin, f"the environment variable {clip(name, 256)} is not set")
        return fallback
    try:
        return os.fsencode(environment[name]).decode("utf-8")
    except UnicodeError:
        raise refusal(origin, f"the environment variable {name} is not UTF-8") from None


def _interpolate_string(text: str, origin: Origin, environment: Mapping[str, str]) -> str:
    use = use_at(origin.path)
    if use == "plain":
        if "${env:" in text:
            raise refusal(origin, "environment variables are not expanded here")
        return text

    def expand(found: re.Match[str]) -> str:
        if found["dollar"]:
            return "$"
        if found["name"]:
            return _variable(found["name"], found["fallback"], origin, environment)
        if not found["session"]:
            raise refusal(origin, "holds a $ that starts no valid reference", _SYNTAX)
        if use != "template":
            raise refusal(origin, "only a header may refer to a session's ID")
        return ""

    expanded = _DOLLAR.sub(expand, text)
    return text if use == "template" else expanded


def interpolate(node: Node, environment: Mapping[str, str]) -> Node:
    """Header templates are checked, but stay as written."""
    value, origin = node
    if isinstance(value, dict):
        return Stated({name: interpolate(child, environment) for name, child in value.items()}, origin)
    if isinstance(value, list):
        return Stated([interpolate(child, environment) for child in value], origin)
    return Stated(_interpolate_string(value, origin, environment), origin) if isinstance(value, str) else node
