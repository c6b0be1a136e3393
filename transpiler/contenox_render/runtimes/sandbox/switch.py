"""What a hook needs of the sandbox: whether Claude Code's is on, and how to wrap a line in ours.

A hook imports this module before every tool call, so it imports next to nothing.
"""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

WORKTREES = ".claude/worktrees"
"""Where Claude Code checks the project out for a subagent, or for `--worktree`."""

_MAX_SETTINGS_BYTES = 2**22
# Each of these lets a command out, or lets it reach more, if it has a value that the export does not have.
_LOOSENING_KEYS = (
    *("allowUnsandboxedCommands", "excludedCommands", "enableWeakerNestedSandbox", "enableWeakerNetworkIsolation"),
    *("allowNestedUserNamespaces", "allowAppleEvents", "bwrapPath", "socatPath", "ripgrep"),
    *("filesystem.disabled", "filesystem.allowRead", "filesystem.allowWrite"),
    *("network.allowedDomains", "network.allowUnixSockets", "network.allowAllUnixSockets"),
    *("network.httpProxyPort", "network.socksProxyPort"),
)
_NEEDED_KEYS = ("enabled", "failIfUnavailable", "filesystem.denyRead", "filesystem.denyWrite")


def _sandbox_table(path: str) -> "Any":
    try:
        with open(path, "rb") as stream:
            return _at(json.loads(stream.read(_MAX_SETTINGS_BYTES)), "sandbox")
    except (OSError, ValueError, RecursionError):
        return None  # Claude Code drops a file that it cannot read, whole.


def _at(table: "Any", key: str) -> "Any":
    for name in key.split("."):
        table = table.get(name) if isinstance(table, dict) else None
    return table


def _values(table: "Any", key: str) -> "list[Any]":
    value = _at(table, key)
    return value if isinstance(value, list) else [value] if value else []


def _faults(files: "dict[str, Any]", expected: "dict[str, Any]") -> "Iterator[str]":
    """`files` has the `sandbox` table of each settings file, strongest first. Lists are pooled over them all."""
    for key in (*_NEEDED_KEYS, *_LOOSENING_KEYS):
        stating = {name: table for name, table in files.items() if _at(table, key) is not None}
        if not any(isinstance(_at(table, key), list) for table in stating.values()):
            stating = dict(list(stating.items())[:1])
        wanted, found = _values(expected, key), {name: _values(table, key) for name, table in stating.items()}
        if key in _LOOSENING_KEYS:
            for name, values in found.items():
                if any(value not in wanted for value in values):
                    yield f"{name} loosens sandbox.{key}"
            continue
        for value in (value for value in wanted if all(value not in values for values in found.values())):
            if value is not True:
                yield f"sandbox.{key} lacks {value}: export again, or add it in .claude/settings.local.json"
            else:
                yield f"{next(iter(stating))} turns sandbox.{key} off" if stating else f"sandbox.{key} is not set"
    if all(_at(table, "allowUnsandboxedCommands") is None for table in files.values()):
        yield "sandbox.allowUnsandboxedCommands is not set"


def _uncommitted(workspace: str, names: list[str]) -> str | None:
    if not names:
        return None
    from contenox_render.runtimes.sandbox.git import Git, trusted_environment

    with Git(trusted_environment(os.environ, [workspace])) as git:
        for name in names:
            # A worktree starts with what is committed, so a file there is as good as the project's own.
            path = os.path.normpath(os.path.join(workspace, name.removeprefix(f"./{WORKTREES}/*/")))
            may_match = os.path.lexists(path) or any(mark in path[len(workspace) :] for mark in "*?[")
            if may_match and not git.holds_content(path):
                return f"sandbox.filesystem.allowRead shows {name}, whose present content is not committed"
    return None


def linked_settings(workspace: str) -> str | None:
    """Say so if a folder from which a hook takes its rules is a link. No engine can keep a link from being replaced."""
    for name in (".contenox", ".claude"):
        if os.path.islink(os.path.join(workspace, name)):
            return f"{name} is a link, which a command could replace: make it a folder, and link the files in it"
    return None


def why_off(workspace: str, home: str, expected: "dict[str, Any]") -> str | None:
    """Return why Claude Code's settings files may not confine commands as `expected` does, or None if they do."""
    files = {
        ".claude/settings.local.json": _sandbox_table(os.path.join(workspace, ".claude", "settings.local.json")),
        ".claude/settings.json": _sandbox_table(os.path.join(workspace, ".claude", "settings.json")),
        "~/.claude/settings.json": _sandbox_table(os.path.join(home, ".claude", "settings.json")),
    }
    # An export shows the committed files that the rules would hide. Which those are is checked here, not trusted.
    listed = _values(expected, "filesystem.allowRead")
    shown = [each for table in files.values() for each in _values(table, "filesystem.allowRead") if each not in listed]
    in_workspace = [each for each in shown if isinstance(each, str) and each.startswith("./")]
    allowed = expected | {"filesystem": expected["filesystem"] | {"allowRead": [*listed, *in_workspace]}}
    return next(_faults(files, allowed), None) or linked_settings(workspace) or _uncommitted(workspace, in_workspace)


def own_python() -> list[str]:
    """Return the words that start our Python so that no variable or current folder can change what it imports."""
    import site

    # -I would also leave out the folder of `pip install --user`.
    return [sys.executable, *(["-E", "-P"] if __file__.startswith(site.getusersitepackages() + os.sep) else ["-I"])]


def own_command(policy: str, workspace: str, options: "Sequence[str]" = ()) -> list[str]:
    """Return the words that start our `sandbox` command, whatever PATH and the current folder are."""
    return [*own_python(), "-m", "contenox_render", "sandbox", policy, "-C", workspace, *options]


def wrap_line(line: str, policy: str, workspace: str, options: "Sequence[str]" = ()) -> str:
    """Return a shell line that runs `line` in the policy's sandbox, in the shell's current folder."""
    import shlex

    return shlex.join([*own_command(policy, workspace, options), "--", "bash", "-c", line])
