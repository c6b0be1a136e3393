"""Find out which policies a workspace exports to which runtimes, from the runtimes' settings files.

It reads through the project's file system, so it works on a git revision too. It never raises for a bad file.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from attrs import evolve

from contenox_render.files.disk import FILE, FOLDER
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Invalid
from contenox_render.project import Project
from contenox_render.runtimes.by_name import CONTENOX, RUNTIMES, Runtime
from contenox_render.syntax.json_file import MAX_JSON_BYTES

Document = dict[str, Any]

PROGRAM = "contenox-render"

# The keys under which either runtime's settings hold something to run.
_COMMAND_KEYS = ("command", "bash", "powershell", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport")
# People put a folder or a launcher, such as `uv run`, before the program's name.
_HOOK_COMMAND = r"contenox.render\W* hook ([\w-]+) ([^|&;]*)"


class HookCommand(NamedTuple):
    """What a command line that runs our hook says."""

    runtime: str
    policy: str
    no_home: bool = False
    as_runtime: bool = False
    defaults: str | None = None
    """Relative to the workspace, in an export."""

    @property
    def options(self) -> list[str]:
        """The command-line options that say how the workspace is read."""
        switches = {"--no-home": self.no_home, "--as-runtime": self.as_runtime}
        return [*filter(switches.get, switches), *([f"--defaults={self.defaults}"] if self.defaults else [])]

    def project(self, project: Project) -> Project:
        """Return the workspace as this hook loads it, with its options. Home is read only if both read it."""
        defaults = self.defaults and os.path.normpath(os.path.join(project.places.workspace, self.defaults))
        reading: Reading = "runtime" if self.as_runtime else "default"
        use_home = project.use_home and not self.no_home
        if (defaults, reading, use_home) == (project.defaults, project.reading, project.use_home):
            return project
        return evolve(project, defaults=defaults, reading=reading, use_home=use_home)


def parse_hook_command(command: str) -> HookCommand | None:
    """Return what the command passes to our hook, or None if it does not run our hook."""
    if not (found := re.search(_HOOK_COMMAND, command)):
        return None
    try:
        words = shlex.split(re.sub(r"--defaults\s+", "--defaults=", found[2]))
    except ValueError:
        words = found[2].split()
    policy = next((word for word in words if not word.startswith("-")), "")
    defaults = next((word.partition("=")[2] for word in words if word.startswith("--defaults=")), None)
    return HookCommand(found[1], policy, "--no-home" in words, "--as-runtime" in words, defaults)


def read_json_object(project: Project, path: str, *, comments: bool = False) -> Document:
    """Return the data of a settings file: nothing if it is missing, or is not a JSON object.

    With `comments`, lines that start with `//` are skipped.
    """
    try:
        data = project.fs.read(path, MAX_JSON_BYTES) if project.fs.kind(path) == FILE else b"{}"
        document = json.loads(re.sub(rb"(?m)^[ \t]*//.*", b"", data) if comments else data)
    except (OSError, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def commands_in(document: object) -> Iterator[str]:
    """Yield each command line that these settings run, at any depth."""
    pending = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            arguments = shlex.join(map(str, value["args"])) if isinstance(value.get("args"), list) else ""
            commands = (value[key] for key in _COMMAND_KEYS if isinstance(value.get(key), str))
            yield from (f"{command} {arguments}".rstrip() for command in commands)
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)


def deny_rules_in(document: Document) -> list[str]:
    """Return the rules under `permissions.deny`, ours and the user's."""
    permissions = document.get("permissions")
    rules = permissions.get("deny") if isinstance(permissions, dict) else None
    return [rule for rule in rules if isinstance(rule, str)] if isinstance(rules, list) else []


def settings_files(project: Project, runtime: Runtime) -> list[str]:
    """Return the project files that a runtime loads, relative to the workspace. Some may not exist."""
    names = list(runtime.settings_files)
    for folder in runtime.settings_folders:
        if project.fs.kind(path := os.path.join(project.places.workspace, folder)) == FOLDER:
            names += [f"{folder}/{name}" for name, _ in project.fs.entries(path) if name.endswith(".json")]
    return list(dict.fromkeys(names))


def _with_policys_own_name(project: Project, hook: HookCommand) -> HookCommand:
    """A hook that was written by hand may name its policy by an agent's id or a file's name."""
    with suppress(Invalid):
        if hook.policy not in project.build().enforced_names:
            return hook._replace(policy=hook.project(project).build().find(hook.policy, hand_written=True))
    return hook


def exports_of(project: Project) -> list[HookCommand]:
    """Return each hook of ours in a runtime's export file, even where another setting turns it off."""
    found = []
    for runtime in RUNTIMES.values():
        document = read_json_object(project, os.path.join(project.places.workspace, runtime.export_file))
        hooks = map(parse_hook_command, commands_in(document.get("hooks")))
        found += [_with_policys_own_name(project, hook) for hook in hooks if hook and hook.runtime == runtime.name]
    return list(dict.fromkeys(found))


def runtimes_of(project: Project, policy: str, chosen: Sequence[str] = ()) -> list[str]:
    """Return the runtimes that a proof about a policy covers: those chosen, else contenox and each export of it."""
    exported = (hook.runtime for hook in exports_of(project) if hook.policy == policy)
    return list(dict.fromkeys(chosen or (CONTENOX, *exported)))
