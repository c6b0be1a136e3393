"""What changed in effect: between two policies, two rendered folders, or a git revision and the work tree."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.abilities import Abilities, subjects_in_files, subjects_of
from contenox_render.diff.change import AbilityChange, Change, Compared, Comparison, Verdict
from contenox_render.diff.differ import Differ
from contenox_render.diff.version import Version, version_in
from contenox_render.engine.calls import call_document
from contenox_render.files.disk import FOLDER, MISSING
from contenox_render.model.diagnostic import Diagnostic, usage_error
from contenox_render.model.file_names import policy_name
from contenox_render.model.origin import Origin
from contenox_render.model.text import quote
from contenox_render.project import Project, is_path
from contenox_render.reach.audit import route_document
from contenox_render.reach.subjects import Subject, Subjects
from contenox_render.read.accepted import Acceptance, read_accepted
from contenox_render.read.places import CONFIG_NAME, shipped_file
from contenox_render.report import Document, origin_document
from contenox_render.runtimes.by_name import CONTENOX


class DiffReport(NamedTuple):
    policies: list[Compared]
    diagnostics: Sequence[Diagnostic] = ()
    """Refused declarations, other workspaces that do not load, and a warning if there was nothing to compare."""
    revision: str = ""
    workspace: str = ""
    """Under a revision, the folder that files are named from."""
    runtimes: Mapping[str, Sequence[str]] = {CONTENOX: ()}
    """The runtimes that were compared, each with the policies that it follows, or none for all of them."""

    @property
    def verdict(self) -> Verdict:
        return Comparison(self.policies).verdict

    @property
    def passes(self) -> bool:
        """Nothing got wider, or may have, but for what was accepted."""
        return all(each.accepted or not each.needs_acceptance for each in self.policies)

    def file_of(self, origin: Origin) -> str:
        """A file's label counts from its own workspace, which may be a nested one."""
        source = origin.source
        if not self.workspace or source.layer != "workspace":
            return source.label
        side = f"{self.revision}:" if source.label.startswith(f"{self.revision}:") else ""
        return side + os.path.relpath(source.path, self.workspace).replace(os.sep, "/")

    def _place(self, origin: Origin | None) -> Document | None:
        return origin and {**(origin_document(origin) or {}), "file": self.file_of(origin)}

    def _change(self, change: Change) -> Document:
        return {
            "direction": change.direction,
            "before": change.before,
            "after": change.after,
            **({"call": call_document(change.call)} if change.call else {"setting": change.setting}),
            **({"entry": edit.entry, "list": edit.list_name, "added": edit.added} if (edit := change.edit) else {}),
            **({"in": change.only_in} if change.only_in else {}),
            **({"reason": change.reason} if change.reason else {}),
            "runtime_only": change.runtime_only,
            "old_source": self._place(change.old_origin),
            "new_source": self._place(change.new_origin),
            **({"cause": self._place(change.cause)} if change.cause else {}),
        }

    def _opened(self, opened: AbilityChange) -> Document:
        route = route_document(opened.routes[0]) | {"source": self._place(opened.routes[0].origin)}
        return {"ability": opened.ability, "before": opened.before, "after": opened.after, "route": route}

    def _policy(self, policy: Compared) -> Document:
        optional = {
            "abilities": {each.ability: {"before": each.before, "after": each.after} for each in policy.abilities},
            "workspace": policy.workspace,
            "compared_with": policy.compared_with,
            "renamed_from": policy.renamed_from,
            "accepted": bool(policy.accepted),
            "reason": policy.accepted,
        }
        return {
            "name": policy.name,
            "kind": policy.kind,
            "verdict": policy.verdict,
            **{key: value for key, value in optional.items() if value},
            **({"opens": list(map(self._opened, policy.opens))} if policy.opens else {}),
            **({} if policy.is_audited else {"opens": None}),
            "changes": list(map(self._change, policy.changes)),
        }

    def to_json(self) -> Document:
        return {"verdict": self.verdict, "in": list(self.runtimes), "policies": list(map(self._policy, self.policies))}


def _single(project: Project, written: str) -> tuple[str, Version, list[Subject]]:
    if is_path(written) or written.endswith(".json") or project.fs.kind(project.path(written)) != MISSING:
        file_name, version = os.path.basename(written), Version(project.policy_file(written))
        return policy_name(file_name) or file_name.removesuffix(".json"), version, subjects_in_files(version)
    build = project.build()
    name = build.find(written, hand_written=True)
    return name, version_in(build, name), subjects_of(Subjects(project, session=False), name, project.reading)


def diff(project: Project, old: str, new: str) -> DiffReport:
    """Each side is a policy's name, a policy file or a rendered folder."""
    are_folders = [project.fs.kind(project.path(side)) == FOLDER for side in (old, new)]
    if all(are_folders):
        from contenox_render.diff.folders import compare_folders

        return DiffReport(compare_folders(project, old, new).policies)
    if any(are_folders):
        raise usage_error(f"{quote(new if are_folders[0] else old)} is not a folder, and the other side is")
    (_, was, old_subjects), (name, now, new_subjects) = _single(project, old), _single(project, new)
    if was.envelope is None or now.envelope is None:  # A file cannot say what only an envelope holds.
        was, now = (each._replace(envelope=None, sandbox=None) for each in (was, now))
    found = Compared(name, Differ(each_entry=True).compare(was, now), lambda: ("", ""))
    return DiffReport([Abilities(project).marked(found, old_subjects, new_subjects)])


def applies(entry: Acceptance, policy: Compared) -> bool:
    is_for_it = (entry.workspace, entry.policy) == (policy.workspace, policy.name) and policy.needs_acceptance
    return is_for_it and (entry.before.lower(), entry.after.lower()) == policy.digests()


def reviewed(project: Project) -> Project:
    """A review must come out the same on every machine, and cannot pass over a broken envelope."""
    return evolve(project, use_home=False, tolerant=False)


@contextmanager
def open_review(project: Project, revision: str) -> Iterator[DiffReport]:
    """A policy's digests are worked out when asked for, which must be while the revision is open."""
    from contenox_render.diff.base import Repository, compare_with_revision
    from contenox_render.files.git import Git, RevisionDisk

    entries = read_accepted(project.places)
    git = Git(project.places.start, revision, project.environment, project.working_folder)
    with RevisionDisk(git, project.fs, [shipped_file(CONFIG_NAME)]) as disk:
        comparison, diagnostics = compare_with_revision(Repository(project, git, disk))
        policies = [
            each._replace(accepted=next((entry.reason for entry in entries if applies(entry, each)), ""))
            for each in comparison.policies
        ]
        yield DiffReport(policies, diagnostics, revision, project.places.workspace)


def diff_base(project: Project, revision: str) -> DiffReport:
    """Without home, and under both readings. What `accepted.toml` answers for is marked."""
    with open_review(reviewed(project), revision) as report:
        return report
