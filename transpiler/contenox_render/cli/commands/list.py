"""`contenox-render list`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.list import list_policies
from contenox_render.report.list import print_list

JOB = "check"
SUMMARY = "list the envelopes and agents"
DESCRIPTION = """
List the envelopes and agents: where each comes from, what was not carried, and what is shadowed.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render list
  contenox-render list --no-home --format json
"""


def add_arguments(parser: ArgumentParser) -> None:
    """`list` has no options of its own."""


def run(run: Invocation) -> int:
    run.present(list_policies(run.project), print_list)
    return 0
