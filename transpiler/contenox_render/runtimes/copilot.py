"""GitHub Copilot CLI: its events as requests, a ruling as its reply, and how the hook is registered with it.

An `allow` from a hook skips all of Copilot's own checks, so a tool that is not known here is never taken for harmless.
"""

import json
import os
from collections.abc import Iterator, Mapping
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
    from contenox_render.runtimes.exports import Document
    from contenox_render.runtimes.registration import Obstacle, Plan, Site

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
    """`path` is not in the schema, but works where `paths` is empty. A missing path is split at spaces."""
    given = arguments.get("paths") or text_of(arguments, "path", cwd)
    paths = [text_of({"paths": each}, "paths") for each in (given if isinstance(given, list) else [given])]
    parts = (part for path in paths if not os.path.exists(os.path.join(cwd, path)) for part in path.split(" ") if part)
    return list(dict.fromkeys((*paths, *parts)))


def _patch_requests(patch: str) -> Iterator[Request]:
    for line in patch.split("\n"):
        lead, _, header = line.partition("***")
        name, _, path = header.partition(":")
        if not lead.strip().strip("\ufeff") and (kind := _PATCH_HEADERS.get(name.strip().lower())):
            # Programs differ on whether these are blanks, so we could not tell which file is meant.
            if not path.strip() or not path.strip(" \t\r").replace("\t", "").isprintable():
                raise BadEventError("a path of the patch is blank, or holds an invisible character")
            yield Request(kind, path.strip())


def reply(action: str | None, reason: str, arguments: Mapping[str, object] | None = None) -> str:
    """Return what the hook prints. `arguments` replace those of the call."""
    fields: dict[str, object] = {"modifiedArgs": arguments} if arguments else {}
    fields |= {"permissionDecision": DECISIONS[action], "permissionDecisionReason": reason} if action else {}
    return json.dumps(fields) + "\n"


# Registering the hook, for `export` and `exec`: see `registration.Registration`.

FILE_HEADER = {"version": 1}
REFUSED_ARGUMENTS = {
    "-C": "starts it in a folder whose settings could turn the hook off",
    **dict.fromkeys(
        ("--acp", "--server", "--headless", "--connect", "--cloud", "--environment-host", "app"),
        "runs sessions that may not get the hook",
    ),
}
IGNORED_ARGUMENTS = dict.fromkeys(("--deny-tool", "--deny-url"), "a call that the policy allows skips Copilot's checks")
UNSET_VARIABLES: tuple[str, ...] = ()

_TRUST_VARIABLES = ("COPILOT_ALLOW_ALL", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS")
# A hook that times out lets the call through, so our own limit has to end first.
_TIMEOUT_SECONDS = 3600


def settings(plan: "Plan") -> "Document":
    """Return the hooks file. A line is put in the sandbox by a hook of its own, as an `ask` drops new arguments."""
    commands = [*([plan.hook_command("--wrap-only")] if plan.has_sandbox else []), plan.hook_command()]
    hooks = [{"type": "command", "bash": command, "timeoutSec": _TIMEOUT_SECONDS} for command in commands]
    return FILE_HEADER | {"hooks": {"preToolUse": hooks}}


def differences(plan: "Plan") -> "Iterator[str]":
    """Yield what works differently in Copilot."""
    yield "It loads this file only in a trusted folder. With -p, pass --trust-folder, or start it with `exec`."
    yield "With -p nobody can answer, so a call that asks is refused."
    yield "A search asks if it would reach a file that the policy protects."


def settings_faults(document: "Document") -> "Iterator[tuple[tuple[str | int, ...], str]]":
    """Yield each key path that keeps Copilot from loading a file's hooks, with the problem."""
    events = document.get("hooks", {})
    for event, hooks in events.items() if isinstance(events, dict) else [("preToolUse", None)]:
        if not isinstance(hooks, list) or not all(isinstance(hook, dict) for hook in hooks):
            yield ("hooks", event), f"hooks.{event} must be a list of objects"
        elif event == "preToolUse" and any(hook.get("matcher") == "*" for hook in hooks):
            yield ("hooks", event), 'a "matcher" of "*" is not valid here; leave it out to match every tool'


def _user_settings(site: "Site") -> "Document":
    folder = site.environment.get("COPILOT_HOME") or f"{site.home}/.copilot"
    return site.document(f"{folder}/config.json", comments=True) | site.document(
        f"{folder}/settings.json", comments=True
    )


def obstacles(plan: "Plan", site: "Site") -> "Iterator[Obstacle]":
    """Yield what keeps the hook from running. A project's settings turn off a plugin's hook too."""
    for path in site.settings_paths(TRAITS.name):
        if site.document(path).get("disableAllHooks"):
            yield path, "disableAllHooks is on, so the hook never runs", "remove that key"
        if site.document(path).get("disabledHooks"):
            yield path, "disabledHooks turns hooks off by their digests, and ours may be one", "remove that key"
    yield from site.unguarded_settings("COPILOT_HOME")
    if plan.exec_folder:
        return
    if site.workspace != site.repository:
        problem = "Copilot loads hooks only at the top of the repository, and this workspace is below it"
        yield f"{site.workspace}/.github/hooks", problem, "start it with `contenox-render exec`"
    user = _user_settings(site)
    if user.get("disabledHooks"):
        yield "", "your Copilot settings turn some hooks off (disabledHooks), and ours may be one", "check that list"
    trusted = user["trustedFolders"] if isinstance(user.get("trustedFolders"), list) else []
    is_trusted = any(f"{site.workspace}/".startswith(f"{str(folder).rstrip('/')}/") for folder in trusted)
    if not is_trusted and not any(site.environment.get(name) == "true" for name in _TRUST_VARIABLES):
        problem = "Copilot does not trust this folder yet, so with -p it skips the hook without a word"
        yield "", problem, "trust the folder when Copilot asks, pass --trust-folder, or use `contenox-render exec`"


def launch(settings: "Document", site: "Site") -> "tuple[list[str], str, dict[str, Document]]":
    """Pass the hooks as a plugin, which loads in an untrusted folder too."""
    if _user_settings(site).get("disabledHooks"):
        # That list names hooks by a digest of their content, so it cannot name a hook that is new.
        for hook in settings["hooks"]["preToolUse"]:
            hook["bash"] += f" # {os.urandom(8).hex()}"
    # Without -C, a resumed session moves to its old folder, whose settings could turn the hook off.
    options = ["-C", site.workspace, "--plugin-dir"]
    return options, ".", {"plugin.json": {"name": "contenox-render"}, "hooks.json": settings}
