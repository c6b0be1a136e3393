"""Which strings of a configuration are secrets: to hide them, and to tell which files hold one."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from contenox_render.inventory.cookie_agent.interpolation import is_literal, use_at
from contenox_render.model.credentials import holds_credential
from contenox_render.model.origin import KeyPath
from contenox_render.model.text import HIDDEN, hide_in_words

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
    """In place. All are found first, as hiding a flag would hide that the next argument is a secret."""
    hidden = [each for each in _strings(config) if _is_secret(each) or _is_hidden_as_a_precaution(each.path)]
    for path, _, holder in hidden:
        holder[path[-1]] = HIDDEN


def first_literal_secret(written: dict[str, Any], is_valid: bool) -> KeyPath | None:
    for each in _strings(written):
        if _is_secret(each):
            if is_literal(each.text, use_at(each.path)):
                return each.path
        elif not is_valid and _looks_like_a_secret(each) and is_literal(each.text, "template"):
            return each.path
    return None
