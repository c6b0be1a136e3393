"""`contenox-render init`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.init import init
from contenox_render.report.init import print_init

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


def add_arguments(parser: ArgumentParser) -> None:
    """`init` has no options of its own."""


def run(run: Invocation) -> int:
    run.present(init(run.project), print_init)
    return 0
