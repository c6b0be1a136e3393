"""`diff`: what changed in effect between two policies, two rendered folders, or a git revision and the work tree."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.abilities import Abilities, subjects_in_files, subjects_of
from contenox_render.diff.change import AbilityChange, Change, Compared, Comparison, Verdict
from contenox_render.diff.differ import Differ
from contenox_render.diff.files import is_contenox_file
from contenox_render.diff.under_hooks import Followed, matters_to_hooks, only_under_hook
from contenox_render.diff.version import Version, version_in
from contenox_render.engine.calls import call_document
from contenox_render.files.disk import FOLDER, MISSING
from contenox_render.model.diagnostic import Diagnostic, Invalid, usage_error
from contenox_render.model.file_names import policy_name
from contenox_render.model.origin import Origin
from contenox_render.model.text import quote
from contenox_render.project import Project, is_path
from contenox_render.reach.audit import route_document
from contenox_render.reach.subjects import Subject, Subjects
from contenox_render.read.accepted import Acceptance, accepted_text, conflict_sides, parse_accepted, read_accepted
from contenox_render.read.places import CONFIG_NAME, shipped_file
from contenox_render.report import Document, origin_document
from contenox_render.runtimes.by_name import CONTENOX, RUNTIMES
from contenox_render.runtimes.exports import runtimes_of


class DiffReport(NamedTuple):
    """The result of `diff`."""

    policies: list[Compared]
    diagnostics: Sequence[Diagnostic] = ()
    """Refused declarations, other workspaces that do not load, and a warning if there was nothing to compare."""
    revision: str = ""
    workspace: str = ""
    """Under a revision, the folder that files are named from."""
    runtimes: Mapping[str, Sequence[str]] = {CONTENOX: ()}
    """The runtimes that were compared, each with the policies that it follows, or none for all of them."""
    chosen: Sequence[str] = ()
    """The runtimes that were asked for with `--in`."""

    @property
    def verdict(self) -> Verdict:
        return Comparison(self.policies).verdict

    @property
    def passes(self) -> bool:
        """Whether everything that is `wider` or `unknown` was accepted."""
        return all(each.accepted or not each.needs_acceptance for each in self.policies)

    def file_of(self, origin: Origin) -> str:
        """Return a file's path from the reviewed workspace, also for a file of a nested one."""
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


def _single(project: Project, written: str, runtimes: Sequence[str]) -> tuple[str, Version, list[Subject]]:
    if is_path(written) or written.endswith(".json") or project.fs.kind(project.path(written)) != MISSING:
        file_name, version = os.path.basename(written), Version(project.policy_file(written))
        return policy_name(file_name) or file_name.removesuffix(".json"), version, subjects_in_files(version)
    build = project.build()
    name = build.find(written, hand_written=True)
    return name, version_in(build, name), subjects_of(Subjects(project, False, runtimes), name, project.reading)


def _between_policies(project: Project, old: str, new: str, runtimes: Sequence[str]) -> DiffReport:
    (old_name, was, old_subjects), (name, now, new_subjects) = (_single(project, each, runtimes) for each in (old, new))
    differ, covered = Differ(each_entry=True), [CONTENOX]
    if was.envelope is None or now.envelope is None:  # A file holds no sandbox and no `network` grant.
        _refuse_other_runtimes(runtimes)
        was, now = (each._replace(envelope=None, sandbox=None) for each in (was, now))
    else:
        covered = list(
            dict.fromkeys(each for side in (old_name, name) for each in runtimes_of(project, side, runtimes))
        )
    changes = [each for each in differ.compare(was, now) if CONTENOX in covered or matters_to_hooks(each)]
    for runtime in (RUNTIMES[each] for each in covered if each in RUNTIMES):
        changes += only_under_hook(Followed(project, old_name), Followed(project, name), runtime, differ, changes)
    found = Abilities(project).marked(Compared(name, changes, lambda: ("", "")), old_subjects, new_subjects)
    return DiffReport([found], runtimes=dict.fromkeys(covered, ()))


def _refuse_other_runtimes(runtimes: Sequence[str]) -> None:
    if set(runtimes) - {CONTENOX}:
        raise usage_error("only contenox loads policy files", "with --in, compare two names, or use --base REV")


def diff(project: Project, old: str, new: str, runtimes: Sequence[str] = ()) -> DiffReport:
    """Compare two policies, each a name or a file, or two rendered folders. `runtimes` is as for `--in`."""
    are_folders = [project.fs.kind(project.path(side)) == FOLDER for side in (old, new)]
    if all(are_folders):
        from contenox_render.diff.folders import compare_folders

        _refuse_other_runtimes(runtimes)
        return DiffReport(compare_folders(project, old, new).policies)
    if any(are_folders):
        message = f"{quote(new if are_folders[0] else old)} is not a folder, and the other side is"
        raise usage_error(message, "give two folders, or two policies")
    return _between_policies(project, old, new, runtimes)


def reviewed(project: Project) -> Project:
    """Return the project as a review reads it: the same on every machine, and with no broken envelope skipped."""
    return evolve(project, use_home=False, tolerant=False)


class Review:
    """A comparison with a revision, and the acceptances that the revision already has."""

    def __init__(self, project: Project, report: DiffReport, in_base: Iterable[Acceptance]) -> None:
        self._spent = {entry.identity for entry in in_base}
        self._unmarked = report
        self.report = self.marked(project)

    def is_spent(self, entry: Acceptance) -> bool:
        """Return whether the base has this entry. It then belongs to an earlier change, and counts no more."""
        return entry.identity in self._spent

    def applies(self, entry: Acceptance, policy: Compared) -> bool:
        is_for_it = (entry.workspace, entry.policy) == (policy.workspace, policy.name) and policy.needs_acceptance
        return (
            is_for_it and not self.is_spent(entry) and (entry.before.lower(), entry.after.lower()) == policy.digests()
        )

    def marked(self, project: Project) -> DiffReport:
        """Return the report with the reason on each policy that this project's `accepted.toml` covers."""
        entries = read_accepted(project.places)
        policies = [
            each._replace(accepted=next((entry.reason for entry in entries if self.applies(entry, each)), ""))
            for each in self._unmarked.policies
        ]
        return self._unmarked._replace(policies=policies)


def _acceptances_in_base(old: Project, workspace: str) -> Iterator[Acceptance]:
    """Yield the base's entries, even if it was committed with a merge conflict. A broken file covers nothing."""
    for places in (old.places, evolve(old, workspace=workspace).places):
        with suppress(Invalid):
            source, text = accepted_text(places)
            yield from (entry for side in conflict_sides(text) for entry in parse_accepted(source, side))


@contextmanager
def open_review(project: Project, revision: str, runtimes: Sequence[str] = ()) -> Iterator[Review]:
    """Compare with a revision, and keep it open, since digests are worked out only when they are asked for."""
    from contenox_render.diff.base import compare_with_revision
    from contenox_render.diff.repository import Repository
    from contenox_render.files.git import Git, RevisionDisk

    git, workspace = (
        Git(project.places.start, revision, project.environment, project.working_folder),
        project.places.workspace,
    )

    def is_input(path: str) -> bool:
        return path == project.defaults or is_contenox_file(path.removeprefix(git.top))

    with RevisionDisk(git, project.fs, [shipped_file(CONFIG_NAME)], is_input) as disk:
        repository = Repository(project, git, disk)
        comparison, diagnostics, covered = compare_with_revision(repository, runtimes)
        report = DiffReport(comparison.policies, diagnostics, revision, workspace, covered, runtimes)
        yield Review(project, report, _acceptances_in_base(repository.projects(repository.own_start)[0], workspace))


def diff_base(project: Project, revision: str, runtimes: Sequence[str] = ()) -> DiffReport:
    """Compare a git revision with the work tree, without home, and mark what `accepted.toml` covers."""
    with open_review(reviewed(project), revision, runtimes) as review:
        return review.report
