"""Which fixes are safe. Safe means proved, on an overlay: the finding goes, none comes, and nothing gets wider."""

from collections.abc import Sequence
from typing import NamedTuple

from contenox_render.analysis.diff.projects import compare_projects
from contenox_render.analysis.lint.finding import Finding
from contenox_render.analysis.lint.rules import findings_of
from contenox_render.analysis.lint.subject import Subject
from contenox_render.model.diagnostic import Invalid
from contenox_render.syntax.edits import edited

# Each trial lints and compares the whole workspace. Fixes that are left untried are not called safe.
MAX_TRIALS = 64
# Two fixes of one value cannot be made at once, so the second waits for the next round.
MAX_ROUNDS = 8


class Outcome(NamedTuple):
    """The workspace after some fixes."""

    subject: Subject
    findings: list[Finding]
    files: dict[str, bytes]
    fixed: list[Finding]


class Prover:
    def __init__(self, subject: Subject, findings: list[Finding]) -> None:
        self.start = Outcome(subject, findings, {}, [])
        self.candidates = [each for each in findings if each.remedy and each.remedy.is_what_was_meant]
        self._trials: dict[frozenset[object], Outcome | None] = {}

    def _attempt(self, fixes: Sequence[Finding]) -> Outcome | None:
        before = self.start.subject
        edits = (edit for each in fixes if each.remedy for edit in each.remedy.edits)
        files = edited(before.project.fs, {repr(edit): edit for edit in edits}.values())
        after = Subject(before.project.with_files(files), secrets=before.secrets, shipped=before.shipped)
        findings = findings_of(after)
        may_remain = {each.identity for each in self.start.findings} - {each.identity for each in fixes}
        if any(each.identity not in may_remain for each in findings):
            return None
        is_no_wider = compare_projects(before.project, after.project).is_no_wider
        return Outcome(after, findings, files, list(fixes)) if is_no_wider else None

    def trial(self, fixes: Sequence[Finding]) -> Outcome | None:
        """The outcome, if these fixes together are safe."""
        key = frozenset(each.identity for each in fixes)
        if key not in self._trials and len(self._trials) < MAX_TRIALS:
            try:
                self._trials[key] = self._attempt(fixes)
            except Invalid:  # The file has no place for the edit, or would no longer load.
                self._trials[key] = None
        return self._trials.get(key)

    def _with_more(self, proved: Outcome, fixes: Sequence[Finding]) -> Outcome:
        if outcome := self.trial([*proved.fixed, *fixes]):
            return outcome
        if len(fixes) == 1:
            return proved
        half = len(fixes) // 2
        return self._with_more(self._with_more(proved, fixes[:half]), fixes[half:])

    def together(self) -> Outcome:
        """As many as are safe at once. They nearly always all are, so one trial does; else each half is tried."""
        return self._with_more(self.start, self.candidates) if self.candidates else self.start

    def safe(self) -> list[Finding]:
        fixed = self.together().fixed
        known = {each.identity for each in fixed}
        return fixed + [each for each in self.candidates if each.identity not in known and self.trial([each])]


def after_safe_fixes(subject: Subject, findings: list[Finding]) -> Outcome:
    total = Outcome(subject, findings, {}, [])
    for _ in range(MAX_ROUNDS):
        step = Prover(total.subject, total.findings).together()
        if not step.fixed:
            break
        total = step._replace(files=total.files | step.files, fixed=total.fixed + step.fixed)
    return total
