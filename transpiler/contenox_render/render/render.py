"""Write a workspace's policies and chains into a folder, or compare them with it."""

import os
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from contenox_render.emit.build import Build
from contenox_render.files.disk import Disk
from contenox_render.files.paths import shown_from
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.file_names import GENERATED_FOLDER, chain_file_name, policy_file_name
from contenox_render.project import Project
from contenox_render.render.output_folder import SUMMARY, FolderUpdate, OutputFolder
from contenox_render.report import Document, diagnostic_document


class RenderReport(NamedTuple):
    build: Build
    folder: OutputFolder
    changes: FolderUpdate
    content: Callable[[str], bytes]
    """The rendered bytes of a file, by its name."""
    working_folder: str

    @property
    def shown_folder(self) -> str:
        return shown_from(self.working_folder, self.folder.path)

    def repeated(self) -> "RenderReport":
        """Return what the same render will report next time, if nothing changes."""
        created, changed, _, unchanged = self.changes
        return self._replace(changes=FolderUpdate([], [], [], sorted((*created, *changed, *unchanged))))

    def to_json(self) -> Document:
        diagnostics = [diagnostic_document(each, self.working_folder) for each in self.build.diagnostics]
        return {"folder": self.shown_folder, **self.changes._asdict(), "diagnostics": diagnostics}


def _chosen_files(build: Build, wanted: Sequence[str]) -> list[str]:
    if not wanted:
        return list(build.file_names)
    chosen: set[str] = set()
    for each in wanted:
        name = build.find(each)
        chosen |= {each} if each in build.file_names else {policy_file_name(name), chain_file_name(name)}
    return sorted(chosen & build.file_names.keys())


def _output_folder(project: Project, disk: Disk, out: str | None) -> OutputFolder:
    path = project.path(out) if out else project.places.state(GENERATED_FOLDER)
    # Behind a link, a folder may hold anyone's files, so it is treated as any other --out folder.
    is_generated = disk.real(path) == os.path.join(disk.real(project.places.state()), GENERATED_FOLDER)
    return OutputFolder(path, is_generated, disk)


def _contents(project: Project, names: Sequence[str]) -> Callable[[str], bytes]:
    """Return a function that renders one of the sorted `names`, and reports how far it has got."""
    build = project.build()

    @cache
    def summary() -> bytes:
        from contenox_render.render.summary import summary_bytes  # It audits, which a plain render need not load.

        return summary_bytes(project)

    def content(file_name: str) -> bytes:
        project.progress(f"rendering {bisect(names, file_name)} of {len(names)} files")
        return summary() if file_name == SUMMARY else build.content(file_name)

    return content


def render_one(project: Project, wanted: str) -> bytes:
    """Return the bytes of a policy by its name, or of any rendered file by its file name."""
    build = project.build()
    return build.content(wanted if wanted in build.file_names else policy_file_name(build.find(wanted)))


def render(
    project: Project,
    disk: Disk,
    wanted: Sequence[str] = (),
    *,
    out: str | None = None,
    check: bool = False,
    summary: bool = False,
) -> RenderReport:
    """Write the wanted policies and chains into a folder or, with `check`, only compare them with it.

    With none wanted by name, all are rendered, and files that are no longer produced are removed.
    """
    build = project.build()
    names, folder = _chosen_files(build, wanted), _output_folder(project, disk, out)
    if summary and folder.is_generated:
        raise usage_error("--summary writes a file to commit, so it needs a folder of your own", "add --out policies")
    if summary or (not wanted and folder.has_summary()):
        names = sorted((*names, SUMMARY))
        disk.repeatable = False  # The audit also rests on what git holds, which the cache does not watch.
    content = _contents(project, names)
    changes = (folder.compare if check else folder.write)(names, content, not wanted)
    return RenderReport(build, folder, changes, content, project.working_folder)
