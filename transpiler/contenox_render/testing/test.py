"""Run the tests and invariants of `policy-tests.toml`, and those of a baseline, and report the results."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.engine.calls import call_document
from contenox_render.files.disk import FILE
from contenox_render.files.paths import shown_from
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, unsilenced, warning
from contenox_render.model.policy_tests import Invariant, PolicyTest, forms
from contenox_render.model.text import listing, quote
from contenox_render.project import Project
from contenox_render.reach.audit import vouch_document
from contenox_render.reach.glob_mends import glob_fault
from contenox_render.reach.vouches import Vouch, Vouches, hidden_by
from contenox_render.read.places import STATE_FOLDER
from contenox_render.read.policy_tests import TESTS_NAME, read_tests_if_any, require_some_test
from contenox_render.report import Document, diagnostic_document, origin_document
from contenox_render.runtimes.by_name import CONTENOX, runtime_title
from contenox_render.testing.suite import Entry, Failure, Scope, Suite


def runtimes_in_words(covered: Mapping[str, Sequence[str]]) -> str:
    """Name the runtimes in which policies were checked, as in "contenox, and Claude Code (dev only)"."""
    policies: dict[str, list[str]] = {}
    for name, runtimes in covered.items():
        for runtime in runtimes:
            policies.setdefault(runtime, []).append(name)
    return listing(
        runtime_title(runtime) + (f" ({listing(names, most=3)} only)" if len(names) < len(covered) else "")
        for runtime, names in policies.items()
    )


def _expectation(entry: Entry) -> str:
    if isinstance(entry, PolicyTest):
        return entry.expect
    if entry.within:
        return f"no more than {entry.within} allows"
    return "it never to ask" if entry.never_asks else f"at most {entry.at_most}"


def _who(alike: Sequence[Failure]) -> str:
    runtime = alike[0].runtime
    where = (
        "" if runtime == CONTENOX or runtime_title(runtime) in alike[0].breach.what else f" in {runtime_title(runtime)}"
    )
    only = ", as contenox reads the files (--as-runtime)" if alike[0].readings == ("runtime",) else ""
    return listing((each.policy for each in alike), most=4) + where + only


class Result(NamedTuple):
    """One test or invariant, checked against each policy that it names."""

    entry: Entry
    policies: list[str]
    failures: list[Failure]
    is_baseline: bool

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Yield an error for each cause. Policies that fail in the same way, by the same line, share one."""
        causes: dict[object, list[Failure]] = {}
        for each in self.failures:
            causes.setdefault((each.breach.what, each.breach.cause, each.runtime, each.readings), []).append(each)
        for alike in causes.values():
            breach = alike[0].breach
            message = f"{_who(alike)}: expected {_expectation(self.entry)}, but {breach.what}"
            found = error("test-failed", self.entry.origin.child(*forms(self.entry)), message, breach.help)
            yield evolve(found, related=(breach.cause,) if breach.cause else ())


class TestReport(NamedTuple):
    """What `test` found."""

    results: list[Result]
    warnings: list[Diagnostic]
    vouches: list[Vouch]
    """Those that a proof rests on."""
    runtimes: dict[str, Sequence[str]]
    """For each policy that was tested, the runtimes that it was tested in."""
    working_folder: str

    @property
    def failed(self) -> int:
        return sum(bool(result.failures) for result in self.results)

    def to_json(self) -> Document:
        results = [
            {
                "kind": entry.origin.path[0],
                "source": origin_document(entry.origin),
                "baseline": is_baseline,
                "policies": policies,
                "failures": list(map(_failure_document, failures)),
            }
            for entry, policies, failures, is_baseline in self.results
        ]
        return {
            "passed": len(results) - self.failed,
            "failed": self.failed,
            "runtimes": self.runtimes,
            "results": results,
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in self.warnings],
            "vouches": list(map(vouch_document, self.vouches)),
        }


def _failure_document(failure: Failure) -> Document:
    breach = failure.breach
    return {
        "policy": failure.policy,
        "in": failure.runtime,
        "readings": failure.readings,
        "message": breach.what,
        "call": call_document(breach.call) if breach.call else None,
        **breach.decision._asdict(),
        "source": origin_document(breach.cause.origin if breach.cause else None),
        "doubt": breach.doubt or None,
        "gated": breach.gated,
    }


def _way_round_warning(entry: Entry, way_round: Failure) -> Diagnostic:
    breach = way_round.breach
    if breach.gated:
        message = f"this is true only of the file tools: under {_who([way_round])}, {breach.what}"
        help = 'add routes = "all" to check every tool and command, or routes = "axis" if you mean only the file tools'
    else:
        message = f"this is true only of the policy's rules: {breach.what}"
        help = "name the toolsets that you mean, or put `# lint: allow open-route` on this line"
    found = warning("open-route", entry.origin.child(*forms(entry)), message, help)
    return evolve(found, related=(breach.cause,) if breach.cause else ())


def _warnings(suite: Suite, result: Result) -> Iterator[Diagnostic]:
    entry = result.entry
    ((form, text),) = forms(entry).items()
    # A glob in another tool's syntax, such as `!x`. It is not an error, so that a stored invariant keeps its exit code.
    if isinstance(entry, Invariant) and form in ("read", "write") and (fault := glob_fault(text)):
        message = f"{quote(text)} is unlikely to match any real file: {fault.reason}"
        yield warning("never-matches", entry.origin.child(form), message, fault.fix)
    if not result.failures and (way_round := suite.way_round(entry)):
        yield _way_round_warning(entry, way_round)


def _false_vouches(vouches: Vouches) -> Iterator[Diagnostic]:
    for vouch in vouches.commands.values():
        if hidden := hidden_by(vouch):
            example = shlex.join(hidden.argv)
            message = (
                f"this vouch is not true, so no proof counts it: it lacks {quote(hidden.effect)}, as `{example}` shows"
            )
            help = "remove it; to keep the command, confine it with `contenox-render harden --sandbox`"
            yield warning("false-vouch", vouch.origin, message, help, at_key=True)


def _load_baseline(project: Project, written: str) -> Project:
    """Return the workspace in a folder. Raises `Invalid` if it has no file of tests, or has any error.

    Neither the repository under test nor the user's home may loosen it, so it is read from its own folder and the
    shipped values alone.
    """
    folder = project.fs.real(project.path(written))
    if project.fs.kind(os.path.join(folder, STATE_FOLDER, TESTS_NAME)) != FILE:
        message = f"the baseline {quote(shown_from(project.working_folder, folder))} has no {STATE_FOLDER}/{TESTS_NAME}"
        raise Invalid(error("no-tests", None, message, f"give --baseline the folder that holds {STATE_FOLDER}/"))
    baseline = evolve(
        project, start=folder, workspace=folder, use_home=False, defaults=None, tolerant=False, revision="baseline"
    )
    baseline.builds()
    return baseline


def _suites(project: Project, scope: Scope, baseline: str | None) -> list[Suite]:
    project.build()  # A fault in the configuration comes first.
    own = Suite(tests := read_tests_if_any(project.places), project, scope)
    if baseline is None:
        if not scope.only:
            require_some_test(tests, project.places)
        return [own]
    other = _load_baseline(project, baseline)
    require_some_test(theirs := read_tests_if_any(other.places), other.places)
    return [own, Suite(theirs, project, scope, other)]


def run_tests(
    project: Project,
    only: str | None = None,
    *,
    runtimes: Sequence[str] = (),
    session: bool = False,
    baseline: str | None = None,
) -> TestReport:
    """Run the workspace's policy tests, and those of the workspace in the folder `baseline`.

    With `only`, run just what covers that policy, as `exec` does: the workspace then need have no tests, and there
    are no warnings. Raises `Invalid` for tests that do not load.
    """
    report = TestReport([], [], [], {}, project.working_folder)
    for suite in _suites(project, Scope(only, runtimes, session), baseline):
        for number, entry in enumerate(suite.entries, 1):
            project.progress(f"testing {number} of {len(suite.entries)}")
            if (names := suite.names[entry]) or not only:
                report.results.append(result := Result(entry, names, suite.failures(entry), bool(suite.baseline)))
                report.runtimes.update({name: suite.runtimes_of(name) for name in names})
                report.warnings.extend(() if only else _warnings(suite, result))
        report.vouches.extend(suite.vouches)
        report.warnings.extend(() if only else _false_vouches(suite.reach.vouches))
    return report._replace(warnings=unsilenced(report.warnings))
