"""`contenox-render install`"""

from argparse import ArgumentParser

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.enforce.install import InstallReport, install, uninstall

JOB = "run"
SUMMARY = "copy policies to where contenox enforces them"
DESCRIPTION = """
Copy policies into ~/.contenox/, and print the names to pass to contenox. Use it where `exec` cannot start the agent:
it runs no test, and refuses a policy that has a sandbox.
With no name, refresh this workspace's copies, and remove those whose source is gone.
"""
EXAMPLES = """
  name=$(contenox-render install review) && contenox run --policy "$name" reviewer "check the last commit"
  contenox-render install           bring this workspace's copies up to date
  contenox-render install --remove  remove them, and what else we keep in home for it
"""


def print_installed(console: Console, report: InstallReport) -> None:
    console.diagnostics(report.diagnostics)
    for copy in report.removed:
        console.aside(f"removed {copy.name}")
    console.lines(copy.name for copy in report.installed)
    if not (report.installed or report.removed or report.diagnostics):
        console.aside("this workspace has no installed policy; `contenox-render install NAME` installs one")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="an envelope or an agent")
    parser.add_argument("--remove", action="store_true", help="remove these copies; with no name, all of them")


def run(run: Invocation) -> int:
    operation = uninstall if run.options.remove else install
    report = operation(run.project, run.options.names)
    run.present(report, print_installed)
    return 2 if report.failed else 0
