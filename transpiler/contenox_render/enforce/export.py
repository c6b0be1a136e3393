"""The settings that make another agent tool follow a policy."""

import json
import os
import shlex
import shutil
from typing import NamedTuple

from contenox_render.edit.saving import FileChange
from contenox_render.enforce.hook import portable_policy
from contenox_render.enforce.install import source_warnings
from contenox_render.files.disk import MISSING
from contenox_render.files.paths import is_inside, shown_from
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error, warning
from contenox_render.model.origin import Origin
from contenox_render.project import Project
from contenox_render.read.config import source_in
from contenox_render.report import Document
from contenox_render.runtimes.by_name import export_target
from contenox_render.syntax.json_file import MAX_JSON_BYTES

_PROGRAM = "contenox-render"


class ExportReport(NamedTuple):
    policy: str
    change: FileChange
    """To the tool's settings; for an export that stands alone, from no file."""
    file: str
    added: list[str]
    removed: list[str]
    differences: list[str]
    warnings: list[Diagnostic]
    stands_alone: bool

    @property
    def is_current(self) -> bool:
        return self.change.before == self.change.after

    def to_json(self) -> Document:
        if self.stands_alone:
            return dict(json.loads(self.change.after))
        lists = {"added": self.added, "removed": self.removed, "differences": self.differences}
        return {"policy": self.policy, "file": self.file, "changed": not self.is_current, **lists}


def _hook_command(project: Project, target: str, name: str) -> str:
    """It reads what this export did, from wherever the project is checked out."""
    words = [_PROGRAM, "hook", target, name]
    words += ["--no-home"] if not project.use_home else []
    words += ["--as-runtime"] if project.reading == "runtime" else []
    if project.defaults:
        folder, file_name = os.path.split(project.defaults)
        defaults, workspace = os.path.join(project.fs.real(folder), file_name), project.places.workspace
        if not is_inside(defaults, workspace):
            raise usage_error("--defaults is outside the workspace, so the hook could not find it on another machine")
        words.append(f"--defaults={os.path.relpath(defaults, workspace)}")
    return shlex.join(words)


def _present_settings(project: Project, origin: Origin) -> bytes | None:
    places, path = project.places, origin.source.path
    if places.workspace == places.real_home != places.start:
        message = "home is the workspace, so this would set the policy for every project"
        raise Invalid(error("output", origin, message, "create .contenox/workspace.id in the project first"))
    try:
        return None if project.fs.kind(path) == MISSING else project.fs.read(path, MAX_JSON_BYTES)
    except OSError as fault:
        raise Invalid(error("unreadable", origin, f"cannot read this file: {fault.strerror}")) from None


def export(project: Project, target: str, policy: str, *, merge: bool = False) -> ExportReport:
    """With `merge`, into the workspace's present settings. Nothing is saved."""
    tool, places, portable = export_target(target), project.places, portable_policy(project, policy)
    path = os.path.join(places.workspace, tool.SETTINGS_FILE)
    origin = Origin(source_in(places, places.workspace, path))
    present = _present_settings(project, origin) if merge else None
    merged = tool.merged(present or b"", places, portable, _hook_command(project, target, portable.name))
    warnings = [*source_warnings(project, [portable.name]), *(warning("no-effect", origin, m) for m in merged.warnings)]
    if "PATH" in project.environment and not shutil.which(_PROGRAM, path=project.environment["PATH"]):
        warnings.append(warning("usage", None, f"{_PROGRAM} is not on PATH: until it is, the hook blocks every call"))
    return ExportReport(
        policy=portable.name,
        change=FileChange(path, present, merged.data),
        file=shown_from(project.working_folder, path),
        added=merged.added,
        removed=merged.removed,
        differences=tool.differences(project.build(), portable),
        warnings=warnings,
        stands_alone=not merge,
    )
