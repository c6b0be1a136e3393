"""`contenox-render hook`. It must answer even a faulty command line, so `cli/hooking.py` runs it, not `dispatch`."""

import os
from argparse import ArgumentParser

from attrs import evolve

from contenox_render.cli.console import Console
from contenox_render.cli.dispatch import parse_command_line
from contenox_render.cli.invocation import Invocation
from contenox_render.enforce.hook import portable_policy
from contenox_render.files.disk import Disk
from contenox_render.model.diagnostic import Invalid, in_reading_order
from contenox_render.model.text import hide_credentials, visible
from contenox_render.read.places import CONFIG_NAME
from contenox_render.runtimes.by_name import TARGETS
from contenox_render.runtimes.portable_policy import PortablePolicy

JOB = "run"
SUMMARY = "judge another agent tool's call by a policy"
DESCRIPTION = """
Read one hook event from stdin, and print what the policy decides. `contenox-render export` sets this up.
The workspace is the project that the event comes from. On any fault the answer is deny, with exit code 0.
"""
EXAMPLES = """
  contenox-render hook claude-code review < event.json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", choices=TARGETS, help="the tool that sends the event")
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or an agent's name")


def load_policy(argv: list[str], folder: str) -> tuple[PortablePolicy, Disk]:
    """With the disk that has seen all that it is made from. Raises `Invalid`."""
    options = parse_command_line(argv)
    options.start = os.path.join(folder, options.start)
    run = Invocation(argv, options, Console())
    project, start = run.project, run.project.places.start
    # A marker further up must not make a project's own rules count for nothing.
    if project.places.has(start, CONFIG_NAME):
        project = evolve(project, workspace=start)
    return portable_policy(project, options.policy), run.disk


def fault_in_words(invalid: Invalid) -> str:
    first = in_reading_order(invalid.diagnostics)[0]
    position = first.position()
    place = first.origin.source.label + (f":{position.line}" if position else "") + ": " if first.origin else ""
    return visible(hide_credentials(place + first.message))
