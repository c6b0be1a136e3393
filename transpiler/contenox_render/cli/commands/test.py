"""`contenox-render test`"""

from argparse import ArgumentParser
from itertools import islice

from attrs import evolve

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import note
from contenox_render.model.policy_tests import PolicyTest
from contenox_render.model.text import count
from contenox_render.reach.routes import vouches_in_words
from contenox_render.testing.test import TestReport, run_tests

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

_CAUSES_SHOWN = 4


def print_failures(console: Console, report: TestReport, as_result: bool = True) -> None:
    """Unless `as_result`, on stderr."""
    say = console.line if as_result else console.aside
    for result in (each for each in report.results if each.failures):
        for found in islice(result.diagnostics(), _CAUSES_SHOWN):
            deciders = (note(found.code, origin, message) for origin, message in found.related)
            console.diagnostics([evolve(found, related=()), *deciders], as_result)
        if len(result.failures) > _CAUSES_SHOWN:
            say(f"  this entry fails for {count(len(result.failures), 'policy', 'policies')} in all")
        say("")


def print_tests(console: Console, report: TestReport) -> None:
    console.diagnostics(report.warnings)
    print_failures(console, report)
    total, failed = len(report.results), report.failed
    tests = sum(isinstance(result.entry, PolicyTest) for result in report.results)
    kinds = f"{count(tests, 'test')} and {count(total - tests, 'invariant')}, under both readings"
    warned = f"; {count(len(report.warnings), 'warning')}" if report.warnings else ""
    console.line(f"{total - failed} passed, {failed} failed ({kinds}){warned}", "red" if failed else "green")
    if report.vouches:
        console.line(vouches_in_words(report.vouches))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit 1 on any warning")


def run(run: Invocation) -> int:
    report = run_tests(run.project)
    run.present(report, print_tests)
    return int(bool(report.failed or (run.options.strict and report.warnings)))
