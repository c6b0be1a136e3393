"""Start a runtime such as Claude Code with our hook forced on, from settings that are kept in home."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from itertools import pairwise

from attrs import evolve

from contenox_render.enforce.copies import changing_home, write_atomically
from contenox_render.enforce.export import obstacle_warning
from contenox_render.files.disk import digest
from contenox_render.model.diagnostic import Diagnostic, Invalid, note, usage_error, warning
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.read.home_state import state_folder
from contenox_render.read.places import Places
from contenox_render.runtimes.by_name import RUNTIMES, Runtime
from contenox_render.runtimes.contenox.entry_points import option_words, refused_option
from contenox_render.runtimes.exports import Document, HookCommand, exports_of
from contenox_render.runtimes.registration import Plan, registration, site_of
from contenox_render.runtimes.sandbox.switch import own_python

_LAUNCHES_FOLDER = "launches"
_SECONDS_KEPT = 30 * 24 * 3600
"""A session may still be using an earlier launch's folder, so one is deleted only when it is this old."""


def check_arguments(runtime: Runtime, arguments: list[str]) -> None:
    """Raise `Invalid` for an option or a subcommand under which the hook might not run."""
    refused = registration(runtime).REFUSED_ARGUMENTS
    # Short options can be run together, and joined to their value: -sCdir.
    clusters = (re.match(r"-([A-Za-z]*)", word) for word in option_words(arguments))
    short_options = [f"-{letter}" for cluster in clusters if cluster for letter in cluster[1]]
    if found := refused_option(arguments, refused) or refused_option(short_options, refused):
        raise usage_error(f"{runtime.program} {found} {refused[found]}", "remove it")


def _hook_words(project: Project, runtime: Runtime, name: str, folder: str, has_sandbox: bool) -> list[str]:
    """Name the hook by its interpreter's path, so that no PATH or PYTHONPATH can put another in its place."""
    hook = HookCommand(runtime.name, name, not project.use_home, project.reading == "runtime", project.defaults)
    words = [*own_python(), "-m", "contenox_render", "hook", runtime.name, name, "-C", folder]
    return [*words, *hook.options, *(["--sandboxed"] if has_sandbox else [])]


def _save_launch_files(places: Places, files: dict[str, Document]) -> str:
    """Write the files into a folder that is named after their content, so that no launch changes another's."""
    contents = {name: json.dumps(document, indent=2).encode() for name, document in files.items()}
    launches = os.path.join(state_folder(places.real_home, places.workspace), _LAUNCHES_FOLDER)
    folder = os.path.join(launches, digest(repr(contents).encode()).hex()[:16])
    with changing_home(places):
        os.makedirs(folder, exist_ok=True)
        for name, data in contents.items():
            write_atomically(places, os.path.join(folder, name), data)
        for earlier in (os.path.join(launches, name) for name in os.listdir(launches)):
            if os.path.getmtime(earlier) < time.time() - _SECONDS_KEPT:
                shutil.rmtree(earlier, ignore_errors=True)
    return folder


def _remarks(project: Project, runtime: Runtime, name: str, arguments: list[str]) -> Iterator[Diagnostic]:
    words = list(option_words(arguments))
    given = {*words, *map("=".join, pairwise(words)), *(word.partition("=")[0] for word in words)}
    for option, reason in registration(runtime).IGNORED_ARGUMENTS.items():
        if option in given:
            yield warning("no-effect", None, f"{option} is overridden: {reason}")
    for hook in exports_of(project):
        if RUNTIMES[hook.runtime].export_file in runtime.settings_files and hook.policy != name:
            file = RUNTIMES[hook.runtime].export_file
            yield note("no-effect", None, f"{file} also enforces {quote(hook.policy)}: the stricter answer holds")


def force_hook_on(
    project: Project, name: str, runtime: Runtime, arguments: list[str], folder: str
) -> tuple[list[str], dict[str, str | None], list[Diagnostic]]:
    """Return the options and variables that force the hook on in a runtime started in this folder, and any warnings.

    Raises `Invalid` if a setting would still turn the hook off, or the policy's sandbox cannot start.
    """
    build, module, here = project.build(), registration(runtime), site_of(project, folder)
    has_sandbox = build.sandbox(name) is not None
    words = _hook_words(project, runtime, name, folder, has_sandbox)
    plan = Plan(project, name, build.enforced_policy(name), has_sandbox, words, folder)
    if obstacles := list(module.obstacles(plan, here)):
        raise Invalid(*(evolve(obstacle_warning(project, each), severity="error") for each in obstacles))
    if has_sandbox:
        from contenox_render.enforce.sandbox.stand_ins import check_engine

        check_engine(project, name, runtime.name)
    options, value, files = module.launch(module.settings(plan), here)
    path = os.path.normpath(os.path.join(_save_launch_files(project.places, files), value))
    return [*options, path], dict.fromkeys(module.UNSET_VARIABLES), list(_remarks(project, runtime, name, arguments))
