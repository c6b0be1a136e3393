"""The edits that close secrets and an agent's own rules by every route, proved to widen nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from contenox_render.analysis.diff.projects import compare_projects
from contenox_render.analysis.harden.plan import Plan, Request, StillOpen, make_plan
from contenox_render.analysis.harden.remedies import Withdrawn, in_every_spelling
from contenox_render.analysis.protection import portable_glob
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error
from contenox_render.model.policy import Action
from contenox_render.model.text import quote
from contenox_render.operations.audit import audited_names, checked_glob, route_document
from contenox_render.operations.documents import Document, diagnostic_document
from contenox_render.operations.saving import FileChange, change_document, file_changes, save
from contenox_render.operations.secrets import declared_secrets
from contenox_render.project import Project, is_path

# Asking is the gentler, but an ask that comes first can loosen a call that a later rule denies.
_WAYS_TO_CLOSE: tuple[Action, ...] = ("approve", "deny")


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
                {"policy": policy, goal.form: goal.text, "route": route_document(route)}
                for policy, goal, route in self.still_open
            ],
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in self.warnings],
        }


def _proved_plan(project: Project, request: Request) -> Plan:
    for ask in _WAYS_TO_CLOSE:
        plan = make_plan(project, request, ask)
        project.progress("proving that nothing got wider")
        comparison = compare_projects(project, project.with_files(plan.files))
        if comparison.is_no_wider:
            return plan
    doubtful = next(each.name for each in comparison.policies if each.verdict in ("wider", "unknown"))
    message = f"cannot prove that the edits leave {quote(doubtful)} no wider, so nothing is changed"
    raise Invalid(
        error("output", None, message, "harden one policy at a time; `contenox-render audit` shows each route")
    )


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
    names = audited_names(project, wanted)
    protected = [each for glob in protect for each in in_every_spelling(checked_glob(glob, "--protect"), False)]
    secrets, warnings = declared_secrets(project)
    protected += (portable_glob(secret.path, project.places) for secret in secrets)
    plan = _proved_plan(project, Request(names, protected, ignore_case))
    changes = file_changes(project.fs, plan.files)
    if write:
        save(changes)
    written = write and bool(changes)
    return HardenReport(names, changes, plan.withdrawn, plan.still_open, warnings, written, project.working_folder)
