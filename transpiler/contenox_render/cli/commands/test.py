"""`contenox-render test`"""

from argparse import ArgumentParser

from contenox_render.analysis.policy_tests import Breach, Entry, Failure, PolicyTestRun
from contenox_render.cli.invocation import Invocation
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic, error, note
from contenox_render.model.policy_tests import PolicyTest, forms
from contenox_render.model.text import count, listing
from contenox_render.model.wording import PARTICIPLES
from contenox_render.operations.documents import origin_document
from contenox_render.read.policy_tests import read_policy_tests
from contenox_render.report.console import Console
from contenox_render.targets.contenox.engine.calls import call_document, call_in_words

JOB = "check"
SUMMARY = "run the policy tests"
DESCRIPTION = """
Run the tests and invariants of .contenox/policy-tests.toml. Each must hold under both readings.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render test
  contenox-render test --no-home --format json
"""
_CAUSES_SHOWN = 4


def add_arguments(parser: ArgumentParser) -> None:
    """`test` has no options of its own."""


def _complaint(entry: Entry, breach: Breach) -> str:
    call, found = call_in_words(breach.call), PARTICIPLES[breach.decision.action]
    wanted = f"expected {entry.expect}" if isinstance(entry, PolicyTest) else f"expected at most {entry.at_most}"
    if breach.doubt:
        return f"{wanted}, but cannot tell whether {call} is {found}: {breach.doubt}"
    return f"{wanted}, but {call} is {found}"


def _diagnostics(entry: Entry, failures: list[Failure]) -> list[Diagnostic]:
    """Policies that fail in the same way, by the same line, are named together."""
    causes: dict[tuple[str, object, tuple[Reading, ...]], list[Failure]] = {}
    for failure in failures:
        cause = _complaint(entry, failure.breach), failure.breach.origin, failure.readings
        causes.setdefault(cause, []).append(failure)
    found = []
    for (complaint, _, readings), alike in list(causes.items())[:_CAUSES_SHOWN]:
        breach = alike[0].breach
        only = " as the runtime reads the files" if readings == ("runtime",) else ""
        names = listing((each.policy for each in alike), most=4)
        found.append(error("test-failed", entry.origin.child(*forms(entry)), f"{names}{only}: {complaint}"))
        decider = "no rule matches, so default_action decides" if breach.decision.rule is None else "this rule decides"
        built_in = "" if breach.origin else ", and it is built in"
        found.append(note("test-failed", breach.origin, decider + built_in))
    return found


def _failure_document(failure: Failure) -> dict[str, object]:
    call, decision, origin, doubt = failure.breach
    return {
        "policy": failure.policy,
        "readings": failure.readings,
        "call": call_document(call),
        **decision._asdict(),
        "source": origin_document(origin),
        "doubt": doubt or None,
    }


def _print_text(console: Console, results: dict[Entry, list[Failure]]) -> None:
    for entry, failures in results.items():
        console.diagnostics(_diagnostics(entry, failures), as_result=True)
        if len(failures) > _CAUSES_SHOWN:
            console.line(f"  this entry fails for {count(len(failures), 'policy', 'policies')} in all")
        if failures:
            console.line()
    failed = sum(map(bool, results.values()))
    tests = sum(isinstance(entry, PolicyTest) for entry in results)
    kinds = f"{count(tests, 'test')} and {count(len(results) - tests, 'invariant')}, under both readings"
    console.line(f"{len(results) - failed} passed, {failed} failed ({kinds})", "red" if failed else "green")


def run(run: Invocation) -> int:
    builds = run.project.builds()
    tests = PolicyTestRun(read_policy_tests(run.project.places), builds)
    results: dict[Entry, list[Failure]] = {}
    for number, entry in enumerate(tests.entries, 1):
        run.console.status = f"testing {number} of {len(tests.entries)}"
        results[entry] = tests.failures(entry)
    failed = sum(map(bool, results.values()))
    if run.wants_json:
        entries = [
            {
                "kind": entry.origin.path[0],
                "source": origin_document(entry.origin),
                "policies": tests.names[entry],
                "failures": list(map(_failure_document, failures)),
            }
            for entry, failures in results.items()
        ]
        run.console.json({"passed": len(results) - failed, "failed": failed, "results": entries})
    else:
        _print_text(run.console, results)
    return int(bool(failed))
