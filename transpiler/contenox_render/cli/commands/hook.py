"""`contenox-render hook`. It must answer even a faulty command line, so `cli/hooking.py` runs it, not `dispatch`."""

import os
from argparse import ArgumentParser

from attrs import evolve

from contenox_render.cli.console import Console
from contenox_render.cli.dispatch import parse_command_line
from contenox_render.cli.invocation import Invocation
from contenox_render.enforce.hook_answer import HookOptions
from contenox_render.files.disk import Disk
from contenox_render.model.diagnostic import Invalid, in_reading_order
from contenox_render.model.text import hide_credentials, visible
from contenox_render.read.places import CONFIG_NAME
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.hooks.policy import check_not_refused, hook_policy
from contenox_render.runtimes.hooks.requests import Event, adapter_of
from contenox_render.runtimes.hooks.rules import HookPolicy

JOB = "run"
SUMMARY = "decide one tool call of Claude Code or Copilot CLI"
DESCRIPTION = """
Read one hook event from stdin, and print what the policy decides. You rarely run this yourself: `exec` and `export`
set it up. The workspace is the project that the event comes from. On any fault the answer is deny, with exit code 0.
"""
EXAMPLES = """
  contenox-render hook claude-code review < event.json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runtime", choices=list(RUNTIMES), help="the program that sends the event")
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or an agent's name")
    parser.add_argument("--sandboxed", action="store_true", help="take the policy's sandbox to be on; `exec` sets this")
    parser.add_argument("--wrap-only", action="store_true", help="put a shell line in the sandbox, and decide nothing")


def load_hook(argv: list[str], event: Event) -> tuple[HookPolicy, HookOptions, Disk]:
    """Return the policy and options for an event, with the disk that has seen all their sources. Raises `Invalid`."""
    given = parse_command_line(argv)
    by_exec, adapter = os.path.isabs(given.start), adapter_of(event.runtime.name)
    given.start = folder = os.path.normpath(os.path.join(event.project or event.cwd, given.start))
    run = Invocation(argv, given, Console())
    project, start = run.project, run.project.places.start
    # A marker further up must not make a project's own rules count for nothing.
    if project.places.has(start, CONFIG_NAME):
        project = evolve(project, workspace=start)
    check_not_refused(project, given.policy)
    policy = hook_policy(project, given.policy, event.subagent)
    # From a subfolder, the marker shows where the project is; but all of home is never one.
    folder = folder if event.project or by_exec or policy.workspace == policy.home else policy.workspace
    flags = {"--no-home": not project.use_home, "--as-runtime": project.reading == "runtime"}
    loading = [flag for flag, is_given in flags.items() if is_given]
    loading += [f"--defaults={project.path(project.defaults)}"] if project.defaults else []
    needs_settings = policy.has_sandbox and not given.sandboxed and not event.runtime.wraps_lines
    expected = adapter.expected_sandbox(project, policy.name) if needs_settings else None
    skips = event.runtime.search_skips_denied
    left_out = adapter.left_out_of_searches(project, policy.name, by_exec=by_exec) if skips else []
    return policy, HookOptions(folder, given.sandboxed, given.wrap_only, loading, expected, left_out), run.disk


def fault_in_words(invalid: Invalid) -> str:
    """Return the first fault on one line, with its place."""
    first = in_reading_order(invalid.diagnostics)[0]
    position = first.position()
    place = first.origin.source.label + (f":{position.line}" if position else "") + ": " if first.origin else ""
    return visible(hide_credentials(place + first.message))
