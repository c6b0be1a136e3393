"""What the keys of each runtime's settings files do to an agent's permissions, as far as `diff` can vouch for it.

A change to a key that is not listed here is reported as `unknown`. A key is given with the type of its value, because
Claude Code silently ignores a whole file for one bad value.
"""

from collections.abc import Mapping
from typing import NamedTuple


class SettingsKeys(NamedTuple):
    """Keys are written with dots, as in `permissions.deny`."""

    harmless: Mapping[str, type] = {}
    restricting_lists: tuple[str, ...] = ()
    """Lists of strings, where an added entry only stops more."""
    granting_lists: tuple[str, ...] = ()
    """Lists of strings, where an added entry only lets more through."""
    restricting_values: Mapping[str, object] = {}
    """Switches, each with the value that stops more."""
    granting_values: Mapping[str, tuple[object, ...]] = {}
    """Switches, each with the values that let more through."""
    exception_mark: str = ""
    """A list entry that holds this undoes earlier ones, so it has the opposite effect of the others."""


_CLAUDE_CODE = SettingsKeys(
    harmless={
        **dict.fromkeys(("$schema", "model", "effortLevel", "outputStyle", "language"), str),
        **dict.fromkeys(("attribution.commit", "attribution.pr"), str),
        **dict.fromkeys(("includeCoAuthoredBy", "alwaysThinkingEnabled", "spinnerTipsEnabled"), bool),
        "cleanupPeriodDays": int,
    },
    restricting_lists=(
        *("permissions.deny", "permissions.ask", "disabledMcpjsonServers"),
        *("sandbox.filesystem.denyRead", "sandbox.filesystem.denyWrite", "sandbox.network.deniedDomains"),
    ),
    granting_lists=(
        *("permissions.allow", "permissions.additionalDirectories", "enabledMcpjsonServers"),
        *("sandbox.filesystem.allowRead", "sandbox.filesystem.allowWrite", "sandbox.network.allowedDomains"),
        "sandbox.excludedCommands",
    ),
    restricting_values={
        "permissions.disableBypassPermissionsMode": "disable",
        "permissions.disableAutoMode": "disable",
        "permissions.blockReadsOutsideWorkingDirectories": True,
        "permissions.blockWritesOutsideWorkingDirectories": True,
        "disableSkillShellExecution": True,
    },
    granting_values={
        "permissions.defaultMode": ("acceptEdits", "auto", "bypassPermissions"),
        "disableAllHooks": (True,),
        "enableAllProjectMcpServers": (True,),
    },
    exception_mark="(!",
)
_COPILOT = SettingsKeys(harmless={"$schema": str, "model": str}, granting_values={"disableAllHooks": (True,)})

SETTINGS_KEYS = {"claude-code": _CLAUDE_CODE, "copilot": _COPILOT}
"""By the name of the runtime."""
