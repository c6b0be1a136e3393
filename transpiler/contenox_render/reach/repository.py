"""Ask git which of a question's files it holds. Whatever it holds, any command that reads can get."""

import os
from functools import cached_property

from contenox_render.engine.glob import glob_matcher
from contenox_render.files.git import held_paths
from contenox_render.files.paths import is_inside
from contenox_render.project import Project
from contenox_render.reach.questions import Question


class Repository:
    """The git repository of a workspace. Git is asked at most once for its index, and once for its history."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._held: dict[object, list[str]] = {}

    def _paths(self, history: bool) -> list[str]:
        project = self.project
        return held_paths(project.places.workspace, project.environment, project.working_folder, history)

    @cached_property
    def _now(self) -> list[str]:
        return self._paths(history=False)

    @cached_property
    def _ever(self) -> list[str]:
        return self._paths(history=True)

    def held(self, question: Question, history: bool = True) -> list[str]:
        """Return the question's files in the index or, with `history`, in any commit, from the workspace's top."""
        key = question.globs, question.ignore_case, history
        if key not in self._held:
            fold = str.lower if question.ignore_case else str
            matchers = [(glob.startswith("/"), glob_matcher(fold(glob))) for glob in question.globs]
            self._held[key] = [
                relative
                for path in (self._ever if history else self._now)
                for relative in [self._relative(path)]
                if any(matches(fold(path if is_absolute else relative)) for is_absolute, matches in matchers)
            ]
        return self._held[key]

    def _relative(self, path: str) -> str:
        workspace = self.project.places.workspace
        return path[len(workspace) + 1 :] if is_inside(path, workspace) else os.path.relpath(path, workspace)
