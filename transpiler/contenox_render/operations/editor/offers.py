"""The edits that an editor may offer, each with what is known of its effect on permissions."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from contenox_render.analysis.diff.projects import compare_projects
from contenox_render.analysis.editor.silencing import silencing
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.edit import Fix
from contenox_render.model.text import count
from contenox_render.operations.editor.diagnose import Diagnosis
from contenox_render.operations.lint import lint, safe_fixes
from contenox_render.operations.saving import FileChange, file_changes
from contenox_render.project import Project
from contenox_render.syntax.edits import edited

Risk = Literal["safe", "choice", "wider", "unknown"]
"""A choice is a person's to make: it is no wider, or it mends an error, from which no policy came to compare with."""


class Offer(NamedTuple):
    description: str
    changes: list[FileChange]
    risk: Risk


class Offers:
    """For one state of a project. Proofs are slow, so each is made when first needed, and once."""

    def __init__(self, project: Project, diagnosis: Diagnosis) -> None:
        self.project, self.diagnosis = project, diagnosis
        self._offers: dict[Diagnostic, list[Offer]] = {}

    @cached_property
    def _safely_fixed(self) -> set[Diagnostic]:
        findings = lint(self.project).findings if self.diagnosis.may_have_safe_fixes else ()
        return {each for each in findings if any(fix.safe for fix in each.fixes)}

    def _risk(self, diagnostic: Diagnostic, files: dict[str, bytes]) -> Risk:
        if diagnostic.severity == "error":
            return "choice"
        try:
            comparison = compare_projects(self.project, self.project.with_files(files))
        except Invalid:
            return "unknown"
        if not comparison.is_no_wider:  # `lint` may have proved it only together with other fixes.
            return "wider" if comparison.verdict == "wider" else "unknown"
        return "safe" if diagnostic in self._safely_fixed else "choice"

    def _offer(self, fix: Fix, mended: Diagnostic | None) -> Iterator[Offer]:
        with suppress(Invalid):  # The file has no place for the edit.
            files = edited(self.project.fs, fix.edits)
            if changes := file_changes(self.project.fs, files):
                yield Offer(fix.description, changes, self._risk(mended, files) if mended else "choice")

    def of(self, diagnostic: Diagnostic) -> list[Offer]:
        """Its fixes, and last of all silencing it."""
        if diagnostic not in self._offers:
            found = [offer for fix in diagnostic.fixes for offer in self._offer(fix, diagnostic)]
            comment = silencing(diagnostic)
            self._offers[diagnostic] = [*found, *(self._offer(comment, None) if comment else ())]
        return self._offers[diagnostic]

    @cached_property
    def every_safe_fix(self) -> Offer | None:
        """What `lint --fix` would do."""
        report = safe_fixes(self.project) if self.diagnosis.may_have_safe_fixes else None
        if report is None or not report.changes:
            return None
        return Offer(f"fix all that is safe to fix ({count(len(report.fixed), 'finding')})", report.changes, "safe")
