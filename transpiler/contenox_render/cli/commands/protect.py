"""`contenox-render protect`"""

from argparse import ArgumentParser

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.inventory.protect import ProtectReport
from contenox_render.model.text import count

JOB = "write"
SUMMARY = "print rules that deny the secrets of other agent tools"
DESCRIPTION = """
Print the always_deny rules that keep file tools from the secrets that agentcookie and cookie-agent
declare.
"""
EXAMPLES = """
  contenox-render protect
  contenox-render protect >> .contenox/agents.toml
"""


def print_protection(console: Console, report: ProtectReport) -> None:
    console.verbatim(report.toml)
    found = count(len(report.secrets), "declared secret")
    if report.exposed:
        console.aside(f"{len(report.exposed)} of {found} can be read. Append these rules to .contenox/agents.toml.")
    else:
        console.aside(f"Nothing to protect: {found} found, and none is exposed to a file tool.")
    for line in (*(f"To do by hand: {each}" for each in report.by_hand), *report.shell):
        console.aside(line)


def add_arguments(parser: ArgumentParser) -> None:
    help = "one more folder of agentcookie manifests; may repeat"
    parser.add_argument("--add-path", action="append", default=[], metavar="DIR", help=help)


def run(run: Invocation) -> int:
    # `lint` shares the options above, and needs none of this.
    from contenox_render.inventory.protect import protect

    report = protect(run.project, run.options.add_path)
    run.console.diagnostics(report.warnings)
    run.present(report, print_protection)
    return int(bool(report.by_hand))
