"""GitHub Copilot CLI: its events as requests, a ruling as its reply, and how the hook is registered with it.

An `allow` from a hook skips all of Copilot's own checks, so a tool that is not known here is never taken for harmless.
"""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from contenox_render.runtimes.requests import (
    DECISIONS,
    BadEventError,
    Event,
    Kind,
    Request,
    Traits,
    folder_of,
    listing_requests,
    text_of,
)

TRAITS = Traits("copilot", "Copilot CLI", search_skips_denied=False, wraps_lines=True)

# Each tool's kind of request, and the argument that holds its path, line or URL.
TOOLS: dict[str, tuple[Kind, str]] = {
    "view": ("read", "path"),
    "create": ("write", "path"),
    "edit": ("edit", "path"),
    "grep": ("search", "paths"),
    "rg": ("search", "paths"),
    "glob": ("list", "paths"),
    "bash": ("run", "command"),
    "powershell": ("run", "command"),
    "web_fetch": ("fetch", "url"),
}
# These take no path, command or URL. What a subagent or a skill then does comes to the hook call by call.
HELPER_TOOLS = (
    *("read_bash", "stop_bash", "list_bash", "task", "read_agent", "write_agent", "list_agents", "skill"),
    *("sql", "session_store_sql", "fetch_copilot_cli_documentation", "ask_user", "task_complete", "exit_plan_mode"),
)
# What it calls its tools when it runs a hook that was written for Claude Code.
_ALIASES = {"Read": "view", "Write": "create", "Edit": "edit", "Grep": "grep", "Glob": "glob", "Bash": "bash"}
_ALIASES |= {"WebFetch": "web_fetch", "Agent": "task", "AskUserQuestion": "ask_user"}
_PATCH_HEADERS: dict[str, Kind] = {
    "add file": "write",
    "move to": "write",
    "delete file": "write",
    "update file": "edit",
}
_BLANKS_OF_JAVASCRIPT = "\ufeff"


def read_event(document: Mapping[str, Any], environment: Mapping[str, str]) -> Event:
    """Return the requests of one event, in either of Copilot's two spellings. Raises `BadEventError`."""
    name_key, arguments_key = ("toolName", "toolArgs") if "toolName" in document else ("tool_name", "tool_input")
    tool, arguments, cwd = text_of(document, name_key), document.get(arguments_key), folder_of(document, "cwd")
    tool = _ALIASES.get(tool, tool)
    if tool in ("apply_patch", "edit") and isinstance(arguments, str):
        requests = list(_patch_requests(arguments))
    elif isinstance(arguments, dict) and tool != "apply_patch":
        requests = _requests(tool, arguments, cwd)
    else:
        requests = []
    if not requests:
        raise BadEventError(f"{arguments_key} is neither an object nor a patch that names a file")
    project = folder_of(environment, "COPILOT_PROJECT_DIR", "") or folder_of(environment, "CLAUDE_PROJECT_DIR", "")
    return Event(TRAITS, tuple(requests), cwd, project)


def _requests(tool: str, arguments: Mapping[str, object], cwd: str) -> list[Request]:
    if tool not in TOOLS:
        # An MCP tool is named server-tool, and both halves may hold a dash.
        splits = [f"{tool[:at]}.{tool[at + 1 :]}" for at, char in enumerate(tool[:256]) if char == "-"]
        other = Request("other", f"{TRAITS.name}.{tool}", arguments, if_named=tool in HELPER_TOOLS)
        return [Request("connected", each, arguments) for each in splits] or [other]
    kind, key = TOOLS[tool]
    if kind == "list":
        pattern = text_of(arguments, "pattern", "")
        return [each for path in _searched(arguments, cwd) for each in listing_requests(path, pattern, arguments)]
    if kind == "search":
        globs, file_type = tuple(filter(None, [text_of(arguments, "glob", "")])), text_of(arguments, "type", "")
        return [Request(kind, path, arguments, globs, file_type=file_type) for path in _searched(arguments, cwd)]
    target = text_of(arguments, key)
    if kind == "read" and os.path.isdir(os.path.join(cwd, target)):
        return [Request("list", target, arguments, ("!*",))]  # Like `ls`, it is judged by the folder alone.
    return [Request(kind, target, arguments, caveat="PowerShell cannot be read" if tool == "powershell" else "")]


def _searched(arguments: Mapping[str, object], cwd: str) -> list[str]:
    """`path` is not in the tools' schema, but works where `paths` is empty."""
    given = arguments.get("paths") or text_of(arguments, "path", cwd)
    return [text_of({"paths": each}, "paths") for each in (given if isinstance(given, list) else [given])]


def _patch_requests(patch: str) -> Iterator[Request]:
    for line in patch.split("\n"):
        lead, _, header = line.replace(_BLANKS_OF_JAVASCRIPT, "").partition("***")
        name, _, path = header.partition(":")
        if not lead.strip() and (kind := _PATCH_HEADERS.get(name.strip().lower())):
            yield Request(kind, text_of({"a path of the patch": path.strip()}, "a path of the patch"))


def reply(action: str | None, reason: str, arguments: Mapping[str, object] | None = None) -> str:
    """Return what the hook prints. `arguments` replace those of the call."""
    fields: dict[str, object] = {"modifiedArgs": arguments} if arguments else {}
    fields |= {"permissionDecision": DECISIONS[action], "permissionDecisionReason": reason} if action else {}
    return json.dumps(fields) + "\n"
