"""`diff --accept`: record in `accepted.toml` that the widenings since a revision are intended."""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.change import Compared
from contenox_render.diff.diff import DiffReport, Review, open_review, reviewed
from contenox_render.edit.edits import edited
from contenox_render.edit.saving import file_changes, save
from contenox_render.edit.snapshot import for_editing
from contenox_render.files.paths import is_inside
from contenox_render.model.credentials import holds_credential
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.edit import AppendItems, Edit, RemoveValue, SetValue
from contenox_render.model.origin import Origin
from contenox_render.project import Project
from contenox_render.read.accepted import Acceptance, accepted_text, conflict_sides, parse_accepted
from contenox_render.read.written import unstructure

_KEY = "accepted"
_HEADER = """\
# Widenings that are intended, as recorded by `contenox-render diff --base REV --accept REASON`.
# An entry counts only in the change that adds it, and only while its two digests match the effect before and after.
version = 1
"""


class Accepted(NamedTuple):
    report: DiffReport
    written: str | None
    """The file, if it changed."""


def _was_reviewed(entry: Acceptance, project: Project) -> bool:
    """Return whether this run looked at an entry's workspace. From a subfolder, it skips those beside it."""
    folder = os.path.normpath(os.path.join(project.places.workspace, entry.workspace))
    start = project.places.start
    return not entry.workspace or start in (folder, project.places.workspace) or is_inside(folder, start)


def _new_entry(policy: Compared, reason: str, origin: Origin, review: Review) -> Acceptance:
    """Return an entry that the base does not have, even if it has one for the same change and reason."""
    before, after = policy.digests()
    entry = Acceptance(
        origin=origin, policy=policy.name, workspace=policy.workspace, reason=reason, before=before, after=after
    )
    return next(each for repeat in count() if not review.is_spent(each := evolve(entry, repeat=repeat)))


def _merged(project: Project) -> tuple[bytes, bool]:
    """Return the file with the entries and comments of both sides of any merge conflict, and whether it had one."""
    source, text = accepted_text(project.places)
    ours, *others = conflict_sides(text or _HEADER)
    known = {entry.identity for entry in parse_accepted(source, ours)}
    if not others:
        return ours.encode(), ours != (text or _HEADER)
    missing = tuple(unstructure(each) for each in parse_accepted(source, others[0]) if each.identity not in known)
    comments = [line for line in others[0].splitlines(keepends=True) if line.startswith("#") and line not in ours]
    draft = project.with_files({source.path: (data := (ours + "".join(comments)).encode())})
    return edited(draft.fs, [AppendItems(source.path, (_KEY,), missing)])[source.path] if missing else data, True


def _edits(project: Project, review: Review, reason: str, keeps_all: bool) -> Iterator[Edit]:
    source, text = accepted_text(project.places)
    report, origin = review.report, Origin(source)
    flagged = [each for each in report.policies if each.needs_acceptance]
    for index, entry in enumerate(parse_accepted(source, text) if not keeps_all else ()):
        policy = next((each for each in flagged if review.applies(entry, each)), None)
        if policy is None:
            yield from [RemoveValue(source.path, (_KEY, index))] if _was_reviewed(entry, project) else ()
        elif report.passes and reason != entry.reason:  # With nothing new to accept, the user means to reword.
            reworded = _new_entry(policy, reason, origin, review)
            yield SetValue(source.path, (_KEY, index, "reason"), reason)
            if reworded.repeat != entry.repeat:
                yield SetValue(source.path, (_KEY, index, "repeat"), reworded.repeat)
    if fresh := [_new_entry(each, reason, origin, review) for each in flagged if not each.accepted]:
        yield AppendItems(source.path, (_KEY,), tuple(map(unstructure, fresh)))


def accept(project: Project, revision: str, reason: str, runtimes: Sequence[str] = ()) -> Accepted:
    """Accept each change that is `wider` or `unknown`, and drop the entries that no longer apply.

    A file with a merge conflict is mended instead of pruned: it keeps every entry of both sides.
    """
    reason, project = reason.strip(), for_editing(reviewed(project))
    if not reason:
        raise usage_error("--accept needs a reason", "say why the change is wanted: the next reviewer reads it")
    if holds_credential(reason):
        raise usage_error("the reason seems to hold a credential, and the file will be committed", "leave it out")
    path = accepted_text(project.places)[0].path
    data, had_conflict = _merged(project)
    draft = project.with_files({path: data})
    with open_review(draft if had_conflict else project, revision, runtimes) as review:
        # With --in, the entries for other runtimes were not looked at.
        edits = list(_edits(draft, review, reason, keeps_all=had_conflict or bool(runtimes)))
        files = ({path: data} if had_conflict else {}) | edited(draft.fs, edits)
        report = review.marked(project.with_files(files)) if files else review.report
    changes = file_changes(project.fs, files)
    save(changes, project)
    return Accepted(report, path if changes else None)
