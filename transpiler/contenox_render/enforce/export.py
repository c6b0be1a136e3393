"""Write, check and remove the settings that make Claude Code or Copilot CLI follow a policy."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from attrs import evolve

from contenox_render.edit.saving import FileChange, refuse_homes_file, save
from contenox_render.enforce.export_merge import entries, with_export, without_export
from contenox_render.enforce.install import forget_workspace_if_unused, policy_names, source_warnings
from contenox_render.files.disk import FOLDER
from contenox_render.files.git import Git
from contenox_render.files.paths import ancestors, is_inside, shown_from
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error, warning
from contenox_render.model.text import listing, quote
from contenox_render.project import Project
from contenox_render.read.places import MARKER_NAME, STATE_FOLDER
from contenox_render.report import Document, diagnostic_document
from contenox_render.runtimes.by_name import RUNTIMES, Runtime
from contenox_render.runtimes.contenox.tools import built_in_toolsets
from contenox_render.runtimes.exports import PROGRAM, HookCommand, exports_of
from contenox_render.runtimes.registration import (
    Obstacle,
    Plan,
    export_plan,
    load_settings,
    origin_of,
    read_bytes,
    registration,
    site_of,
)
from contenox_render.syntax.json_rewrite import rewritten

_JUDGED_TOOLSETS = ("local_fs", "local_shell", "native-fs-browse", "native-web")


class ExportReport(NamedTuple):
    """What writing or removing one export changes in its runtime's settings file."""

    runtime: Runtime
    policy: str | None
    """None for a removal."""
    change: FileChange
    file: str
    added: list[str]
    removed: list[str]
    differences: Sequence[str] = ()
    obstacles: Sequence[Diagnostic] = ()
    """What turns the hook off or redirects it, in the project's own files."""
    warnings: Sequence[Diagnostic] = ()
    working_folder: str = ""

    @property
    def is_current(self) -> bool:
        return self.change.before == self.change.after

    def to_json(self) -> Document:
        remarks = [diagnostic_document(each, self.working_folder) for each in (*self.obstacles, *self.warnings)]
        return {
            "runtime": self.runtime.name,
            "policy": self.policy,
            "file": self.file,
            "changed": not self.is_current,
            "turned_off": bool(self.obstacles),
            "added": self.added,
            "removed": self.removed,
            "differences": list(self.differences),
            "diagnostics": remarks,
        }


def hook_for(project: Project, runtime: str, policy: str) -> HookCommand:
    """Return the hook that reads the workspace as this project does, wherever it is checked out."""
    (name,) = policy_names(project, [policy])
    defaults = None
    if project.defaults:
        folder, file_name = os.path.split(project.defaults)
        path, workspace = os.path.join(project.fs.real(folder), file_name), project.places.workspace
        if not is_inside(path, workspace):
            message = "--defaults is outside the workspace, so the hook could not find it on another machine"
            raise usage_error(message, "copy that file into the workspace")
        defaults = os.path.relpath(path, workspace)
    return HookCommand(runtime, name, not project.use_home, project.reading == "runtime", defaults)


def _unused_settings(plan: Plan) -> Iterator[str]:
    policy, envelope = plan.policy, plan.project.build().envelopes.get(plan.name)
    yield "the shipped tools_policies"
    yield from (block for block in ("compute", "attention") if getattr(policy, block))
    if any(rule.timeout_s or rule.on_timeout for rule in policy.rules):
        yield "time limits on questions"
    if envelope and envelope.envelope.network and envelope.envelope.network.write:
        yield "network.write"
    named = {rule.tools for rule in policy.rules}
    if toolsets := [each for each in built_in_toolsets() if each in named and each not in _JUDGED_TOOLSETS]:
        yield f"rules on {', '.join(toolsets)}"


def _differences(plan: Plan, runtime: Runtime) -> Iterator[str]:
    yield from registration(runtime).differences(plan)
    yield f"These are for contenox, and have no effect there: {listing(_unused_settings(plan))}."
    if any(each.value for each in (plan.policy.trusted_binaries or {}).values()):
        yield "Only contenox can check trusted_binaries, so an allowlisted command asks."


def obstacle_warning(project: Project, obstacle: Obstacle) -> Diagnostic:
    """Return an obstacle as a warning about the file that causes it."""
    path, problem, remedy = obstacle
    return warning("no-effect", origin_of(project, path) if path else None, problem, remedy)


def _obstacles(project: Project, runtime: Runtime, plan: Plan) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Return those in the project's files, and those on this machine alone."""
    site = site_of(project)
    found = list(registration(runtime).obstacles(plan, site))
    if "PATH" in project.environment and not shutil.which(PROGRAM, path=project.environment["PATH"]):
        found.append(("", f"{PROGRAM} is not on PATH, so the hook blocks every call", "put it on PATH"))
    top = site.workspace if site.repository == site.home else site.repository
    shared = [each for each in found if is_inside(each[0], top)]
    personal = [each for each in found if each not in shared]
    return [obstacle_warning(project, each) for each in shared], [obstacle_warning(project, each) for each in personal]


def _engine_warnings(plan: Plan, runtime: Runtime) -> list[Diagnostic]:
    if not plan.has_sandbox:
        return []
    from contenox_render.enforce.sandbox.stand_ins import check_engine

    try:
        check_engine(plan.project, plan.name, runtime.name)
    except Invalid as invalid:
        return [evolve(each, severity="warning") for each in invalid.diagnostics]
    return []


def _is_ignored_by_git(project: Project, path: str) -> bool:
    try:
        git = Git(project.places.workspace, "", project.environment, project.working_folder)
    except Invalid:
        return False
    with git.start("-c", "core.fsmonitor=false", "check-ignore", "--quiet", os.path.realpath(path)) as process:
        return process.wait() == 0


def _warnings(project: Project, plan: Plan, path: str) -> Iterator[Diagnostic]:
    yield from source_warnings(project, [plan.name])
    if plan.name not in plan.project.build().enforced_names:
        message = f"only your home folder defines {quote(plan.name)}, so for anyone else the hook denies every call"
        yield warning("no-effect", None, message, "move it into this workspace's .contenox/")
    if is_inside(os.path.realpath(path), project.places.workspace) and _is_ignored_by_git(project, path):
        message = "git ignores this file, so other checkouts get no hook"
        yield warning("no-effect", origin_of(project, path), message, "take it out of .gitignore, and commit it")


def _change(project: Project, runtime: Runtime, fresh: Document | None) -> tuple[FileChange, list[str], list[str]]:
    """Return the change that puts in the fresh settings, or with None removes ours, and the entries in and out."""
    path, header = os.path.join(project.places.workspace, runtime.export_file), registration(runtime).FILE_HEADER
    data = read_bytes(project, path)
    before = None if data is None else load_settings(project, runtime, runtime.export_file, data)
    after = without_export(before, header) if fresh is None else with_export(before, fresh, header)
    # Behind a link, the file is emptied, as deleting it would break the link.
    after = {} if after is None and os.path.islink(path) else after
    text = None if after is None else rewritten((data or b"").decode(), after).encode(errors="backslashreplace")
    was, now = (
        Counter(entries({k: v for k, v in (each or {}).items() if k not in header})) for each in (before, after)
    )
    return FileChange(path, data, data if after == before else text), list(now - was), list(was - now)


def export_settings(project: Project, hook: HookCommand) -> tuple[Document, list[str]]:
    """Return an export as a settings file of its own, and what works differently in that runtime."""
    runtime, plan = RUNTIMES[hook.runtime], export_plan(project, hook)
    module = registration(runtime)
    return with_export(None, module.settings(plan), module.FILE_HEADER), list(_differences(plan, runtime))


def export(project: Project, hook: HookCommand, *, on_this_machine: bool = False) -> ExportReport:
    """Work out how the workspace's settings must change to hold this export. Nothing is saved.

    With `on_this_machine`, also warn of what keeps it from working here, such as a missing program.
    """
    runtime, as_hook = RUNTIMES[hook.runtime], hook.project(project)
    path = os.path.join(project.places.workspace, runtime.export_file)
    refuse_homes_file(project, path)
    try:
        policy_names(as_hook, [hook.policy])
    except Invalid as invalid:
        message = f"this file's hook enforces {quote(hook.policy)}, which does not load, so it denies every call"
        help = f"mend that, export another policy, or run `{PROGRAM} export {runtime.name} --remove`"
        raise Invalid(*invalid.diagnostics, error("output", origin_of(project, path), message, help)) from None
    plan = export_plan(project, hook)
    change, added, removed = _change(project, runtime, registration(runtime).settings(plan))
    shared, personal = _obstacles(project, runtime, plan)
    personal = [*personal, *_engine_warnings(plan, runtime)] if on_this_machine else []
    return ExportReport(
        runtime=runtime,
        policy=hook.policy,
        change=change,
        file=shown_from(project.working_folder, path),
        added=added,
        removed=removed,
        differences=list(_differences(plan, runtime)),
        obstacles=shared,
        warnings=[*_warnings(as_hook, plan, path), *personal],
        working_folder=project.working_folder,
    )


def present_exports(project: Project, runtimes: Sequence[str]) -> list[HookCommand]:
    """Return the hook of each of these runtimes' exports. Raises `Invalid` for a file of ours that does not load."""
    for runtime in map(RUNTIMES.__getitem__, runtimes):
        data = read_bytes(project, os.path.join(project.places.workspace, runtime.export_file))
        if data and PROGRAM.encode() in data:
            load_settings(project, runtime, runtime.export_file, data)
    first = {hook.runtime: hook for hook in reversed(exports_of(project))}
    return [first[name] for name in runtimes if name in first]


def workspaces_below(project: Project) -> list[Project]:
    """Return each other workspace below the start folder that has a runtime's settings file, as far as git knows."""
    places = project.places
    try:
        git = Git(places.start, "", project.environment, project.working_folder)
    except Invalid:
        return []
    endings = [f"/{runtime.export_file}" for runtime in RUNTIMES.values()]
    folders = {
        path.removesuffix(end) for path in (*git.tracked, *git.untracked) for end in endings if path.endswith(end)
    }
    return [
        evolve(project, start=folder, workspace=folder)
        for folder in sorted(folders)
        # A hook in any other folder follows the marked workspace above it, which has no export there to compare.
        if is_inside(folder, places.start)
        and (
            project.fs.kind(os.path.join(folder, STATE_FOLDER)) == FOLDER
            or not places.has(places.workspace, MARKER_NAME)
        )
    ]


def removal(project: Project, runtime: Runtime) -> ExportReport:
    """Work out how to take an export out of the workspace's settings. It reads no policy, and saves nothing."""
    path, folder = os.path.join(project.places.workspace, runtime.export_file), project.working_folder
    data = read_bytes(project, path)
    # A file that holds nothing of ours need not even load.
    is_ours = b"contenox" in (data or b"")
    change, added, removed = _change(project, runtime, None) if is_ours else (FileChange(path, data, data), [], [])
    help = "it was edited after the export, so it is yours to delete"
    warnings = [
        warning(
            "no-effect", origin_of(project, change.path), f"a hook still runs the policy {quote(hook.policy)}", help
        )
        for hook in exports_of(project.with_files({change.path: change.after}))
        if hook.runtime == runtime.name
    ]
    return ExportReport(
        runtime, None, change, shown_from(folder, change.path), added, removed, (), (), warnings, folder
    )


def save_removals(project: Project, reports: Sequence[ExportReport]) -> None:
    """Save removals, with the folders that they leave empty. After the last one, forget the workspace in home."""
    save([report.change for report in reports], project)
    for report in reports:
        if report.change.after is None and not report.is_current:
            with suppress(OSError):
                for folder in ancestors(os.path.dirname(report.change.path))[: report.runtime.export_file.count("/")]:
                    os.rmdir(folder)
    forget_workspace_if_unused(project.with_files({report.change.path: report.change.after for report in reports}))
