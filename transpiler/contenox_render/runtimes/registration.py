"""What a runtime's module provides so that `export` and `exec` can register our hook with it.

The module returns plain data. Merging it into a user's file, writing, checking and reporting are the same for every
runtime, and are in `enforce/`.
"""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import NamedTuple, Protocol

from attrs import evolve

from contenox_render.files.disk import MISSING
from contenox_render.files.paths import ancestors, is_inside
from contenox_render.files.text_file import BOM
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import KeyPath, Origin
from contenox_render.model.policy import Policy
from contenox_render.project import Project
from contenox_render.read.config import source_in
from contenox_render.runtimes.by_name import RUNTIMES, Runtime
from contenox_render.runtimes.exports import PROGRAM, Document, HookCommand, read_json_object
from contenox_render.runtimes.permission_files import sets_permissions
from contenox_render.syntax.json_file import MAX_JSON_BYTES, read_json
from contenox_render.syntax.nodes import plain

Obstacle = tuple[str, str, str]
"""What keeps a hook from running: the file that causes it (empty if none does), the problem, and the remedy."""


class Plan(NamedTuple):
    """One policy, about to be registered with a runtime."""

    project: Project
    name: str
    policy: Policy
    has_sandbox: bool
    hook_words: list[str]
    exec_folder: str | None = None
    """Where `exec` starts the runtime. None for an export, which is committed and so names no path of this machine."""

    def hook_command(self, *more: str) -> str:
        """Return the shell command for the hook. Exit 2 blocks a call, and any other failure may let it through."""
        return f"{shlex.join([*self.hook_words, *more])} || exit 2"


class Site(NamedTuple):
    """The folders whose settings a runtime reads."""

    project: Project
    workspace: str
    repository: str
    """The top of the git repository, or the workspace if there is none."""
    home: str
    environment: Mapping[str, str]

    def document(self, path: str, *, comments: bool = False) -> Document:
        """Return the data of a JSON file, or nothing if it does not load."""
        return read_json_object(self.project, path, comments=comments)

    def settings_paths(self, runtime: str) -> list[str]:
        """Return the paths of a runtime's settings files, in the workspace and at the top of the repository."""
        folders = dict.fromkeys((self.workspace, self.repository))
        return [os.path.join(folder, name) for folder in folders for name in RUNTIMES[runtime].settings_files]

    def unguarded_settings(self, variable: str) -> Iterator[Obstacle]:
        """Yield an obstacle if this variable moves the user's settings to where an agent may write unasked."""
        if value := self.environment.get(variable):
            folder = self.project.fs.real(os.path.join(self.workspace, value))
            file = os.path.join(folder, "settings.json")
            if is_inside(file, self.workspace) and not sets_permissions(os.path.relpath(file, self.workspace)):
                problem = f"{variable} names a folder in the workspace, so an agent could change its own settings"
                yield "", problem, "name a folder outside the workspace"


def site_of(project: Project, workspace: str | None = None) -> Site:
    """Return the site of a runtime that is started in this folder, by default the project's workspace."""
    workspace = workspace or project.places.workspace
    tops = (each for each in ancestors(workspace) if project.fs.kind(os.path.join(each, ".git")) != MISSING)
    return Site(project, workspace, next(tops, workspace), project.places.real_home, project.environment)


class Registration(Protocol):
    """The module that `Runtime.registration` names."""

    FILE_HEADER: Document
    """What every export file starts with. A file that holds nothing else is deleted."""
    REFUSED_ARGUMENTS: Mapping[str, str]
    """The options and subcommands that `exec` refuses, each with what it would do."""
    IGNORED_ARGUMENTS: Mapping[str, str]
    """The options that our settings override, each with the reason."""
    UNSET_VARIABLES: tuple[str, ...]
    """The environment variables that turn hooks off."""

    def settings(self, plan: Plan) -> Document:
        """Return the settings that make the runtime follow the policy. Raises `Invalid`."""

    def differences(self, plan: Plan) -> Iterable[str]:
        """Return sentences on what works differently there than under contenox."""

    def settings_faults(self, document: Document) -> Iterable[tuple[KeyPath, str]]:
        """Return each key path that would keep the runtime from loading a settings file, with the problem."""

    def obstacles(self, plan: Plan, site: Site) -> Iterable[Obstacle]:
        """Return what would keep the plan's hook from running, or its sandbox from holding."""

    def launch(self, settings: Document, site: Site) -> tuple[list[str], str, dict[str, Document]]:
        """Return how to force these settings on: options, the last one's value, and the JSON files to write.

        The value and the files' names are relative to a folder that `exec` makes.
        """


def registration(runtime: Runtime) -> Registration:
    """Import the module that registers our hook with a runtime."""
    module: Registration = import_module(runtime.registration)
    return module


def origin_of(project: Project, path: str) -> Origin:
    """Return the place of a diagnostic about a settings file. Its lines are never quoted: they may hold keys."""
    places = project.places
    return Origin(evolve(source_in(places, places.workspace, path), private=True))


def read_bytes(project: Project, path: str) -> bytes | None:
    """Return a settings file's content, or None if it is missing. Raises `Invalid` if it cannot be read."""
    try:
        return None if project.fs.kind(path) == MISSING else project.fs.read(path, MAX_JSON_BYTES)
    except OSError as fault:
        raise Invalid(
            error("unreadable", origin_of(project, path), f"cannot read this file: {fault.strerror}")
        ) from None


def load_settings(project: Project, runtime: Runtime, name: str, data: bytes | None = None) -> Document:
    """Return the data of a settings file of the workspace, or of `data` in its place. A missing file is empty.

    Raises `Invalid` if the runtime would not load it.
    """
    path = os.path.join(project.places.workspace, name)
    content = read_bytes(project, path) or b"" if data is None else data
    if not content.removeprefix(BOM.encode()).strip():
        return {}
    # Copilot CLI skips a hooks file that starts with a byte order mark.
    accept_bom = os.path.dirname(name) not in runtime.settings_folders
    root = read_json(origin_of(project, path).source, lambda *_: content, accept_bom=accept_bom)
    document: Document = plain(root)
    is_object = isinstance(root.value, dict)
    if (
        faults := list(registration(runtime).settings_faults(document))
        if is_object
        else [((), "the file must be an object")]
    ):
        help = f"{runtime.title} ignores the whole file without a word, so none of its settings is in force"
        raise Invalid(*(error("bad-value", Origin(root.origin.source, at), problem, help) for at, problem in faults))
    return document


def export_plan(project: Project, hook: HookCommand) -> Plan:
    """Return the plan for an export whose hook has these words.

    An export is shared with the team, so it takes nothing from home. The hook still enforces what home adds.
    """
    shared = hook.project(project)
    if shared.places.home:
        shared = evolve(shared, use_home=False, workspace=shared.places.workspace)
    build, words = shared.build(), [PROGRAM, "hook", hook.runtime, hook.policy, *hook.options]
    if hook.policy not in build.enforced_names:
        return Plan(shared, hook.policy, Policy(rules=(), default_action="deny"), False, words)
    return Plan(shared, hook.policy, build.enforced_policy(hook.policy), build.sandbox(hook.policy) is not None, words)


def fresh_export(project: Project, runtime: Runtime, hook: HookCommand) -> Document:
    """Return the settings that an export with this hook would hold now, without our records. Raises `Invalid`."""
    return registration(runtime).settings(export_plan(project, hook))
