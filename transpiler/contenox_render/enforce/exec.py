"""Get everything ready to start a runtime under a policy: check the command, run the tests, install or register.

Any doubt is a refusal.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from contenox_render.enforce.copies import find_copy
from contenox_render.enforce.exec_inputs import WatchedEnvironment
from contenox_render.enforce.install import install_for_exec, policy_names, source_warnings, wanted_copy
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.disk import MISSING
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error, warning
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Call, is_wider
from contenox_render.model.text import listing, mask_secrets, quote
from contenox_render.project import Project
from contenox_render.read.hand_written import find_hand_written, find_hand_written_chains
from contenox_render.read.installed import installed_name
from contenox_render.read.places import MARKER_NAME
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.runtimes.by_name import CONTENOX, RUNTIMES, Runtime
from contenox_render.runtimes.contenox.entry_points import (
    ENTRY_POINTS,
    REFUSED_OPTIONS,
    REFUSED_VARIABLES,
    EntryPoint,
    entry_point_of,
    refused_option,
    with_policy,
)
from contenox_render.runtimes.contenox.lookup import shadow_of_copy

if TYPE_CHECKING:
    from contenox_render.testing.test import TestReport

EXAMPLE = 'contenox-render exec review -- contenox run reviewer "check the last commit"'

Target = EntryPoint | Runtime
"""What a command starts: one of contenox's subcommands, or a runtime that takes our hook."""


class Launch(NamedTuple):
    """How to start the runtime."""

    arguments: list[str]
    folder: str
    variables: Mapping[str, str | None]
    """Changes to the environment. None unsets."""
    warnings: list[Diagnostic]
    """These hold for as long as the inputs do."""
    events: list[Diagnostic]
    """These happened this once."""
    reusable_name: str | None = None
    """The installed name, if the files and variables that were read decide this launch, so that it can be cached."""
    variables_read: tuple[str, ...] = ()


def _hooked_runtime(program: str) -> Runtime | None:
    name = os.path.basename(program).removesuffix(".exe")
    return next((each for each in RUNTIMES.values() if each.program == name), None)


def _checked_entry_point(command: list[str], environment: Mapping[str, str]) -> EntryPoint:
    accepted, arguments = listing((each.name for each in ENTRY_POINTS if each.policy_flag), "or"), command[1:]
    others = listing((runtime.program for runtime in RUNTIMES.values()), "or")
    help = f"contenox's subcommand can be {accepted}; the program can also be {others}"
    entry_point = entry_point_of(arguments)
    if entry_point is None and (inner := next(filter(_hooked_runtime, arguments[:2]), None)):
        message = f"exec has to start {quote(inner)} itself, not through {quote(command[0])}"
        raise usage_error(message, "put it straight after --, by name or by path")
    if not arguments:
        raise usage_error(f"{quote(command[0])} needs a subcommand", help)
    if entry_point is None and arguments[0].startswith("-"):
        raise usage_error(f"the option {quote(arguments[0].partition('=')[0])} comes before the subcommand", help)
    if entry_point is None or not entry_point.policy_flag:
        written = quote(entry_point.name if entry_point else mask_secrets(arguments[0]))
        raise usage_error(f"exec cannot pass a policy to {written}", help)
    if option := refused_option(arguments):
        raise usage_error(f"{option} {REFUSED_OPTIONS[option]}", "remove it")
    if variable := next(filter(environment.get, REFUSED_VARIABLES), None):
        raise usage_error(f"the variable {variable} {REFUSED_VARIABLES[variable]}", "unset it")
    return entry_point


def checked_target(command: list[str], environment: Mapping[str, str]) -> Target:
    """Return what a command starts. Raises `Invalid` unless it will run under the policy that we name."""
    if not command:
        raise usage_error("there is no command to run: put it after --", EXAMPLE)
    if runtime := _hooked_runtime(command[0]):
        from contenox_render.enforce.exec_hooked import check_arguments

        check_arguments(runtime, command[1:])
        return runtime
    return _checked_entry_point(command, environment)


def _start_folder(project: Project, name: str) -> str:
    """Return the top of the workspace. A policy's paths count from there, so in a subfolder they would miss."""
    places = project.places
    is_marked = places.workspace != places.real_home and places.has(places.workspace, MARKER_NAME)
    if is_marked:
        return places.workspace
    # Home has a marker once contenox is set up, but an agent that is started in one project must not get all of home.
    evaluator = Evaluator(project.build().enforced_policy(name))
    here, there = (
        evaluator.decide(Call("local_fs", "read_file", {"path": os.path.join(folder, "file")})).action
        for folder in ("", places.start)
    )
    if is_wider(here, there):
        message = f"{quote(name)} protects the files in this folder, but its rules would miss them from inside it"
        raise usage_error(message, "start in a project's folder; if this is one, run `contenox-render init` here")
    return places.start


def _test_report(project: Project, name: str, target: Target, baseline: str | None) -> "TestReport | None":
    if baseline is None and project.fs.kind(project.places.state(TESTS_NAME)) == MISSING:
        return None
    from contenox_render.testing.test import run_tests  # Only tests need the solver.

    runtime = target.name if isinstance(target, Runtime) else CONTENOX
    is_session = isinstance(target, EntryPoint) and target.is_session
    return run_tests(project, only=name, runtimes=(runtime,), session=is_session, baseline=baseline)


def _session_warning(entry_point: EntryPoint) -> Diagnostic:
    message = "a session takes tools_policies from home, not from this workspace"
    if not entry_point.starts_missions:
        return warning("session", None, message, "set them in ~/.contenox/agents.toml")
    help = "to stop that, add this line to the session's agent in ~/.contenox/agents/:"
    message += ", and it can start a mission under any policy"
    return warning("session", None, message, f"{help}\ndisallowedTools: mission.mission_start")


def _is_settled(project: Project, name: str) -> bool:
    """Look at home again, so that the cache knows it as we left it. False if something else changed it meanwhile."""
    places, inputs = project.places, project.inputs
    before = (*inputs.hand_written.values(), *inputs.hand_written_chains.values())
    now = (*find_hand_written(places).values(), *find_hand_written_chains(places).values())
    is_current = find_copy(places, name).state(wanted_copy(project, name)) == "current"
    return is_current and [each.path for each in before] == [each.path for each in now]


def _launch_contenox(project: Project, name: str, entry_point: EntryPoint, arguments: list[str], folder: str) -> Launch:
    copy_name, variables = installed_name(project.places.workspace, name), {}
    if shadow := shadow_of_copy(project.places, copy_name):
        message = "this file has the installed copy's name, and contenox would load it in place of the copy"
        raise Invalid(error("shadowed-file", Origin(shadow), message, "remove it"))
    if project.build().sandbox(name) is not None:
        from contenox_render.enforce.sandbox.stand_ins import confine_contenox

        variables = confine_contenox(project, name, entry_point)
    events = install_for_exec(project, name)
    warnings = [*source_warnings(project, [name]), *([_session_warning(entry_point)] if entry_point.is_session else [])]
    reusable_name = copy_name if not variables and _is_settled(project, name) else None
    return Launch(with_policy(arguments, entry_point, copy_name), folder, variables, warnings, events, reusable_name)


def prepare(
    project: Project, policy: str, target: Target, arguments: list[str], *, test: bool, baseline: str | None = None
) -> "Launch | TestReport":
    """Return how to start the target under a policy or, if a test that covers the policy fails, that report."""
    environment = WatchedEnvironment(project)
    project = evolve(project, environment=environment)
    (name,) = policy_names(project, [policy])
    folder = _start_folder(project, name)
    tests = _test_report(project, name, target, baseline) if test else None
    if tests and tests.failed:
        return tests
    if isinstance(target, EntryPoint):
        launch = _launch_contenox(project, name, target, arguments, folder)
        # `untracked = true` is checked against git's whole history, which the cache does not follow.
        reads_history = tests and any(getattr(result.entry, "untracked", None) for result in tests.results)
        names = None if reads_history else environment.cacheable_names()
        return launch._replace(reusable_name=None) if names is None else launch._replace(variables_read=names)
    from contenox_render.enforce.exec_hooked import force_hook_on

    options, variables, warnings = force_hook_on(project, name, target, arguments, folder)
    return Launch([*options, *arguments], folder, variables, [*source_warnings(project, [name]), *warnings], [])
