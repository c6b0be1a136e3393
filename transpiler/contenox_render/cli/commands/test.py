"""`contenox-render test`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.test import run_tests
from contenox_render.report.test import print_tests

JOB = "check"
SUMMARY = "run the policy tests"
DESCRIPTION = """
Run the tests and invariants of .contenox/policy-tests.toml. Each must hold under both readings.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render test
  contenox-render test --no-home --strict --format json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit 1 on any warning")


def run(run: Invocation) -> int:
    report = run_tests(run.project)
    run.present(report, print_tests)
    return int(bool(report.failed or (run.options.strict and report.warnings)))
