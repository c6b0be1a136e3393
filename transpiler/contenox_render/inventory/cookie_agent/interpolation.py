"""Expand `${env:NAME}` and its relatives, and tell which strings of a configuration are secrets."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from contenox_render.inventory.cookie_agent.files import refusal
from contenox_render.model.credentials import holds_credential
from contenox_render.model.origin import KeyPath, Origin, Stated
from contenox_render.model.text import HIDDEN, clip, hide_in_words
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
    """Return how cookie-agent treats the string at a key path."""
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
    """Expand the variables in every string. Header templates are checked, but stay as written."""
    value, origin = node
    if isinstance(value, dict):
        return Stated({name: interpolate(child, environment) for name, child in value.items()}, origin)
    if isinstance(value, list):
        return Stated([interpolate(child, environment) for child in value], origin)
    return Stated(_interpolate_string(value, origin, environment), origin) if isinstance(value, str) else node


_SENSITIVE_WORDS = ("auth", "cookie", "credential", "key", "passw", "secret", "token")
_URL_WITH_USER = r"://[^/\s]*@"


class _String(NamedTuple):
    path: KeyPath
    text: str
    holder: Any
    """The table or list that it is in."""


def _strings(data: dict[str, Any]) -> Iterator[_String]:
    """The non-empty ones, in the order written. No recursion, as an invalid file may be of any depth."""
    pending: list[tuple[KeyPath, Any, Any]] = [((), data, None)]
    while pending:
        path, value, holder = pending.pop()
        if isinstance(value, dict | list):
            steps = list(value) if isinstance(value, dict) else range(len(value))
            pending += (((*path, step), value[step], value) for step in reversed(steps))
        elif isinstance(value, str) and value:
            yield _String(path, value, holder)


def _is_sensitive(name: object) -> bool:
    return isinstance(name, str) and any(word in name.lower() for word in _SENSITIVE_WORDS)


def _has_user(text: str) -> bool:
    return re.search(_URL_WITH_USER, text) is not None


def _is_secret_argument(arguments: list[Any], index: int) -> bool:
    text = arguments[index]
    name, equals, _ = text.partition("=")
    before = arguments[index - 1] if index else None
    follows_flag = isinstance(before, str) and before.startswith("-") and "=" not in before and _is_sensitive(before)
    header = re.match(r"([^\s:/]+):(?!//)\s*\S", text)
    is_named = (bool(equals) and _is_sensitive(name)) or bool(header and _is_sensitive(header[1]))
    is_judged = hide_in_words([before if isinstance(before, str) else "", text])[1] != text
    return follows_flag or is_named or is_judged or _has_user(text)


def _is_secret(string: _String) -> bool:
    path, text, holder = string
    match path:
        case (
            ("providers", _, "api_key")
            | ("providers", _, "auth" | "auth_override", "values", _)
            | ("mcp", "servers", _, "oauth", "client_secret")
        ):
            return True
        case ("mcp", "servers", _, "url"):
            return "?" in text or _has_user(text) or holds_credential(text)
        case ("mcp", "servers", _, "args", int(index)) | ("plugins", _, "args", int(index)):
            return _is_secret_argument(holder, index)
        case ("mcp", "servers", _, "env", name) | ("plugins", _, "env", name):
            return _is_sensitive(name) or _has_user(text) or holds_credential(text)
        case (*_, "headers" | "env" | "setup", name) | ("providers", _, "models", *_, name):
            return _is_sensitive(name) or holds_credential(text)
        case ("mcp", "servers", _, "command") | ("plugins", _, "command"):
            return holds_credential(text)
    return False


def _is_hidden_as_a_precaution(path: KeyPath) -> bool:
    match path:
        case ("mcp", "servers", _, "env" | "headers", _) | ("plugins", _, "env", _):
            return True
    return False


def _looks_like_a_secret(string: _String) -> bool:
    """By its name and form alone, for a file in which it may be misspelt or in the wrong table."""
    path, text, holder = string
    if isinstance(path[-1], int):
        return _is_secret_argument(holder, path[-1]) or _is_sensitive(path[-2])
    return _is_sensitive(path[-1]) or "values" in path[-2:] or _has_user(text) or ("://" in text and "?" in text)


def redact(config: dict[str, Any]) -> None:
    """Hide every secret, in place. All are found first, as a hidden flag would no longer mark the next word."""
    hidden = [each for each in _strings(config) if _is_secret(each) or _is_hidden_as_a_precaution(each.path)]
    for path, _, holder in hidden:
        holder[path[-1]] = HIDDEN


def first_literal_secret(written: dict[str, Any], is_valid: bool) -> KeyPath | None:
    """Return the key path of the first secret that the file itself holds, if there is one."""
    for each in _strings(written):
        if _is_secret(each):
            if is_literal(each.text, use_at(each.path)):
                return each.path
        elif not is_valid and _looks_like_a_secret(each) and is_literal(each.text, "template"):
            return each.path
    return None
