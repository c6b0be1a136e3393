"""Claude Code's side of the hook: its events as requests, and a ruling as its reply."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from contenox_render.runtimes.hooks.requests import (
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

if TYPE_CHECKING:
    from contenox_render.project import Project

TRAITS = Traits(
    "claude-code", "Claude Code", search_skips_denied=True, lists_ignored_files=True, subagent_prefix="claude-code-"
)
EVENT_NAME = "PreToolUse"

# Each tool's kind of request, and the argument that holds its path, line or URL.
TOOLS: dict[str, tuple[Kind, str]] = {
    "Read": ("read", "file_path"),
    "Write": ("write", "file_path"),
    "Edit": ("edit", "file_path"),
    "MultiEdit": ("edit", "file_path"),
    "NotebookEdit": ("edit", "notebook_path"),
    "Grep": ("search", "path"),
    "Glob": ("list", "path"),
    "Bash": ("run", "command"),
    "Monitor": ("run", "command"),
    "PowerShell": ("run", "command"),
    "WebFetch": ("fetch", "url"),
}
# These only steer the conversation. What a subagent or a skill then does comes to the hook call by call.
HELPER_TOOLS = (
    *("Agent", "Skill", "AskUserQuestion", "ToolSearch", "EnterPlanMode", "ExitPlanMode"),
    *("TodoWrite", "TodoRead", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
)
_ALIASES = {"Task": "Agent"}
_MCP_PREFIX, _MCP_JOINT = "mcp__", "__"


def read_event(document: Mapping[str, Any], environment: Mapping[str, str]) -> Event:
    """Return the requests of one event. Raises `BadEventError`."""
    if document.get("hook_event_name") != EVENT_NAME:
        raise BadEventError(f"it is not a {EVENT_NAME} event")
    # Copilot CLI runs Claude Code's hooks too, with arguments of its own.
    if "timestamp" in document and "permission_mode" not in document:
        from contenox_render.runtimes import copilot

        return copilot.read_event(document, environment)
    tool, arguments = text_of(document, "tool_name"), document.get("tool_input")
    if not isinstance(arguments, dict):
        raise BadEventError("tool_input is not an object")
    cwd, agent = folder_of(document, "cwd"), text_of(document, "agent_type", "")
    requests = _requests(_ALIASES.get(tool, tool), arguments, cwd)
    subagent = agent and TRAITS.subagent_prefix + agent.lower()
    return Event(TRAITS, tuple(requests), cwd, folder_of(environment, "CLAUDE_PROJECT_DIR", ""), subagent)


def _requests(tool: str, arguments: Mapping[str, object], cwd: str) -> list[Request]:
    if tool.startswith(_MCP_PREFIX) and _MCP_JOINT in (name := tool.removeprefix(_MCP_PREFIX)):
        # A server's name may hold the joint too, so each longer one that a rule knows is tried as well.
        parts = name.split(_MCP_JOINT, 16)
        names = (f"{_MCP_JOINT.join(parts[:at])}.{_MCP_JOINT.join(parts[at:])}" for at in range(1, len(parts)))
        return [Request("connected", each, arguments, if_named=True) for each in names]
    if tool not in TOOLS:
        return [Request("other", f"{TRAITS.name}.{tool}", arguments, if_named=tool in HELPER_TOOLS)]
    kind, key = TOOLS[tool]
    target = text_of(arguments, key, cwd if kind in ("search", "list") else None)
    if kind == "list":
        return listing_requests(target, text_of(arguments, "pattern", ""), arguments)
    if kind == "search":
        words = text_of(arguments, "glob", "").split()
        globs = [
            glob for word in words for glob in ([word] if "{" in word and "}" in word else word.split(",")) if glob
        ]
        return [Request(kind, target, arguments, tuple(globs), file_type=text_of(arguments, "type", ""))]
    if kind == "run":
        caveat = "PowerShell cannot be read" if tool == "PowerShell" else ""
        if arguments.get("dangerouslyDisableSandbox"):
            caveat = "the command asks to run outside the sandbox"
        return [Request(kind, target, arguments, caveat=caveat)]
    return [] if kind != "fetch" and _is_plan_file(target) else [Request(kind, target, arguments)]


def _is_plan_file(path: str) -> bool:
    """Claude Code keeps its plans in home, and guards them itself."""
    if not path.endswith(".md") or not os.path.isabs(path := os.path.expanduser(path)):
        return False
    plans = os.path.join(os.path.realpath(os.path.expanduser("~/.claude")), "plans")
    return all(os.path.dirname(os.path.realpath(each)) == plans for each in (path, os.path.normpath(path)))


def reply(action: str | None, reason: str, arguments: Mapping[str, object] | None = None) -> str:
    """Return what the hook prints. `arguments` replace those of the call."""
    fields: dict[str, object] = {"hookEventName": EVENT_NAME}
    fields |= {"permissionDecision": DECISIONS[action], "permissionDecisionReason": reason} if action else {}
    fields |= {"updatedInput": arguments} if arguments else {}
    return json.dumps({"hookSpecificOutput": fields}) + "\n"


def left_out_of_searches(project: "Project", policy: str, *, by_exec: bool) -> list[int]:
    """Return the indexes of the policy's rules that Claude Code's settings hold as deny rules too."""
    from contenox_render.runtimes.claude_code import deny_rules
    from contenox_render.runtimes.exports import exports_of

    # Without an export, the hook was passed on the command line, and the rules with it.
    by_exec = by_exec or all(export.runtime != TRAITS.name for export in exports_of(project))
    return deny_rules.left_out_of_searches(project, project.build().enforced_policy(policy), by_exec=by_exec)


def expected_sandbox(project: "Project", policy: str) -> Any:
    """Return the settings that would turn the policy's sandbox on, for `why_sandbox_is_off`."""
    from contenox_render.runtimes.claude_code import sandbox as claude_sandbox

    return claude_sandbox.expected_sandbox(project, policy)


def why_sandbox_is_off(workspace: str, home: str, expected: Any) -> str:
    """Return why the settings files may not turn that sandbox on, or nothing if they do."""
    from contenox_render.runtimes.sandbox.switch import why_off

    why = why_off(workspace, home, expected)
    return f"{why}: run `contenox-render export claude-code POLICY --check`" if why else ""
