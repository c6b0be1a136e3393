"""The `harden` operation: plan the edits, warn of their side effects, and save them if asked to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.edit.saving import FileChange, change_document, file_changes, save
from contenox_render.edit.snapshot import for_editing
from contenox_render.harden.goals import in_every_spelling
from contenox_render.harden.plan import StillOpen, proved_plan
from contenox_render.harden.remedies import Withdrawn
from contenox_render.harden.rounds import Request
from contenox_render.inventory.protect import portable_glob
from contenox_render.inventory.secrets import declared_secrets
from contenox_render.model.diagnostic import Diagnostic, usage_error, warning
from contenox_render.model.text import quote
from contenox_render.project import Project, is_path
from contenox_render.reach.audit import checked_glob, route_document
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.report import Document, diagnostic_document
from contenox_render.testing.suite import Suite


class HardenReport(NamedTuple):
    """What `harden` changed or would change, and what it could not close."""

    runtimes: dict[str, Sequence[str]]
    """For each policy, the runtimes that the proof covers."""
    sandboxed: list[str]
    """The policies whose proof rests on a sandbox."""
    changes: list[FileChange]
    withdrawn: list[Withdrawn]
    still_open: list[StillOpen]
    warnings: list[Diagnostic]
    written: bool
    working_folder: str

    @property
    def names(self) -> list[str]:
        return list(self.runtimes)

    def to_json(self) -> Document:
        return {
            "policies": self.names,
            "runtimes": self.runtimes,
            "sandboxed": self.sandboxed,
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
    """A stored test may expect `allow` of a call that now asks. Narrowing a policy breaks no limit."""
    tests = evolve(read_tests_if_any(before.places), invariant=())
    old, new = Suite(tests, before), Suite(tests, after)
    for test in tests.test:
        if (failures := new.failures(test)) and not old.failures(test):
            message = f"with these edits this test fails: under {failures[0].policy}, {failures[0].breach.what}"
            yield warning("test-failed", test.origin, message, "change what the test expects")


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
    *,
    sandbox: bool = False,
    runtimes: Sequence[str] = (),
) -> HardenReport:
    """Close every unasked route to secrets, to an agent's own permissions and to the files that the user denies.

    `wanted` names the policies, by default those that `audit` takes. `protect` adds globs to deny. With `sandbox`,
    commands are confined and not taken off the allowlist. Nothing is saved unless `write`. Raises `Invalid`.
    """
    if file := next(filter(is_path, wanted), None):
        help = "`contenox-render import` turns a policy file into an envelope"
        raise usage_error(f"{quote(file)} is a file, and harden edits envelopes", help)
    project = for_editing(project)
    workspace = project.places.workspace
    protected = [each for glob in protect for each in in_every_spelling(checked_glob(glob, "--protect"), workspace)]
    secrets, warnings = declared_secrets(project)
    protected += (portable_glob(secret.path, project.places) for secret in secrets)

    plan = proved_plan(project, Request(wanted, protected, ignore_case, sandbox, runtimes))
    after = project.with_files(plan.files)
    warnings += _broken_tests(project, after)
    warnings += map(_hides_too_much, dict.fromkeys(plan.short_substrings))
    sandboxed = [name for name in plan.runtimes if name in after.build().names and after.build().sandbox(name)]
    withdrawn = list({(each.envelope, each.what): each for each in plan.withdrawn}.values())
    changes = file_changes(project.fs, plan.files)
    if write:
        save(changes, project)
    written = write and bool(changes)
    return HardenReport(
        plan.runtimes, sandboxed, changes, withdrawn, plan.still_open, warnings, written, project.working_folder
    )
