"""A project's sandbox profiles, and the rules that keep contenox from starting a command outside one."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from contenox_render.emit.json_bytes import json_bytes, rule_document
from contenox_render.emit.sandbox import Profile, compile_profile
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.config import Reading
from contenox_render.model.policy import Condition, Rule
from contenox_render.project import Project
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of, root_access
from contenox_render.runtimes.permission_files import (
    AUTORUN_FILES,
    AUTORUN_FOLDERS,
    AUTORUN_GLOBS,
    PERMISSION_FILES,
    PERMISSION_FOLDERS,
    PERMISSION_GLOBS,
)
from contenox_render.runtimes.permission_paths import autorun_paths, permission_paths

ALLOWED_COMMANDS = "_allowed_commands"
FOLDER_DENY = Rule(*SHELL_TOOL, "deny", (Condition("command", "glob", "**/*/*"),))
"""Denies a `command` with a folder in it. Only a bare name is looked up on PATH, where the stand-ins are."""
_HAS_CWD = Condition("cwd", "glob", "**")


def profile_of(project: Project, name: str, reading: Reading | None = None) -> Profile | None:
    """Return the profile that confines a policy's commands, or None if it has no sandbox. No folder is walked."""
    build, places = project.build(reading), project.places
    sandbox = build.sandbox(name)
    if sandbox is None:
        return None

    def at_the_top(names: Iterable[str]) -> list[str]:
        return [os.path.join(places.workspace, name) for name in names]

    folder_names = (*PERMISSION_FOLDERS, *AUTORUN_FOLDERS)
    real_paths = (*permission_paths(project), *autorun_paths(project))
    return compile_profile(
        build.enforced_policy(name),
        sandbox,
        workspace=places.workspace,
        home=places.real_home,
        protected_files=(*at_the_top((*PERMISSION_FILES, *AUTORUN_FILES)), *real_paths),
        protected_folders=(*at_the_top(folder_names), *(os.path.join(places.real_home, n) for n in PERMISSION_FOLDERS)),
        protected_globs=(*PERMISSION_GLOBS, *AUTORUN_GLOBS),
        ignores_case=places.ignores_case,
    )


def committed_hidden_files(project: Project, profile: Profile) -> list[str]:
    """Return the files that the read rules would hide but git holds, as paths from the top of the workspace.

    Those that have changed since count too: the sandbox hides them, but git shows their committed content.
    """
    from contenox_render.runtimes.sandbox.git import Git, trusted_environment
    from contenox_render.runtimes.sandbox.survey import Survey

    with Git(trusted_environment(project.environment, profile.changeable)) as git:
        survey = Survey(profile, git, [profile.workspace])
        held = survey.committed | set(filter(git.has_file, survey.hidden))
    return sorted(os.path.relpath(path, profile.workspace) for path in held)


def shell_accesses(project: Project) -> list[ToolAccess]:
    """Return the settings of each chain that can run commands. A run may name any agent, whatever its policy."""
    accesses = []
    for build in project.builds().values():
        names = dict.fromkeys((*build.agents, *build.inputs.hand_written_chains))
        accesses += [root_access(build), *(access for name in names for access in accesses_of(build, name))]
    return [access for access in accesses if access.offers(SHELL_TOOL)]


def allowed_programs(project: Project) -> list[str]:
    """Return every program that some chain's `_allowed_commands` lists."""
    return sorted({name for each in shell_accesses(project) for name in each.entries(SHELL_TOOL[0], ALLOWED_COMMANDS)})


def _covers_the_shell(rule: Mapping[str, Any]) -> bool:
    return Rule(rule.get("tools") or "", rule.get("tool") or "", "deny").covers(*SHELL_TOOL)


def confined_copy(project: Project, policy: bytes) -> bytes:
    """Return a policy's file as it is installed for a sandbox, with rules in front that let no command escape.

    `FOLDER_DENY` alone is not enough. Globs see a cleaned path, so `./cat` passes for `cat`, and with a `cwd` contenox
    then runs the `cat` in that folder. Only `eq` sees the text as written, and no rule can say "unless". So a call
    with a `cwd` meets a copy of the shell's rules for each bare name, and is denied if it has none of those names.
    """
    document = orjson.loads(policy)
    rules = document.get("rules") or []
    deciding = []
    for rule in (*filter(_covers_the_shell, rules), {"action": document.get("default_action") or "approve"}):
        deciding.append(rule)
        if not rule.get("when"):
            break
    in_front = [rule_document(FOLDER_DENY)]
    for program in allowed_programs(project):
        named = rule_document(Rule(*SHELL_TOOL, "deny", (_HAS_CWD, Condition("command", "eq", program))))
        conditions: Any = named["when"]
        shell = {"tools": SHELL_TOOL[0], "tool": SHELL_TOOL[1]}
        in_front += [rule | shell | {"when": [*conditions, *(rule.get("when") or ())]} for rule in deciding]
    in_front.append(rule_document(Rule(*SHELL_TOOL, "deny", (_HAS_CWD,))))
    return json_bytes(document | {"rules": [*in_front, *rules]})
