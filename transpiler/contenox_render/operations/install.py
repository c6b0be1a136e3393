"""Putting policies where the runtime enforces them, under names of their own, and taking them away again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.model.diagnostic import Diagnostic, Invalid, note, usage_error
from contenox_render.model.text import quote
from contenox_render.operations.documents import Document, diagnostic_document
from contenox_render.operations.home_copies import Copy, changing_copies, find_copy, remove_copy, write_copy
from contenox_render.project import Project, is_path
from contenox_render.targets.contenox.installed import installed_name, installed_policies, read_record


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
