"""`contenox-render test`"""

from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import islice

from attrs import evolve

from contenox_render.cli.commands.audit import add_runtime_option
from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import note
from contenox_render.model.policy_tests import PolicyTest
from contenox_render.model.text import count, listing
from contenox_render.reach.routes import vouches_in_words
from contenox_render.testing.test import TestReport, run_tests, runtimes_in_words

JOB = "check"
SUMMARY = "run the policy tests"
DESCRIPTION = """
Run the tests and invariants in .contenox/policy-tests.toml. A test tries one call. An invariant is proved for
every call of a kind, or fails with an example. A policy is tested in contenox and wherever it is exported.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render test
  contenox-render test --in claude-code
  contenox-render test --no-home --strict --baseline ../company-policies
"""

_CAUSES_SHOWN = 4


def print_failures(console: Console, report: TestReport, as_result: bool = True) -> None:
    """Print each failure with the line that causes it: on stdout, or on stderr unless `as_result`."""
    say = console.line if as_result else console.aside
    for result in (each for each in report.results if each.failures):
        for found in islice(result.diagnostics(), _CAUSES_SHOWN):
            causes = (note(found.code, origin, message) for origin, message in found.related)
            console.diagnostics([evolve(found, related=()), *causes], as_result)
        if len(failing := {each.policy for each in result.failures}) > _CAUSES_SHOWN:
            say(f"  this entry fails for {len(failing)} policies in all")
        say("")


def _coverage(report: TestReport) -> Iterator[str]:
    held = [result for result in report.results if result.is_baseline]
    if names := listing(dict.fromkeys(name for result in held for name in result.policies), most=8):
        yield f"The baseline has {len(held)} of these, and covers {names}."
    elif held:
        yield "The baseline covers no policy, as this workspace defines, changes and exports none."
    if report.runtimes:
        yield f"Checked for {runtimes_in_words(report.runtimes)}."
    if report.vouches:
        yield vouches_in_words(report.vouches)


def print_tests(console: Console, report: TestReport) -> None:
    """Print the failures, the totals, and what was covered."""
    console.diagnostics(report.warnings)
    print_failures(console, report)
    total, failed = len(report.results), report.failed
    tests = sum(isinstance(result.entry, PolicyTest) for result in report.results)
    kinds = f"{count(tests, 'test')} and {count(total - tests, 'invariant')}"
    warned = f"; {count(len(report.warnings), 'warning')}" if report.warnings else ""
    console.line(f"{total - failed} passed, {failed} failed ({kinds}){warned}", "red" if failed else "green")
    console.lines(_coverage(report))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="exit 1 on any warning")
    parser.add_argument("--baseline", metavar="DIR", help="also hold this workspace to the tests of the one in DIR")
    add_runtime_option(parser)


def run(run: Invocation) -> int:
    options = run.options
    report = run_tests(run.project, runtimes=options.runtimes, baseline=options.baseline)
    run.present(report, print_tests)
    return int(bool(report.failed or (options.strict and report.warnings)))
