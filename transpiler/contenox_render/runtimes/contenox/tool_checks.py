"""What a built-in tool refuses by itself, whatever the policy says. No approval lifts it.

A refusal is named only where it is sure from the call alone, so that a proof can rest on it.
"""

import posixpath
from functools import lru_cache
from urllib.parse import urlsplit

from contenox_render.engine.glob_syntax import clean
from contenox_render.engine.host import host_is_listed
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.policy import Call, list_entries
from contenox_render.runtimes.contenox.tool_access import ToolAccess
from contenox_render.runtimes.contenox.tools import built_in_toolsets, known_setting

ALLOWED_COMMANDS, DENIED_COMMANDS = "_allowed_commands", "_denied_commands"
ALLOWED_DIR, DENIED_SUBSTRINGS = "_allowed_dir", "_denied_path_substrings"
ALLOWED_HOSTS, DENIED_HOSTS, ALLOWED_SCHEMES = "_allowed_hosts", "_denied_hosts", "_allowed_schemes"

_SHELL = SHELL_TOOL[0]


def shell_line_refusal(access: ToolAccess) -> str | None:
    """Return the setting for which the shell tool refuses a call with `shell` on. Any of its settings does that."""
    return next((key for key in (ALLOWED_COMMANDS, DENIED_COMMANDS, ALLOWED_DIR) if access.value(_SHELL, key)), None)


@lru_cache(maxsize=64)
def _base_names(programs: str) -> frozenset[str]:
    return frozenset(map(posixpath.basename, list_entries(programs)))


def program_refusal(access: ToolAccess, program: str) -> str | None:
    """Return the setting for which the shell tool refuses to run a program, if one does."""
    name, allowed = posixpath.basename(program), _base_names(access.value(_SHELL, ALLOWED_COMMANDS))
    if {name, program} & set(access.entries(_SHELL, DENIED_COMMANDS)):
        return DENIED_COMMANDS
    # A path may lead to a listed program, which only the runtime's host can tell.
    return ALLOWED_COMMANDS if allowed and name not in allowed else None


def _shell_refusal(access: ToolAccess, call: Call) -> str | None:
    # The policy engine also takes "yes" and "on" for true. The tool does not.
    shell = call.args.get("shell")
    if shell is True or (isinstance(shell, str) and shell.lower() in ("true", "1")):
        return shell_line_refusal(access)
    command = call.args.get("command")
    return program_refusal(access, command.strip()) if isinstance(command, str) else None


@lru_cache(maxsize=64)
def _absolute_root(root: str, workspace: str | None) -> str | None:
    """Return a tool's root with a final /, or None where only the runtime can tell."""
    base = "/" if root.startswith("/") else workspace
    if base is None or root.startswith(("~", "$", "{")):
        return None
    return clean(posixpath.join(base, root)).rstrip("/") + "/"


def _path_refusal(access: ToolAccess, call: Call, workspace: str | None) -> str | None:
    path, toolset = call.args.get("path"), built_in_toolsets()[call.tools]
    if not isinstance(path, str):
        return None
    path = clean(path.strip() if toolset.trims_paths else path)
    if path.partition("/")[0] in ("", ".."):
        if (root := _absolute_root(access.value(call.tools, ALLOWED_DIR), workspace)) is None:
            return None
        absolute = path if path.startswith("/") else clean(root + path)
        if not f"{absolute}/".startswith(root):
            return ALLOWED_DIR
        path = absolute[len(root) :] or "."
    substrings = access.entries(call.tools, DENIED_SUBSTRINGS) if DENIED_SUBSTRINGS in toolset.settings else ()
    return DENIED_SUBSTRINGS if any(part in path for part in substrings) else None


def _web_refusal(access: ToolAccess, call: Call) -> str | None:
    try:
        url = urlsplit(str(call.args.get("url", "")))
    except ValueError:
        return None
    schemes, allowed, denied = (
        frozenset(map(str.lower, access.entries(call.tools, key)))
        for key in (ALLOWED_SCHEMES, ALLOWED_HOSTS, DENIED_HOSTS)
    )
    if not url.hostname:
        return None
    if url.scheme not in schemes:
        return ALLOWED_SCHEMES
    if url.hostname in denied:
        return DENIED_HOSTS
    return ALLOWED_HOSTS if _surely_unlisted(url.hostname, allowed) and allowed else None


def _surely_unlisted(host: str, allowed: frozenset[str]) -> bool:
    """Whether the host is surely not listed. To be safe, a subdomain, a port or a wildcard counts as a match."""
    names = frozenset(entry.rpartition("@")[2].split(":")[0] for entry in allowed) | allowed
    return not host_is_listed(host, names) and not any("*" in entry for entry in allowed)


def refusal(access: ToolAccess, call: Call, workspace: str | None = None) -> str | None:
    """Return the key of the setting that refuses this call. Without `workspace`, a relative root is not checked."""
    if call.tools == _SHELL:
        return _shell_refusal(access, call)
    if call.tools == "native-web":
        return _web_refusal(access, call)
    if call.tools == "native-ssh":
        allowed = frozenset(map(str.lower, access.entries(call.tools, ALLOWED_HOSTS)))
        return ALLOWED_HOSTS if _surely_unlisted(str(call.args.get("host", "")).lower(), allowed) else None
    root = known_setting(call.tools, ALLOWED_DIR)
    return _path_refusal(access, call, workspace) if root and root.unset else None
