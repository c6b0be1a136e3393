"""All that loading, `lint` and `test` have to say. A fault in one file hides as little as it can in the others."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from contenox_render.model.codes import FINDINGS
from contenox_render.model.diagnostic import Diagnostic, Invalid, unsilenced
from contenox_render.operations.lint import lint
from contenox_render.operations.test import run_tests
from contenox_render.project import Project
from contenox_render.read.discovery import discover
from contenox_render.read.policy_tests import read_tests_if_any


class Diagnosis(NamedTuple):
    diagnostics: list[Diagnostic]
    """No fix has been put to the proof, so none is called safe."""
    may_have_safe_fixes: bool = False


def _faults_of(step: Callable[[], object]) -> tuple[Diagnostic, ...]:
    try:
        step()
    except Invalid as invalid:
        return invalid.diagnostics
    return ()


def _linted(project: Project) -> Diagnosis:
    try:
        report = lint(project, prove=False)
    except Invalid as invalid:
        return Diagnosis(list(invalid.diagnostics))
    notes = (each for each in project.build().diagnostics if each.severity == "note" and each.code not in FINDINGS)
    return Diagnosis([*report.errors, *report.remarks, *report.findings, *notes], report.fixable > 0)


def _tested(project: Project) -> Iterator[Diagnostic]:
    try:
        report = run_tests(project)
    except Invalid as invalid:
        yield from (each for each in invalid.diagnostics if each.code != "no-tests")
        return
    for result in report.results:
        yield from result.diagnostics()
    yield from report.warnings


def _of_each_file_alone(project: Project) -> Iterator[Diagnostic]:
    """For when `agents.toml` does not load, as it often does not in the middle of a word."""
    found = discover(project.places, scoped=True)
    yield from found.diagnostics
    yield from unsilenced(remark for _, remarks in found.agents for remark in remarks)
    yield from _faults_of(lambda: read_tests_if_any(project.places))


def diagnose(project: Project) -> Diagnosis:
    """`project` is a tolerant one."""
    if faults := _faults_of(project.build):
        return Diagnosis([*faults, *_of_each_file_alone(project)])
    linted = _linted(project)
    every = (*project.errors, *linted.diagnostics, *_tested(project))
    return linted._replace(diagnostics=list(dict.fromkeys(every)))
