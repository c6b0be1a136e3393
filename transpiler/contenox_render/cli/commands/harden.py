"""`contenox-render harden`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.harden import harden
from contenox_render.report.harden import print_hardening

JOB = "write"
SUMMARY = "close every route to secrets and to an agent's own rules"
DESCRIPTION = """
Show the edits that leave read-secrets and change-permissions no looser than approve, and that close
every other route to the paths that your own rules deny. They are proved to widen nothing. It exits 1
if some route cannot be closed.
"""
EXAMPLES = """
  contenox-render harden
  contenox-render harden dev --protect '**/customers/**' --write
"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", nargs="*", metavar="POLICY", help="by default the workspace's own, and default")
    add("--write", action="store_true", help="apply the edits, and add the invariants that keep the routes closed")
    add("--protect", action="append", default=[], metavar="GLOB", help="close these files too; may repeat")
    add("--ignore-case", action="store_true", help="file names match in any letter case, as on macOS and Windows")


def run(run: Invocation) -> int:
    options = run.options
    report = harden(run.project, options.policies, options.protect, options.ignore_case, options.write)
    run.present(report, print_hardening)
    return int(bool(report.still_open))
