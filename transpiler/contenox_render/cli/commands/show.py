"""`contenox-render show`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.show import show
from contenox_render.report.show import print_policy

JOB = "check"
SUMMARY = "show a policy's rules, and where each came from"
DESCRIPTION = """
Show a policy's rules in the order that they are tried, each with the line that it came from.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render show default
  contenox-render show claude-code-reviewer --as-runtime
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an envelope, an agent, or the path of a policy file")


def run(run: Invocation) -> int:
    run.present(show(run.project, run.options.name), print_policy)
    return 0
