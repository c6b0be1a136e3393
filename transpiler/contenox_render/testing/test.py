"""The tests and invariants of `policy-tests.toml`. Each must hold under both readings."""

from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from contenox_render.engine.calls import call_document, call_in_words
from contenox_render.model.diagnostic import Diagnostic, Related, error, unsilenced, warning
from contenox_render.model.policy import PARTICIPLES
from contenox_render.model.policy_tests import Invariant, PolicyTest, forms
from contenox_render.model.text import listing, quote
from contenox_render.project import Project
from contenox_render.reach.audit import vouch_document
from contenox_render.reach.glob_mends import glob_fault
from contenox_render.reach.routes import route_in_words
from contenox_render.reach.vouches import Vouch
from contenox_render.read.policy_tests import read_tests_if_any, require_some_test
from contenox_render.report import Document, diagnostic_document, origin_document
from contenox_render.testing.checks import Breach, Entry, Failure, PolicyTestRun


class Result(NamedTuple):
    entry: Entry
    policies: list[str]
    failures: list[Failure]

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Policies that fail in the same way, by the same line, are named together."""
        causes: dict[object, list[Failure]] = {}
        for failure in self.failures:
            cause = _what_happens(failure.breach), failure.breach.origin, failure.readings
            causes.setdefault(cause, []).append(failure)
        entry = self.entry
        wanted = f"expected {entry.expect}" if isinstance(entry, PolicyTest) else f"expected at most {entry.at_most}"
        for alike in causes.values():
            breach = alike[0].breach
            message = f"{_who(alike)}: {wanted}, but {_what_happens(breach)}"
            found = error("test-failed", entry.origin.child(*forms(entry)), message, _advice(breach))
            yield evolve(found, related=_decider(breach))


class TestReport(NamedTuple):
    results: list[Result]
    warnings: list[Diagnostic]
    vouches: list[Vouch]
    """Those that a proof rests on."""
    working_folder: str

    @property
    def failed(self) -> int:
        return sum(bool(result.failures) for result in self.results)

    def to_json(self) -> Document:
        results = [
            {
                "kind": entry.origin.path[0],
                "source": origin_document(entry.origin),
                "policies": policies,
                "failures": list(map(_failure_document, failures)),
            }
            for entry, policies, failures in self.results
        ]
        return {
            "passed": len(results) - self.failed,
            "failed": self.failed,
            "results": results,
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in self.warnings],
            "vouches": list(map(vouch_document, self.vouches)),
        }


def _failure_document(failure: Failure) -> Document:
    breach = failure.breach
    return {
        "policy": failure.policy,
        "readings": failure.readings,
        "call": call_document(breach.call),
        **breach.decision._asdict(),
        "source": origin_document(breach.origin),
        "doubt": breach.doubt or None,
        "gated": breach.gated,
    }


def _who(alike: list[Failure]) -> str:
    only = " as the runtime reads the files" if alike[0].readings == ("runtime",) else ""
    return listing((each.policy for each in alike), most=4) + only


def _what_happens(breach: Breach) -> str:
    call, outcome, route = call_in_words(breach.call), PARTICIPLES[breach.decision.action], breach.route
    if not breach.gated:
        return f"{call} is never put to the policy: the runtime lets every {breach.call.tools} call through"
    if route and route.call:
        return f"{route_in_words(route)} is {outcome}"
    if route:
        return ("cannot tell: " if route.action == "unknown" else "") + route_in_words(route)
    return f"cannot tell whether {call} is {outcome}: {breach.doubt}" if breach.doubt else f"{call} is {outcome}"


def _advice(breach: Breach) -> str:
    if not breach.gated:
        return "only a declaration's disallowedTools takes such a tool away; remove this entry"
    route = breach.route
    if route and route.vouch and (route.action == "unknown" or route.means == "build"):
        return f"close that route, or vouch for it with any of reads, tracked, writes, network and runs:\n{route.vouch}"
    return ""


def _decider(breach: Breach) -> tuple[Related, ...]:
    if breach.origin is None:
        return ()
    if breach.route:
        return (Related(breach.origin, "this line opens the route"),)
    if breach.decision.rule is None:
        return (Related(breach.origin, "no rule matches, so default_action decides"),)
    return (Related(breach.origin, "this rule decides"),)


def _warning(entry: Entry, way_round: Failure) -> Diagnostic:
    breach = way_round.breach
    if breach.gated:
        message = f"this holds of the file tools alone; under {_who([way_round])}, {_what_happens(breach)}"
        help = 'add routes = "all" to have every route proved, or routes = "axis" if the file tools are all you mean'
    else:
        message = f"this holds of the rules alone: {_what_happens(breach)}"
        help = "name the toolsets that you mean, or put `# lint: allow open-route` on this line"
    found = warning("open-route", entry.origin.child(*forms(entry)), message, help)
    return evolve(found, related=_decider(breach))


def _odd_glob(entry: Entry) -> Iterator[Diagnostic]:
    """One in another tool's manner. It is no error, as a stored invariant keeps its exit code."""
    ((form, text),) = forms(entry).items()
    if isinstance(entry, Invariant) and form in ("read", "write") and (fault := glob_fault(text)):
        message = f"{quote(text)} proves next to nothing: {fault.reason}"
        yield warning("never-matches", entry.origin.child(form), message, fault.fix)


def run_tests(project: Project, only: str | None = None) -> TestReport:
    """With `only`, just what covers that policy: then there may be no test at all, and nothing is warned of."""
    project.build()  # A fault in the configuration comes first.
    tests = read_tests_if_any(project.places)
    run = PolicyTestRun(tests, project)
    if not only:
        require_some_test(tests, project.places)
    results: list[Result] = []
    warnings: list[Diagnostic] = []
    for number, entry in enumerate(run.entries, 1):
        project.progress(f"testing {number} of {len(run.entries)}")
        if names := [name for name in run.names[entry] if only in (None, name)]:
            results.append(Result(entry, names, run.failures(entry, names)))
            warnings += () if only else _odd_glob(entry)
            if not only and not results[-1].failures and (way_round := run.way_round(entry, names)):
                warnings.append(_warning(entry, way_round))
    return TestReport(results, unsilenced(warnings), list(run.vouches), project.working_folder)
