"""`contenox-render status`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.status import status
from contenox_render.report.status import print_status

JOB = "run"
SUMMARY = "say what is enforced right now"
DESCRIPTION = """
Say whether each policy's installed copy is current, and what a plain `contenox run --policy NAME` would load
instead. Exit 1 if a copy is stale.
"""
EXAMPLES = """
  contenox-render status
  contenox-render status review --format json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="instead of those that the workspace has a part in")


def run(run: Invocation) -> int:
    report = status(run.project, run.options.names)
    run.present(report, print_status)
    return int(bool(report.stale))
