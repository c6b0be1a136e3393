"""`contenox-render cookie-agent`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import Invalid
from contenox_render.operations.cookie_agent import cookie_agent_config
from contenox_render.report.cookie_agent import print_config, print_fault

READS_WORKSPACE = False
JOB = "bring in and out"
SUMMARY = "show cookie-agent's configuration, without its secrets"
DESCRIPTION = """
Show cookie-agent's merged configuration without its secrets, and which files hold a literal one.
"""
EXAMPLES = """
  contenox-render cookie-agent config
  contenox-render cookie-agent config -C ../service --format json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("config",), help="print the configuration")


def run(run: Invocation) -> int:
    try:
        report = cookie_agent_config(run.project)
    except Invalid as invalid:
        print_fault(run.console, invalid.diagnostics[0])
        return 2
    run.present(report, print_config)
    return 0
