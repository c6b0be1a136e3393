"""`contenox-render init`"""

from argparse import ArgumentParser

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.starter import InitReport, init

JOB = "write"
SUMMARY = "start a workspace"
DESCRIPTION = """
Start a workspace: a commented agents.toml, policy tests, and the workspace.id that marks its folder.
A file that exists is never touched.
"""
EXAMPLES = """
  contenox-render init
  contenox-render init -C path/to/project
"""


def print_init(console: Console, report: InitReport) -> None:
    console.lines(f"created {path}" for path in report.created)
    console.lines(f"kept {path}, which already exists" for path in report.kept)
    name = report.starter or "NAME"
    console.line("Next:")
    steps = [
        (f"contenox-render audit {name}", "what can an agent really do under it?"),
        (f"contenox-render harden {name}", "close the ways round its rules"),
        (f"contenox-render exec {name} -- contenox run ...", "run an agent with it enforced"),
    ]
    console.table(steps, indent="  ")


def add_arguments(parser: ArgumentParser) -> None:
    """`init` has no options of its own."""


def run(run: Invocation) -> int:
    run.present(init(run.project), print_init)
    return 0
