"""Put copies of policies in home, where contenox enforces them, and take them away again.

A copy is recorded before it exists and forgotten after it is gone, so after a kill it is still known to be ours.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from attrs import evolve

from contenox_render.files.disk import FILE, MISSING, digest
from contenox_render.files.locking import locked
from contenox_render.files.text_file import MIB
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, note, usage_error, warning
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import quote
from contenox_render.project import Project, is_path
from contenox_render.read.installed import (
    Record,
    copy_path,
    installed_name,
    installed_policies,
    read_record,
    record_bytes,
    record_path,
    records_folder,
)
from contenox_render.read.places import Places
from contenox_render.render.output_folder import STAGING_PREFIX
from contenox_render.report import Document, diagnostic_document

Installed = Literal["current", "stale", "no"]

_MAX_COPY_BYTES = 256 * MIB


class Copy(NamedTuple):
    """The place of one policy's copy, as it was found."""

    policy: str
    name: str
    path: str
    record: Record | None
    data: bytes | None
    """None unless a regular file is there."""
    is_taken: bool

    @property
    def origin(self) -> Origin:
        return Origin(Source(self.path, self.path, "home"))

    @property
    def is_as_we_wrote_it(self) -> bool:
        return bool(self.record and self.data is not None and digest(self.data).hex() in self.record.digests)

    def state(self, wanted: bytes | None) -> Installed:
        if self.record is None or not self.is_taken:
            return "no"
        return "current" if wanted is not None and self.data == wanted else "stale"

    def obstacle(self, wanted: bytes) -> Diagnostic | None:
        """A file that already holds the wanted bytes is none: it needs no touching."""
        if self.is_taken and self.data is None:
            return error("output", self.origin, "a link or folder is in the place of the copy", "move it away")
        if self.is_taken and self.record is None and self.data != wanted:
            return error("output", self.origin, "this file is in the way, and we did not write it", "move it away")
        return None


def find_copy(places: Places, policy: str, name: str | None = None) -> Copy:
    name = name or installed_name(places.workspace, policy)
    path = copy_path(places, name)
    kind = places.fs.kind(path)
    data = places.fs.read(path, _MAX_COPY_BYTES) if kind == FILE and not os.path.islink(path) else None
    return Copy(policy, name, path, read_record(places, name), data, kind != MISSING)


@contextmanager
def changing_copies(places: Places) -> Iterator[None]:
    """One process at a time, whatever its workspace."""
    folder = records_folder(places)
    try:
        with locked(folder):
            for name in os.listdir(folder):
                if name.startswith(STAGING_PREFIX):
                    os.unlink(os.path.join(folder, name))
            yield
    except OSError as fault:
        origin = Origin(Source(os.path.dirname(folder), "~/.contenox", "home"))
        raise Invalid(error("output", origin, f"cannot write here: {fault.strerror}")) from None


def _write(places: Places, path: str, data: bytes) -> None:
    # Staged among the records, where the runtime never looks.
    staged = os.path.join(records_folder(places), f"{STAGING_PREFIX}{os.getpid()}")
    try:
        with open(staged, "xb") as stream:
            stream.write(data)
        os.replace(staged, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(staged)
        raise


def _keep_edit(places: Places, copy: Copy, edited: bytes) -> Diagnostic:
    path = os.path.join(records_folder(places), f"{copy.name}.edited-{digest(edited).hex()[:8]}")
    _write(places, path, edited)
    help = f"what it held is kept as {path}; make such a change in the policy's source"
    return warning("output", copy.origin, "this copy was changed after it was installed, and is now restored", help)


def write_copy(places: Places, copy: Copy, wanted: bytes) -> list[Diagnostic]:
    """For a copy that was found within `changing_copies`, and has no obstacle."""
    if copy.data == wanted and copy.is_as_we_wrote_it:
        return []
    warnings, digests = [], [digest(wanted).hex()]
    if copy.data is not None and copy.is_as_we_wrote_it:
        digests.append(digest(copy.data).hex())
    elif copy.data is not None and copy.data != wanted:
        warnings.append(_keep_edit(places, copy, copy.data))
    _write(places, record_path(places, copy.name), record_bytes(Record(places.workspace, copy.policy, digests)))
    if copy.data != wanted:
        _write(places, copy.path, wanted)
    return warnings


def remove_copy(places: Places, copy: Copy) -> Diagnostic | None:
    """For a recorded copy. What someone else has put in its place stays, and the warning says so."""
    if copy.is_as_we_wrote_it:
        os.unlink(copy.path)
    os.unlink(record_path(places, copy.name))
    if copy.is_taken and not copy.is_as_we_wrote_it:
        message = "this copy was changed after it was installed, so it stays, as a hand-written policy"
        return warning("output", copy.origin, message, "delete it if it is not wanted")
    return None


class InstallReport(NamedTuple):
    installed: list[Copy]
    """Each as it was found."""
    changed: list[str]
    removed: list[Copy]
    diagnostics: list[Diagnostic]
    working_folder: str

    def to_json(self) -> Document:
        def entry(copy: Copy) -> Document:
            return {"name": copy.policy, "installed_name": copy.name, "file": copy.path}

        return {
            "installed": [entry(copy) | {"changed": copy.policy in self.changed} for copy in self.installed],
            "removed": list(map(entry, self.removed)),
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in self.diagnostics],
        }


def policy_names(project: Project, wanted: Sequence[str]) -> list[str]:
    """Raises `Invalid`, with each word that names no policy."""
    names, faults = [], list[Diagnostic]()
    for each in wanted:
        try:
            if is_path(each):
                help = "to give a policy file a name, save it as .contenox/hitl-policy-NAME.json"
                raise usage_error(f"{quote(each)} is a path, but a policy's name is needed here", help)
            names.append(project.build().find(each, hand_written=True))
        except Invalid as invalid:
            faults += invalid.diagnostics
    if faults:
        raise Invalid(*faults)
    return list(dict.fromkeys(names))


def source_warnings(project: Project, names: Sequence[str]) -> Iterator[Diagnostic]:
    """Those that mean that these policies may not be what the user has in mind."""
    build = project.build()
    shadows = {build.inputs.hand_written[name].path for name in names if name in build.inputs.hand_written}
    for each in build.diagnostics:
        is_shadow = each.code == "shadowed-file" and each.origin and each.origin.source.path in shadows
        if is_shadow or each.code in ("other-workspace", "byte-order-mark"):
            yield each
    # Home's agent may be standing in for a refused one of the workspace's that has its id.
    if any(build.layer_of(name) == "home" for name in build.agents.keys() & names):
        refused = (each for each in build.refusals if each.origin and each.origin.source.layer == "workspace")
        yield from (evolve(each, severity="warning") for each in refused)


def _by_installed_name(project: Project, policies: Iterable[str]) -> dict[str, str]:
    return {installed_name(project.places.workspace, policy): policy for policy in sorted(policies)}


def _apply(project: Project, contents: dict[str, bytes], leaving: dict[str, str]) -> InstallReport:
    """`contents` is by policy. `leaving` has the installed names that go, each with its policy."""
    places, report = project.places, InstallReport([], [], [], [], project.working_folder)
    if not contents and not leaving:
        return report
    with changing_copies(places):
        report.installed.extend(find_copy(places, policy) for policy in contents)
        if faults := [fault for copy in report.installed if (fault := copy.obstacle(contents[copy.policy]))]:
            raise Invalid(*faults)
        for copy in report.installed:
            report.diagnostics.extend(write_copy(places, copy, contents[copy.policy]))
            report.changed.extend([copy.policy] if copy.data != contents[copy.policy] else [])
        for copy in [find_copy(places, policy, name) for name, policy in leaving.items()]:
            if copy.record and (left := remove_copy(places, copy)):
                report.diagnostics.append(left)
            elif copy.record:
                report.removed.append(copy)
    return report


def install(project: Project, wanted: Sequence[str] = ()) -> InstallReport:
    """With no name, this workspace's copies are refreshed, and those whose source is gone are removed."""
    build = project.build()
    names = policy_names(project, wanted) if wanted else installed_policies(project.places)
    contents = {name: build.enforced_content(name) for name in names if name in build.enforced_names}
    report = _apply(project, contents, _by_installed_name(project, set(names) - contents.keys()))
    report.diagnostics.extend(source_warnings(project, list(contents)))
    return report


def uninstall(project: Project, wanted: Sequence[str] = ()) -> InstallReport:
    """With no name, all of this workspace's copies. It needs no valid configuration to remove what is installed."""
    present = installed_policies(project.places)
    leaving = _by_installed_name(project, () if wanted else present)
    absent = []
    for each in wanted:
        # A checkout that was moved or deleted leaves copies that only their installed names can reach.
        if record := read_record(project.places, each):
            leaving[each] = record.policy
        elif (name := each if each in present else policy_names(project, [each])[0]) in present:
            leaving |= _by_installed_name(project, [name])
        else:
            absent.append(note("unknown-name", None, f"{quote(name)} is not installed"))
    report = _apply(project, {}, leaving)
    report.diagnostics.extend(absent)
    return report
