"""Gather a workspace's diagnostics, and the edits that an editor may offer for them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from contenox_render.diff.files import Scope
from contenox_render.diff.projects import compare_projects
from contenox_render.edit.edits import edited
from contenox_render.edit.saving import FileChange, file_changes
from contenox_render.editor.loose_text import frontmatter_words, toml_words
from contenox_render.lint.lint import FixReport, lint, safe_fixes
from contenox_render.model.codes import FINDINGS
from contenox_render.model.diagnostic import Diagnostic, Invalid, unsilenced
from contenox_render.model.edit import Fix, ReplaceText
from contenox_render.model.origin import Source
from contenox_render.model.text import count
from contenox_render.project import Project
from contenox_render.read.discovery import discover
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.testing.test import run_tests

_LONE_SILENCER = r"[ \t]*#\s*lint:\s*allow\s+"


def _first_line(source: Source) -> int | None:
    """Of the part that takes comments. A finding that has no line is silenced from anywhere there."""
    if source.path.endswith(".toml"):
        return 1 + source.text.startswith("#:schema")
    words = frontmatter_words(source.text)
    return source.position(words[0].span).line if words else None


def _is_inside_a_string(source: Source, offset: int) -> bool:
    words = toml_words(source.text) if source.path.endswith(".toml") else ()
    return any(word.quote and word.span[0] <= offset <= word.span[1] for word in words)


def silencing(diagnostic: Diagnostic) -> Fix | None:
    """Return the fix that adds a `# lint: allow` comment; None for an error, or where no comment is read."""
    source = diagnostic.origin and diagnostic.origin.source
    if diagnostic.severity == "error" or not source or not source.scan or source.path.endswith(".json"):
        return None
    position = diagnostic.position()
    line = position.line if position else _first_line(source)
    if line is None or line > len(source.lines) or _is_inside_a_string(source, source.line_starts[line - 1]):
        return None
    # Only the line right above counts, so a second comment would push the first out of reach.
    if line > 1 and (above := re.match(_LONE_SILENCER, source.lines[line - 2])):
        at, text = source.line_starts[line - 2] + above.end(), f"{diagnostic.code}, "
    else:
        indent = source.lines[line - 1].removesuffix(source.lines[line - 1].lstrip())
        at, text = source.line_starts[line - 1], f"{indent}# lint: allow {diagnostic.code}\n"
    return Fix(f"silence {diagnostic.code} here", (ReplaceText(source.path, (at, at), text),))


class Diagnosis(NamedTuple):
    """Everything that there is to report about a workspace."""

    diagnostics: list[Diagnostic]
    """Their fixes are not yet proved, so none is marked safe."""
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
    """Return the errors, findings and failed tests of a project, which must be a tolerant one."""
    if faults := _faults_of(project.build):
        return Diagnosis([*faults, *_of_each_file_alone(project)])
    linted = _linted(project)
    every = (*project.errors, *linted.diagnostics, *_tested(project))
    return linted._replace(diagnostics=list(dict.fromkeys(every)))


Risk = Literal["safe", "choice", "wider", "unknown"]
"""A `choice` widens nothing but is not clearly what was meant, or it fixes an error, so nothing can be compared."""


class Offer(NamedTuple):
    """An edit that an editor can show, and how far it is proved."""

    description: str
    changes: list[FileChange]
    risk: Risk


class Offers:
    """The edits on offer for one state of a project. Proofs are slow, so each is made once, when first needed."""

    def __init__(self, project: Project, diagnosis: Diagnosis) -> None:
        self.project, self.diagnosis = project, diagnosis
        self._offers: dict[Diagnostic, list[Offer]] = {}

    @cached_property
    def _safe_fixes(self) -> FixReport | None:
        return safe_fixes(self.project) if self.diagnosis.may_have_safe_fixes else None

    def _risk(self, diagnostic: Diagnostic, files: dict[str, bytes]) -> Risk:
        if diagnostic.severity == "error":
            return "choice"
        try:
            comparison = compare_projects(self.project, self.project.with_files(files), Scope(only_wider=True))
        except Invalid:
            return "unknown"
        if not comparison.is_no_wider:  # `lint` may have proved it only together with other fixes.
            return "wider" if comparison.verdict == "wider" else "unknown"
        return "safe" if self._safe_fixes and diagnostic in self._safe_fixes.fixed else "choice"

    def _offer(self, fix: Fix, mended: Diagnostic | None) -> Iterator[Offer]:
        with suppress(Invalid):  # The file has no place for the edit.
            files = edited(self.project.fs, fix.edits)
            if changes := file_changes(self.project.fs, files):
                yield Offer(fix.description, changes, self._risk(mended, files) if mended else "choice")

    def of(self, diagnostic: Diagnostic) -> list[Offer]:
        """Return a diagnostic's fixes, and last the comment that silences it."""
        if diagnostic not in self._offers:
            found = [offer for fix in diagnostic.fixes for offer in self._offer(fix, diagnostic)]
            comment = silencing(diagnostic)
            self._offers[diagnostic] = [*found, *(self._offer(comment, None) if comment else ())]
        return self._offers[diagnostic]

    @cached_property
    def every_safe_fix(self) -> Offer | None:
        """What `lint --fix` would do."""
        report = self._safe_fixes
        if report is None or not report.changes:
            return None
        return Offer(f"fix all that is safe to fix ({count(len(report.fixed), 'finding')})", report.changes, "safe")
