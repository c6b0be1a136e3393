"""Where the other tools' files are looked for."""

from collections.abc import Mapping
from typing import NamedTuple

from contenox_render.project import Project
from contenox_render.syntax.file_system import FileSystem


class Machine(NamedTuple):
    fs: FileSystem
    environment: Mapping[str, str]
    start: str
    home: str | None
    """With none, neither it nor the machine-wide manifests are read."""

    @classmethod
    def of(cls, project: Project) -> "Machine":
        return cls(project.fs, project.environment, project.start, project.home if project.use_home else None)
