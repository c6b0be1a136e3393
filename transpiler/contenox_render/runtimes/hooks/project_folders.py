"""Where a path lies: in the project, in one of its git worktrees, or outside; and which repository git would use."""

import os
from collections.abc import Callable
from functools import cached_property

from contenox_render.files.paths import ancestors, is_inside, is_within

_CLAUDE_WORKTREES = ".claude/worktrees/"
_MAX_POINTER_BYTES = 4096


def _pointed_to(file: str, prefix: str = "") -> str | None:
    """Return the real path that one of git's one-line files names."""
    if not os.path.isfile(file):
        return None
    try:
        with open(file, "rb") as stream:
            target = os.fsdecode(stream.read(_MAX_POINTER_BYTES)).rstrip("\r\n").removeprefix(prefix)
        return os.path.realpath(os.path.join(os.path.dirname(file), target))
    except (OSError, ValueError):
        return None


def _git_folder(top: str) -> str | None:
    entry = os.path.join(top, ".git")
    return os.path.realpath(entry) if os.path.isdir(entry) else _pointed_to(entry, "gitdir: ")


def _looks_like_a_git_folder(folder: str) -> bool:
    def has(name: str) -> bool:
        return os.path.lexists(os.path.join(folder, name))

    return has("HEAD") and (has("commondir") or (has("objects") and has("refs")))


class ProjectFolders:
    """The folders that count as the project. Git's own files are read, but git is never run."""

    def __init__(self, top: str, *, on_disk: bool = True) -> None:
        self._named, self._on_disk = top, on_disk
        self.top = os.path.realpath(top) if on_disk else top

    @cached_property
    def _repository(self) -> tuple[str, str] | None:
        """The top of the checkout that holds the project, and the git folder that all its worktrees share."""
        for folder in ancestors(self.top) if self._on_disk else ():
            if git := _git_folder(folder):
                return folder, _pointed_to(os.path.join(git, "commondir")) or git
        return None

    @cached_property
    def _checkouts(self) -> list[str]:
        if self._repository is None:
            return []
        common = self._repository[1]
        found = [os.path.dirname(common)] if os.path.basename(common) == ".git" else []
        records = os.path.join(common, "worktrees")
        for name in os.listdir(records) if os.path.isdir(records) else ():
            entry = _pointed_to(os.path.join(records, name, "gitdir"))
            # Each must point at the other, so that no single planted file can claim a folder.
            if entry and _git_folder(os.path.dirname(entry)) == os.path.join(records, name):
                found.append(os.path.dirname(entry))
        return found

    @cached_property
    def _tops(self) -> list[str]:
        """The project's top in each worktree, innermost first."""
        below = os.path.relpath(self.top, self._repository[0]) if self._repository else "."
        copies = (os.path.normpath(os.path.join(checkout, below)) for checkout in self._checkouts)
        return sorted({self.top, self._named, *copies}, key=len, reverse=True)

    def relative(self, path: str, fold: Callable[[str], str] = str) -> str | None:
        """Return a tidy absolute path as it counts from the top of the project or its worktree; None if outside.

        `fold` is applied to both sides first.
        """
        path = fold(path)
        top = next((top for top in map(fold, self._tops) if is_within(path, [top])), None)
        if top is None:
            return None
        relative = path[len(top) :].lstrip(os.sep).replace(os.sep, "/")
        if relative.startswith(_CLAUDE_WORKTREES):
            relative = relative.removeprefix(_CLAUDE_WORKTREES).partition("/")[2]
        return relative or "."

    def has_unknown_repository(self, folder: str) -> bool:
        """Return whether git, started in this real folder of the project, would obey another repository's config."""
        for each in ancestors(folder) if self._on_disk else ():
            if git := _git_folder(each):
                is_ours = self._repository is not None and (
                    each == self._repository[0]
                    or each in self._checkouts
                    or is_inside(git, os.path.join(self._repository[1], "modules"))
                    or is_inside(git, os.path.join(self._repository[1], "worktrees"))
                )
                return not is_ours or (not os.path.exists(os.path.join(git, "HEAD")) and _looks_like_a_git_folder(each))
            if _looks_like_a_git_folder(each):
                return True
            if each == self.top:
                break
        return False
