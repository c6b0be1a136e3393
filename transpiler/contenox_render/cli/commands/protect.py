"""`contenox-render protect`"""

from argparse import ArgumentParser
from typing import TYPE_CHECKING

from contenox_render.cli.console import Console, shown_path
from contenox_render.cli.invocation import Invocation
from contenox_render.model.text import count

if TYPE_CHECKING:
    from contenox_render.inventory.protect import ProtectReport

JOB = "write"
SUMMARY = "deny the file tools the secrets of other agent tools"
DESCRIPTION = """
Print always_deny rules for the secret files that agentcookie and cookie-agent declare, or add them to
the workspace's agents.toml. Exits 1 if some policy has to be changed by hand.
"""
EXAMPLES = """
  contenox-render protect
  contenox-render protect --write
"""


def print_protection(console: Console, report: "ProtectReport") -> None:
    console.verbatim(report.toml)
    found = count(len(report.secrets), "declared secret")
    if report.written:
        console.line(f"Added rules for {len(report.exposed)} of {found} to {shown_path(report.written[0].path)}.")
    elif report.exposed:
        advice = " `contenox-render protect --write` adds these rules." * bool(report.toml)
        console.aside(f"{len(report.exposed)} of {found} can be read without asking.{advice}")
    else:
        console.aside(f"Nothing to protect: {found} found, and no file tool can read one without asking.")
    for line in (*(f"To do by hand: {each}" for each in report.by_hand), *report.shell):
        console.aside(line)


def add_path_option(parser: ArgumentParser) -> None:
    help = "also look for agentcookie manifests in this folder; may be repeated"
    parser.add_argument("--add-path", action="append", default=[], metavar="DIR", help=help)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--write", action="store_true", help="add the rules to the workspace's agents.toml")
    add_path_option(parser)


def run(run: Invocation) -> int:
    # `lint` imports this module for the option above, and needs none of this.
    from contenox_render.inventory.protect import protect

    report = protect(run.project, run.options.add_path, run.options.write)
    run.console.diagnostics(report.warnings)
    run.present(report, print_protection)
    return int(bool(report.by_hand))
