"""`contenox-render protect`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation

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


def add_arguments(parser: ArgumentParser) -> None:
    help = "one more folder of agentcookie manifests; may repeat"
    parser.add_argument("--add-path", action="append", default=[], metavar="DIR", help=help)


def run(run: Invocation) -> int:
    # `lint` shares the options above, and needs none of this.
    from contenox_render.operations.protect import protect
    from contenox_render.report.protect import print_protection

    report = protect(run.project, run.options.add_path)
    run.console.diagnostics(report.warnings)
    run.present(report, print_protection)
    return int(bool(report.by_hand))
