"""Register our hook with Claude Code: the settings for `export` and `exec`, and what can turn them off."""

import os
from collections.abc import Iterator

from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.claude_code.deny_rules import deny_rule_differences, deny_rules
from contenox_render.runtimes.claude_code.sandbox import exec_settings, expected_sandbox, export_settings
from contenox_render.runtimes.claude_code.settings_file import settings_faults
from contenox_render.runtimes.exports import Document
from contenox_render.runtimes.registration import Obstacle, Plan, Site
from contenox_render.runtimes.sandbox.switch import why_off

__all__ = ["differences", "launch", "obstacles", "settings", "settings_faults"]

FILE_HEADER: Document = {}
REFUSED_ARGUMENTS = {
    **dict.fromkeys(("--bare", "--safe-mode"), "turns hooks off"),
    **dict.fromkeys(("--settings", "--managed-settings"), "would override the settings that hold the hook"),
    "--project-config-root": "loads the project's settings from another folder",
    **dict.fromkeys(
        ("--cloud", "--remote", "--environment", "--desktop", "--bg", "--background"),
        "runs the session in another process, which may not get the hook",
    ),
    **dict.fromkeys(
        ("agents", "attach", "respawn", "remote-control", "ssh", "ultrareview"),
        "works with sessions that do not have the hook",
    ),
}
IGNORED_ARGUMENTS = dict.fromkeys(
    ("--dangerously-skip-permissions", "--permission-mode=bypassPermissions", "--permission-mode=auto"),
    "in that mode an agent could change its own settings unasked",
)
UNSET_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")

_SHELL_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
# Under `env`, each of these decides which program runs as the hook, or which files that program reads.
_REDIRECTING_VARIABLES = (
    *(_SHELL_PREFIX, "CLAUDE_PROJECT_DIR", "HOME", "PATH"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_PRELOAD", "DYLD_INSERT_LIBRARIES"),
)
_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


def settings(plan: Plan) -> Document:
    """Return the hook, the deny rules, and the switches that close what the hook never sees."""
    places = plan.project.places
    hook = {"type": "command", "command": plan.hook_command()}
    denies = deny_rules(plan.policy, places, plan.exec_folder)
    if plan.has_sandbox:
        # Its sandbox takes any other Edit rule for a write deny, and `git commit` would fail on a read-only .git.
        denies = [rule for rule in denies if rule.startswith(("Read(", "Edit(//**/"))]
    document: Document = {
        "hooks": {"PreToolUse": [{"matcher": "*", "hooks": [hook]}]},
        # For a file such as .claude/settings.json, Claude Code's own guard replaces our `ask`, and these two modes then
        # go ahead unasked. An ask rule would stop the Edit tool, but not a shell line that writes the file.
        "permissions": ({"deny": denies} if denies else {})
        | {"disableBypassPermissionsMode": "disable", "disableAutoMode": "disable"},
        # A skill's !`command` runs with no hook event.
        "disableSkillShellExecution": True,
    }
    if plan.has_sandbox:
        sandbox = (exec_settings if plan.exec_folder else export_settings)(plan.project, plan.name)
        document |= sandbox | {"hooks": document["hooks"] | sandbox["hooks"]}
    if plan.exec_folder:
        # These beat the user's and the project's settings files.
        cleared = dict.fromkeys((_SHELL_PREFIX, *UNSET_VARIABLES), "")
        document |= {"disableAllHooks": False, "env": cleared | {"HOME": plan.project.home}}
    return document


def differences(plan: Plan) -> Iterator[str]:
    """Yield what works differently in Claude Code."""
    yield "The bypass and auto modes, and shell commands in skills, are turned off: each gets past the hook."
    yield from deny_rule_differences(plan.policy, plan.project.places)
    yield "Start it at the top of the workspace. In a subfolder it loads none of this, unless `exec` starts it."


def _variables(document: Document) -> Document:
    return document["env"] if isinstance(document.get("env"), dict) else {}


def _file_obstacles(site: Site) -> Iterator[Obstacle]:
    home_folder = site.environment.get("CLAUDE_CONFIG_DIR") or os.path.join(site.home, ".claude")
    project_files = [os.path.join(site.workspace, name) for name in RUNTIMES["claude-code"].settings_files]
    for path in dict.fromkeys((*project_files, os.path.join(home_folder, "settings.json"))):
        document = site.document(path)
        if document.get("disableAllHooks"):
            yield path, "disableAllHooks is on, so the hook never runs", "remove that key"
        if path in project_files[1:] and document.get("disableSkillShellExecution") is False:
            yield path, "disableSkillShellExecution is off, so skills run commands past the hook", "remove that key"
        variables = _variables(document)
        for name in filter(variables.get, UNSET_VARIABLES):
            yield path, f"env.{name} turns hooks off", "remove it"
        # A person's own PATH is how they find the hook's program.
        for name in filter(variables.get, _REDIRECTING_VARIABLES if path in project_files else ()):
            yield path, f"env.{name} can make another program or policy answer in place of the hook", "remove it"


def _sandbox_obstacles(plan: Plan, site: Site) -> Iterator[Obstacle]:
    expected = expected_sandbox(plan.project, plan.name) if plan.has_sandbox else None
    reason = why_off(site.workspace, site.home, expected) if expected else None
    file, _, problem = (reason or "").partition(" ")
    if file.endswith(".json"):
        path = site.home + file[1:] if file.startswith("~") else os.path.join(site.workspace, file)
        yield path, f"this file {problem}, so each command asks", "remove that key, or use the policy's [sandbox] table"
    elif reason:
        yield "", f"each command asks, because {reason}", ""


def obstacles(plan: Plan, site: Site) -> Iterator[Obstacle]:
    """Yield what turns the hook off or redirects it. Only an administrator's settings beat those of `exec`."""
    for path in (os.path.join(folder, "managed-settings.json") for folder in _MANAGED_FOLDERS):
        for key in filter(site.document(path).get, ("disableAllHooks", "allowManagedHooksOnly")):
            yield path, f"{key} is on, so the hook never runs", "ask your administrator to allow the hook"
    yield from site.unguarded_settings("CLAUDE_CONFIG_DIR")
    if not plan.exec_folder:
        yield from _file_obstacles(site)
        yield from _sandbox_obstacles(plan, site)
        for name in filter(site.environment.get, UNSET_VARIABLES):
            yield "", f"{name} is set, which turns hooks off", "unset it"


def launch(settings: Document, site: Site) -> tuple[list[str], str, dict[str, Document]]:
    """Pass the settings as a file: their deny rules may be too long for one argument."""
    return ["--settings"], "settings.json", {"settings.json": settings}
