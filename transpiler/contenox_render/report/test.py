"""The policy tests that failed, each with the line that decides, and a count."""

from itertools import islice

from attrs import evolve

from contenox_render.model.diagnostic import note
from contenox_render.model.policy_tests import PolicyTest
from contenox_render.model.text import count
from contenox_render.operations.test import TestReport
from contenox_render.report.audit import vouches_in_words
from contenox_render.report.console import Console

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
