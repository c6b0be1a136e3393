"""Install copies of policies in home, where contenox enforces them, refresh them, and remove them again."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from attrs import evolve

from contenox_render.emit.build import Build
from contenox_render.enforce.copies import Copy, changing_home, find_copy, remove_copy, write_copy
from contenox_render.files.paths import is_inside
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, note, usage_error
from contenox_render.model.text import quote
from contenox_render.project import Project, is_path
from contenox_render.read.home_state import STATES_FOLDER, state_folder
from contenox_render.read.installed import (
    installed_name,
    installed_policies,
    read_record,
)
from contenox_render.read.places import CACHE_FOLDER, STATE_FOLDER
from contenox_render.report import Document, diagnostic_document
from contenox_render.runtimes.exports import exports_of


class InstallReport(NamedTuple):
    """The copies that were installed and removed."""

    installed: list[Copy]
    """Each copy as it was before."""
    changed: list[str]
    removed: list[Copy]
    diagnostics: list[Diagnostic]
    working_folder: str

    @property
    def failed(self) -> bool:
        """Whether some copy could not be refreshed."""
        return any(each.severity == "error" for each in self.diagnostics)

    def to_json(self) -> Document:
        def entry(copy: Copy) -> Document:
            return {"name": copy.policy, "installed_name": copy.name, "file": copy.path}

        return {
            "installed": [entry(copy) | {"changed": copy.policy in self.changed} for copy in self.installed],
            "removed": list(map(entry, self.removed)),
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in self.diagnostics],
        }


def policy_names(project: Project, wanted: Sequence[str]) -> list[str]:
    """Return the policies that these words name. Raises `Invalid`, with each word that names none."""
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
    """Yield the warnings that mean that these policies may not be the ones that the user has in mind."""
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


def wanted_copy(project: Project, name: str) -> bytes:
    """Return what a policy's copy should hold. With a sandbox, it starts with rules that keep commands inside it."""
    content = project.build().enforced_content(name)
    if project.build().sandbox(name) is None:
        return content
    from contenox_render.runtimes.sandbox.profile import confined_copy

    return confined_copy(project, content)


def _declaration_path(build: Build, name: str) -> str:
    agent = build.agents.get(name)
    if agent is None or name in build.envelopes:
        return ""
    path = agent.declared.origin.source.path
    return os.path.dirname(path) if agent.declared.is_tree else path


def _apply(project: Project, names: Sequence[str], leaving: dict[str, str]) -> InstallReport:
    """Install the named policies, and remove the copies in `leaving`: installed names, each with its policy."""
    places, report = project.places, InstallReport([], [], [], [], project.working_folder)
    if not names and not leaving:
        return report
    contents = {name: wanted_copy(project, name) for name in names}
    with changing_home(places):
        report.installed.extend(find_copy(places, policy) for policy in contents)
        if faults := [fault for copy in report.installed if (fault := copy.obstacle(contents[copy.policy]))]:
            raise Invalid(*faults)
        for copy in report.installed:
            source = _declaration_path(project.build(), copy.policy)
            report.diagnostics.extend(write_copy(places, copy, contents[copy.policy], source))
            report.changed.extend([copy.policy] if copy.data != contents[copy.policy] else [])
        for copy in [find_copy(places, policy, name) for name, policy in leaving.items()]:
            if copy.record and (left := remove_copy(places, copy)):
                report.diagnostics.append(left)
            elif copy.record:
                report.removed.append(copy)
    return report


def refusals_behind(build: Build, copy: Copy) -> list[Diagnostic]:
    """Return the errors that keep the agent that a copy came from out of the build."""
    source = copy.record.source if copy.record else ""
    if source is None:  # An older record does not say, so any refused declaration may be the one.
        return [] if copy.policy in build.enforced_names else build.refusals
    paths = ((each, each.origin.source.path) for each in build.refusals if each.origin and source)
    return [each for each, path in paths if path == source or is_inside(path, source)]


def _sandbox_error(name: str) -> Diagnostic:
    message = f"{quote(name)} has a sandbox, and an installed copy alone would run its commands outside it"
    return error("sandbox", None, message, f"start it with: contenox-render exec {name} -- contenox run ...")


def _refresh(project: Project) -> InstallReport:
    build, fresh, gone, remarks = project.build(), [], [], list[Diagnostic]()
    for name in installed_policies(project.places):
        copy = find_copy(project.places, name)
        if refusals := refusals_behind(build, copy):
            message = f"the copy of {quote(name)} is kept as it was, because its declaration has an error"
            help = f"mend that, or run `contenox-render install --remove {name}`"
            remarks += [*refusals, error("output", None, message, help)]
        elif name not in build.enforced_names:
            gone.append(name)
        elif build.sandbox(name) is None:
            fresh.append(name)
        elif copy.state(wanted_copy(project, name)) != "current":
            remarks.append(_sandbox_error(name))
        else:
            remarks.append(note("sandbox", None, f"the copy of {quote(name)} is current, and only exec may start it"))
    report = _apply(project, fresh, _by_installed_name(project, gone))
    report.diagnostics.extend(remarks)
    return report


def install(project: Project, wanted: Sequence[str] = ()) -> InstallReport:
    """Install the named policies. With no name, refresh this workspace's copies, and remove those with no source."""
    names = policy_names(project, wanted)
    if sandboxed := [name for name in names if project.build().sandbox(name) is not None]:
        raise Invalid(*map(_sandbox_error, sandboxed))
    report = _apply(project, names, {}) if names else _refresh(project)
    report.diagnostics.extend(source_warnings(project, [copy.policy for copy in report.installed]))
    return report


def install_for_exec(project: Project, name: str) -> list[Diagnostic]:
    """Install one policy, with or without a sandbox, and return any warning about what was in its place."""
    return _apply(project, [name], {}).diagnostics


def _forget_workspace(home: str, workspace: str) -> None:
    """Delete a workspace's log, stand-ins and launch settings, and the cache, whose entries name no workspace."""
    from contenox_render.runtimes.claude_code.sandbox import (
        SCRIPTS_FOLDER,  # Only removing needs the sandbox's modules.
    )

    if os.name == "posix":  # Elsewhere there is no sandbox, and its module does not load.
        from contenox_render.enforce.sandbox.run import forget_sandbox

        forget_sandbox(home, workspace)
    ours = os.path.join(home, STATE_FOLDER)
    for folder in (state_folder(home, workspace), os.path.join(ours, CACHE_FOLDER)):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        os.rmdir(os.path.join(ours, STATES_FOLDER))
    # The sandbox's scripts are shared by all workspaces.
    if not os.path.exists(os.path.join(ours, STATES_FOLDER)):
        shutil.rmtree(os.path.join(home, SCRIPTS_FOLDER), ignore_errors=True)


def forget_workspace_if_unused(project: Project) -> None:
    """Forget the project's workspace, unless an export or an installed copy still needs what is kept for it."""
    if not exports_of(project) and not installed_policies(project.places):
        _forget_workspace(project.places.real_home, project.places.workspace)


def uninstall(project: Project, wanted: Sequence[str] = ()) -> InstallReport:
    """Remove the named copies, or all of this workspace's. It works with a broken or deleted configuration too."""
    places = project.places
    present = installed_policies(places)
    leaving = _by_installed_name(project, () if wanted else present)
    absent = []
    for each in wanted:
        # A checkout that was moved or deleted leaves copies that only their installed names can reach.
        if record := read_record(places, each):
            leaving[each] = record.policy
        elif (name := each if each in present else policy_names(project, [each])[0]) in present:
            leaving |= _by_installed_name(project, [name])
        else:
            absent.append(note("unknown-name", None, f"{quote(name)} is not installed"))
    report = _apply(project, [], leaving)
    report.diagnostics.extend(absent)
    if report.removed or not wanted:
        forget_workspace_if_unused(project)
    for workspace in {copy.record.workspace for copy in report.removed if copy.record}:
        if not os.path.isdir(workspace):
            _forget_workspace(places.real_home, workspace)
    return report
