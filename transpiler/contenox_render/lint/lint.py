"""`lint`: report findings in a workspace or in policy files, and work out the safe fixes."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from contenox_render.inventory.secrets import declared_secrets
from contenox_render.lint.check import findings_of
from contenox_render.lint.finding import Finding, as_fix
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import FINDINGS
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.policy import Policy
from contenox_render.model.text import count
from contenox_render.project import Project
from contenox_render.report import Document, diagnostic_document

if TYPE_CHECKING:
    from contenox_render.edit.saving import FileChange


class LintReport(NamedTuple):
    """What lint found, and what it could not read."""

    findings: list[Diagnostic]
    """Those that let something through come first."""
    remarks: list[Diagnostic]
    """Refused declarations and other warnings: what could not be read was not linted either."""
    refusals: list[Diagnostic]
    """Those of the remarks that refuse a declaration."""
    errors: list[Diagnostic]
    """Errors in hand-written policies. Those in `agents.toml` are in the project's `errors`."""
    fixable: int
    """How many findings have a safe fix or, if the proof was skipped, may have one."""
    working_folder: str

    @property
    def is_clean(self) -> bool:
        return not (self.findings or self.errors or any(each.severity == "error" for each in self.remarks))

    def to_json(self) -> Document:
        return {"findings": [diagnostic_document(each, self.working_folder) for each in self.findings]}


class FixReport(NamedTuple):
    """The safe fixes, as changes to files, and the findings that remain."""

    changes: list["FileChange"]
    fixed: list[Diagnostic]
    left: LintReport
    """As the workspace is once the changes are saved."""

    def to_json(self) -> Document:
        from contenox_render.edit.saving import change_document

        folder = self.left.working_folder
        fixed = [diagnostic_document(each, folder) for each in self.fixed]
        return self.left.to_json() | {"fixed": fixed, "changes": [change_document(c, folder) for c in self.changes]}


def _policy_files(project: Project, files: Sequence[str]) -> dict[str, Policy]:
    policies: dict[str, Policy] = {}
    faults: list[Diagnostic] = []
    for written in files:
        try:
            policies[written] = project.policy_file(written)
        except Invalid as invalid:
            faults += invalid.diagnostics
    if faults:
        raise Invalid(*faults)
    return policies


def _workspace(project: Project, shipped: bool, add_paths: Sequence[str]) -> tuple[Subject, list[Diagnostic]]:
    build = project.build()
    secrets, unreadable = declared_secrets(project, add_paths)
    subject = Subject(project, secrets=secrets, shipped=shipped)
    if subject.faults and not project.tolerant:
        raise Invalid(*subject.faults)
    project.progress(f"linting {count(len(subject.policies), 'policy', 'policies')}")
    remarks = [d for d in build.diagnostics if d.severity != "note" and d.code not in {*FINDINGS, "no-tools"}]
    return subject, remarks + unreadable


def _diagnostic(found: Finding, safe: bool) -> Diagnostic:
    return evolve(found.diagnostic, fixes=(as_fix(found.remedy, safe),) if found.remedy else ())


def _gone(before: list[Finding], after: list[Finding]) -> list[Finding]:
    left = {each.identity for each in after}
    return [each for each in before if each.may_fix_itself and each.identity not in left]


def _report(
    subject: Subject, findings: list[Finding], remarks: list[Diagnostic], safe: Collection[Finding] | None
) -> LintReport:
    proved = {each.identity for each in safe or ()}
    hopeful = sum(each.may_fix_itself for each in findings)
    diagnostics = [_diagnostic(each, each.identity in proved) for each in findings]
    fixable = hopeful if safe is None else len(proved)
    refused = set(subject.build.refusals if subject.build else ())
    refusals = [each for each in remarks if each.severity == "error" or each in refused]
    return LintReport(diagnostics, remarks, refusals, subject.faults, fixable, subject.project.working_folder)


def lint(
    project: Project,
    files: Sequence[str] = (),
    *,
    shipped: bool = False,
    add_paths: Sequence[str] = (),
    prove: bool = True,
) -> LintReport:
    """Lint the workspace, or the policy `files`. Without `prove` it is quicker, and no fix is marked safe."""
    remarks: list[Diagnostic] = []
    if files:
        subject = Subject(project, _policy_files(project, files))
    else:
        subject, remarks = _workspace(project, shipped, add_paths)
    findings, safe = findings_of(subject), None
    if prove and any(each.may_fix_itself for each in findings):
        from contenox_render.lint.proof import after_safe_fixes

        safe = _gone(findings, after_safe_fixes(subject, findings).findings)
    return _report(subject, findings, remarks, safe)


def safe_fixes(project: Project, *, shipped: bool = False, add_paths: Sequence[str] = ()) -> FixReport:
    """Work out every safe fix, and save nothing. A workspace with an error gets none."""
    from contenox_render.edit.saving import file_changes
    from contenox_render.lint.proof import FixedWorkspace, after_safe_fixes

    subject, remarks = _workspace(project, shipped, add_paths)
    findings = findings_of(subject)
    is_sound = not (project.errors or subject.faults)
    after = after_safe_fixes(subject, findings) if is_sound else FixedWorkspace(subject, findings, {})
    fixed = [_diagnostic(each, safe=True) for each in _gone(findings, after.findings)]
    changes = file_changes(project.fs, after.files)
    return FixReport(changes, fixed, _report(after.subject, after.findings, remarks, ()))
