"""All that comes before the runtime is started under a policy. Any doubt is a refusal."""

from typing import TYPE_CHECKING, NamedTuple

from contenox_render.enforce.install import find_copy, install, policy_names
from contenox_render.files.disk import MISSING
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error, warning
from contenox_render.model.origin import Origin
from contenox_render.model.text import listing, mask_secrets, quote
from contenox_render.project import Project
from contenox_render.read.hand_written import find_hand_written, find_hand_written_chains
from contenox_render.read.installed import installed_name
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.runtimes.contenox.entry_points import (
    ENTRY_POINTS,
    UNGATED_FLAG,
    EntryPoint,
    entry_point_of,
    overriding_flag,
)
from contenox_render.runtimes.contenox.lookup import shadow_of_copy

if TYPE_CHECKING:
    from contenox_render.testing.test import TestReport

EXAMPLE = 'contenox-render exec review -- contenox run reviewer "check the last commit"'


class Ready(NamedTuple):
    installed_name: str
    warnings: list[Diagnostic]
    """They hold for as long as the inputs do."""
    events: list[Diagnostic]
    """What happened this once."""
    is_settled: bool
    """The file system has now seen home as this run left it, and nothing else there has changed meanwhile."""


def checked_entry_point(command: list[str]) -> EntryPoint:
    """Raises `Invalid` unless the command will run under the policy that we name."""
    accepted = listing((each.name for each in ENTRY_POINTS if each.policy_flag), "or")
    if not command:
        raise usage_error("there is no command to run: put it after --", EXAMPLE)
    arguments = command[1:]
    entry_point = entry_point_of(arguments)
    if not arguments:
        raise usage_error(f"{quote(command[0])} needs a subcommand", f"write {accepted}")
    if entry_point is None and arguments[0].startswith("-"):
        option = quote(arguments[0].partition("=")[0])
        raise usage_error(f"the option {option} comes before the subcommand", f"put {accepted} first")
    if entry_point is None or not entry_point.policy_flag:
        written = quote(entry_point.name if entry_point else mask_secrets(arguments[0]))
        raise usage_error(f"{written} cannot be told its policy on the command line", f"write {accepted}")
    if (flag := overriding_flag(arguments)) == UNGATED_FLAG:
        raise usage_error(f"under {flag}, no call meets the policy", "remove it")
    if flag:
        raise usage_error(f"{flag} would take the place of the policy that exec installs", "remove it")
    return entry_point


def _session_warning(entry_point: EntryPoint) -> Diagnostic:
    message = "a session takes tools_policies from home, not from this workspace"
    if not entry_point.starts_missions:
        return warning("session", None, message, "set them in ~/.contenox/agents.toml")
    help = "to stop that, add this line to the session's agent in ~/.contenox/agents/:"
    message += ", and it can start a mission under any policy"
    return warning("session", None, message, f"{help}\ndisallowedTools: mission.mission_start")


def _failed_tests(project: Project, name: str) -> "TestReport | None":
    if project.fs.kind(project.places.state(TESTS_NAME)) == MISSING:
        return None
    from contenox_render.testing.test import run_tests  # Only tests need the solver.

    report = run_tests(project, only=name)
    return report if report.failed else None


def _is_settled(project: Project, name: str) -> bool:
    places, inputs = project.places, project.inputs
    before = (*inputs.hand_written.values(), *inputs.hand_written_chains.values())
    now = (*find_hand_written(places).values(), *find_hand_written_chains(places).values())
    is_current = find_copy(places, name).state(project.build().enforced_content(name)) == "current"
    return is_current and [each.path for each in before] == [each.path for each in now]


def prepare(project: Project, policy: str, entry_point: EntryPoint, *, test: bool = True) -> "Ready | TestReport":
    """Installs the policy, unless a test that covers it fails: then that report is the result."""
    (name,) = policy_names(project, [policy])
    copy_name = installed_name(project.places.workspace, name)
    if shadow := shadow_of_copy(project.places, copy_name):
        message = "this file has the installed copy's name, and would be found before it"
        raise Invalid(error("shadowed-file", Origin(shadow), message, "remove it"))
    if test and (failed := _failed_tests(project, name)):
        return failed
    said = install(project, [name]).diagnostics
    warnings = [each for each in said if each.code != "output"]
    warnings += [_session_warning(entry_point)] if entry_point.is_session else []
    return Ready(copy_name, warnings, [each for each in said if each.code == "output"], _is_settled(project, name))
