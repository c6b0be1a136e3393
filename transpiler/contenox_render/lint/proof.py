"""Find the fixes that are safe, by trying them in memory.

A fix is safe if its finding goes, no new one appears, and no policy gets wider, with the user's home or without.
"""

from collections.abc import Sequence
from typing import NamedTuple

from contenox_render.diff.files import Scope
from contenox_render.diff.projects import compare_projects
from contenox_render.edit.edits import edited
from contenox_render.edit.grants import with_and_without_home
from contenox_render.lint.check import findings_of
from contenox_render.lint.finding import Finding
from contenox_render.lint.subject import Subject
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.edit import Edit
from contenox_render.project import Project

# Each trial lints and compares the whole workspace. Fixes that are left untried are not called safe.
MAX_TRIALS = 64
# Enough for a restated entry to pass down the longest chain of envelopes.
MAX_STEPS = 10


class FixedWorkspace(NamedTuple):
    """The workspace after some fixes."""

    subject: Subject
    findings: list[Finding]
    files: dict[str, bytes]


def _edits(fixes: Sequence[Finding]) -> list[Edit]:
    """Rules are restated only once they have been mended."""
    first = [each for each in fixes if each.diagnostic.code != "runtime-differs"] or fixes
    return list({repr(edit): edit for each in first if each.remedy for edit in each.remedy.edits}.values())


def _carried_out(start: FixedWorkspace, fixes: Sequence[Finding]) -> FixedWorkspace | None:
    """Apply the fixes, then any that they make necessary, as when a child must restate what its parent gained."""
    may_remain = {each.identity for each in start.findings} - {each.identity for each in fixes}
    subject, files, pending, last = start.subject, start.files, fixes, None
    for _ in range(MAX_STEPS):
        if not all(each.may_fix_itself for each in pending) or (edits := _edits(pending)) == last:
            return None
        files, last = files | edited(subject.project.fs, edits), edits
        subject = Subject(subject.project.with_files(files), secrets=subject.secrets, shipped=subject.shipped)
        findings = findings_of(subject)
        if not (pending := [each for each in findings if each.identity not in may_remain]):
            return FixedWorkspace(subject, findings, files)
    return None


def _is_no_wider(before: Project, outcome: FixedWorkspace) -> bool:
    with_home, *without_home = with_and_without_home(before)
    pairs = [(with_home, outcome.subject.project), *((each, each.with_files(outcome.files)) for each in without_home)]
    return all(compare_projects(*pair, Scope(only_wider=True)).is_no_wider for pair in pairs)


class _Prover:
    def __init__(self) -> None:
        self.trials = 0

    def trial(self, start: FixedWorkspace, fixes: Sequence[Finding]) -> FixedWorkspace | None:
        self.trials += 1
        try:
            outcome = _carried_out(start, fixes)
            is_safe = outcome and _is_no_wider(start.subject.project, outcome)
        except Invalid:  # The file has no place for an edit, or would no longer load.
            return None
        return outcome if is_safe else None

    def with_fixes(self, start: FixedWorkspace, wanted: Sequence[object]) -> FixedWorkspace:
        """Nearly always all are safe at once, and one trial does. If not, each half is tried."""
        chosen = set(wanted)
        fixes = [each for each in start.findings if each.may_fix_itself and each.identity in chosen]
        if not fixes or self.trials >= MAX_TRIALS:
            return start
        if (outcome := self.trial(start, fixes)) or len(wanted) == 1:
            return outcome or start
        half = len(wanted) // 2
        return self.with_fixes(self.with_fixes(start, wanted[:half]), wanted[half:])


def after_safe_fixes(subject: Subject, findings: list[Finding]) -> FixedWorkspace:
    """Return the workspace with every safe fix made. One can clear the way for another, so failures are retried."""
    prover, outcome = _Prover(), FixedWorkspace(subject, findings, {})
    while True:
        hopeful = sorted(outcome.findings, key=lambda each: each.diagnostic.code == "runtime-differs")
        before, outcome = outcome, prover.with_fixes(outcome, [f.identity for f in hopeful if f.may_fix_itself])
        if outcome is before:
            return outcome
