"""`diff --accept`: recording that the widenings since a revision are intended."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.diff.change import Compared
from contenox_render.diff.diff import DiffReport, applies, open_review, reviewed
from contenox_render.edit.edits import edited
from contenox_render.edit.saving import file_changes, save
from contenox_render.files.disk import MISSING
from contenox_render.files.paths import is_inside
from contenox_render.model.credentials import holds_credential
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.edit import AppendItems, Edit, RemoveValue, SetValue
from contenox_render.project import Project
from contenox_render.read.accepted import ACCEPTED_NAME, Acceptance, read_accepted

_KEY = "accepted"
_HEADER = b"""\
# Widenings that are intended, as recorded by `contenox-render diff --base REV --accept REASON`.
# An entry holds only while its policy has the very effect, before and after, that the two digests stand for.
version = 1
"""


class Accepted(NamedTuple):
    report: DiffReport
    written: str | None
    """The file, if it changed."""


def _was_reviewed(entry: Acceptance, project: Project) -> bool:
    """From a subfolder, the workspaces beside it were not looked at, so their entries stay."""
    folder = os.path.normpath(os.path.join(project.places.workspace, entry.workspace))
    start = project.places.start
    return not entry.workspace or start in (folder, project.places.workspace) or is_inside(folder, start)


def _entry(policy: Compared, reason: str) -> dict[str, str]:
    before, after = policy.digests()
    where = {"workspace": policy.workspace} if policy.workspace else {}
    return {"policy": policy.name, **where, "reason": reason, "before": before, "after": after}


def _edits(project: Project, path: str, open_to_accept: list[Compared], reason: str) -> Iterator[Edit]:
    by_name = {(each.workspace, each.name): each for each in open_to_accept}
    for index, entry in enumerate(read_accepted(project.places)):
        policy = by_name.get((entry.workspace, entry.policy))
        if policy is None or not applies(entry, policy):
            yield from [RemoveValue(path, (_KEY, index))] if _was_reviewed(entry, project) else ()
        elif not policy.accepted:
            yield SetValue(path, (_KEY, index, "reason"), reason)
            del by_name[entry.workspace, entry.policy]
    if fresh := tuple(_entry(each, reason) for each in by_name.values() if not each.accepted):
        yield AppendItems(path, (_KEY,), fresh)


def accept(project: Project, revision: str, reason: str) -> Accepted:
    """An entry that still applies keeps its reason, unless there is nothing else to give this one to."""
    reason, project = reason.strip(), reviewed(project)
    if not reason:
        raise usage_error("--accept needs a reason", "say why the change is wanted: the next reviewer reads it")
    if holds_credential(reason):
        raise usage_error("the reason seems to hold a credential, and the file will be committed", "put it another way")
    path = project.places.state(ACCEPTED_NAME)
    with open_review(project, revision) as report:
        wanted = [each for each in report.policies if each.needs_acceptance]
        if report.passes:
            wanted = [each._replace(accepted="") for each in wanted]
        edits = list(_edits(project, path, wanted, reason))
    draft = project.with_files({path: _HEADER}) if project.fs.kind(path) == MISSING else project
    changes = file_changes(project.fs, edited(draft.fs, edits))
    save(changes)
    reasons = {(each.workspace, each.name): each.accepted or reason for each in wanted}
    policies = [each._replace(accepted=reasons.get((each.workspace, each.name), "")) for each in report.policies]
    return Accepted(report._replace(policies=policies), path if changes else None)
