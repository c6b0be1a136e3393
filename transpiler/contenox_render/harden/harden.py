"""The edits that close secrets and an agent's own rules by every route, proved to widen nothing."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from attrs import evolve

from contenox_render.edit.saving import FileChange, change_document, file_changes, save
from contenox_render.harden.goals import in_every_spelling
from contenox_render.harden.plan import Request, StillOpen, proved_plan
from contenox_render.harden.remedies import Withdrawn
from contenox_render.inventory.protect import portable_glob
from contenox_render.inventory.secrets import declared_secrets
from contenox_render.model.diagnostic import Diagnostic, usage_error, warning
from contenox_render.model.text import quote
from contenox_render.project import Project, is_path
from contenox_render.reach.audit import audited_names, checked_glob, route_document
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.report import Document, diagnostic_document
from contenox_render.testing.checks import PolicyTestRun


class HardenReport(NamedTuple):
    names: list[str]
    changes: list[FileChange]
    withdrawn: list[Withdrawn]
    still_open: list[StillOpen]
    warnings: list[Diagnostic]
    written: bool
    working_folder: str

    def to_json(self) -> Document:
        return {
            "policies": self.names,
            "written": self.written,
            "files": [change_document(change, self.working_folder) for change in self.changes],
            "withdrawn": [
                {"envelope": each.envelope, "what": each.what, "vouch": each.vouch or None} for each in self.withdrawn
            ],
            "open": [
                {"policy": policy, goal.form: goal.text, "route": route_document(route), "reason": reason}
                for policy, goal, route, reason in self.still_open
            ],
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in self.warnings],
        }


def _broken_tests(before: Project, after: Project) -> Iterator[Diagnostic]:
    """A stored test may expect `allow` of a call that now asks. No invariant breaks by a narrowing."""
    tests = evolve(read_tests_if_any(before.places), invariant=())
    old, new = PolicyTestRun(tests, before), PolicyTestRun(tests, after)
    for test in old.entries:
        failures = new.failures(test, new.names[test])
        if failures and not old.failures(test, old.names[test]):
            policy, _, breach = failures[0]
            message = f"with these edits this test fails: {policy} answers {breach.decision.action}"
            yield warning("test-failed", test.origin, message, "expect that answer, or vouch for the command or tool")


def _hides_too_much(name: str) -> Diagnostic:
    message = f"with these edits a search skips every path that holds {quote(name)}, ordinary files too"
    help = f"to skip only the folder, write {quote(f'{name}/**/*')} in your glob and {quote(f'{name}/')} in the setting"
    return warning("bad-value", None, message, help)


def harden(
    project: Project,
    wanted: Sequence[str] = (),
    protect: Sequence[str] = (),
    ignore_case: bool = False,
    write: bool = False,
) -> HardenReport:
    if file := next(filter(is_path, wanted), None):
        help = "`contenox-render import` turns a policy file into an envelope"
        raise usage_error(f"{quote(file)} is a file, and harden edits envelopes", help)
    workspace = project.places.workspace
    protected = [each for glob in protect for each in in_every_spelling(checked_glob(glob, "--protect"), workspace)]
    secrets, warnings = declared_secrets(project)
    protected += (portable_glob(secret.path, project.places) for secret in secrets)
    plan = proved_plan(project, Request(partial(audited_names, wanted=wanted), protected, ignore_case))
    warnings += _broken_tests(project, project.with_files(plan.files))
    warnings += map(_hides_too_much, plan.short_substrings)
    changes = file_changes(project.fs, plan.files)
    if write:
        save(changes)
    written, names = write and bool(changes), list(plan.names)
    return HardenReport(names, changes, plan.withdrawn, plan.still_open, warnings, written, project.working_folder)
