"""The event that Claude Code sends a hook before a tool call."""

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from contenox_render.targets.by_name import BadEventError
from contenox_render.targets.claude_code.hook_reply import EVENT_NAME


class Event(NamedTuple):
    tool: str
    arguments: Mapping[str, object]
    cwd: str
    project: str
    project_is_guessed: bool
    """Claude Code did not say, so it is the event's folder."""

    def text(self, key: str, default: str | None = None) -> str:
        value = self.arguments.get(key)
        if value in (None, "") and default is not None:
            return default
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise BadEventError(f"tool_input.{key} is missing, blank or not plain text")
        return value


def _folder(value: object, name: str) -> str:
    if not isinstance(value, str) or not os.path.isabs(value) or "\0" in value:
        raise BadEventError(f"{name} is not an absolute path")
    return os.path.normpath(value)


def read_event(data: bytes, environment: Mapping[str, str]) -> Event:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        raise BadEventError("it is not JSON") from None
    if not isinstance(event, dict) or event.get("hook_event_name") != EVENT_NAME:
        raise BadEventError(f"it is not a {EVENT_NAME} event")
    tool, arguments = event.get("tool_name"), event.get("tool_input")
    if not tool or not isinstance(tool, str) or not isinstance(arguments, dict):
        raise BadEventError("it needs a tool_name, and an object as tool_input")
    cwd, named = _folder(event.get("cwd"), "cwd"), environment.get("CLAUDE_PROJECT_DIR")
    return Event(tool, arguments, cwd, _folder(named, "CLAUDE_PROJECT_DIR") if named else cwd, not named)
