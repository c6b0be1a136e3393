"""Judging a call of one of Claude Code's file tools."""

import os
import re
from collections.abc import Iterator

from contenox_render.model.policy import Call, Tool
from contenox_render.syntax.paths import is_inside
from contenox_render.targets.claude_code.hook_event import Event
from contenox_render.targets.contenox.axes import WRITE_TOOLS
from contenox_render.targets.portable_policy import PortablePolicy, Ruling, strictest

FILE_TOOLS: dict[str, tuple[Tool, str]] = {
    "Read": (("local_fs", "read_file"), "file_path"),
    "Grep": (("native-fs-browse", "grep"), "path"),
    "Glob": (("native-fs-browse", "find_files"), "path"),
    "Write": (("local_fs", "write_file"), "file_path"),
    "Edit": (("local_fs", "edit_file"), "file_path"),
    "MultiEdit": (("local_fs", "edit_file"), "file_path"),
    "NotebookEdit": (("local_fs", "edit_file"), "notebook_path"),
}
"""Each with the tool that it is judged as, and the argument that holds its path."""

_SEARCHES = ("Grep", "Glob")
# Matched in lower case, as a disk may ignore it. Worktrees under .claude hold ordinary source.
_SETS_PERMISSIONS = (
    r"(?:^|/)(?:\.contenox|\.claude(?!/worktrees/.)|\.agents|\.mcp\.json|\.claude\.json|hitl-policy[^/]*\.json)(?:/|$)"
)
_SETTINGS_PATHS = (".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".mcp.json")


def _is_within(path: str, folder: str) -> bool:
    return path == folder or is_inside(path, folder)


def _written_paths(event: Event) -> list[str]:
    """As the call spells them. Blanks round a path may or may not be cut off, so both count."""
    path = event.text(FILE_TOOLS[event.tool][1], event.cwd if event.tool in _SEARCHES else None)
    paths = [path, path.strip()]
    # A pattern can lead the search elsewhere, as ../x/* and /x/* do.
    if event.tool == "Glob" and (folder := os.path.dirname(re.split(r"[*?\[{]", event.text("pattern", ""))[0])):
        paths.append(folder if folder.startswith("~/") else os.path.join(path, folder))
    return list(dict.fromkeys(paths))


class FileJudge:
    def __init__(self, event: Event, policy: PortablePolicy) -> None:
        self._event, self._policy, self._tool = event, policy, FILE_TOOLS[event.tool][0]
        # From a subfolder, the marker shows where the project is; but all of home is never one.
        is_marked = event.project_is_guessed and policy.workspace != policy.home
        self._project = policy.workspace if is_marked else event.project
        self._real_project = os.path.realpath(self._project)

    def _call(self, path: str) -> Call:
        return Call(*self._tool, {**self._event.arguments, "path": path})

    def _relative(self, path: str) -> str | None:
        roots = (root for root in (self._project, self._real_project) if _is_within(path, root))
        return next((os.path.relpath(path, root) for root in roots), None)

    def _by_path_rule(self, spelling: str) -> Iterator[Ruling]:
        """Another spelling counts only where a rule on the path takes it, or no relative allow could ever hold."""
        decision = self._policy.evaluator.decide(self._call(spelling))
        rule = self._policy.evaluator.rule(decision)
        if rule and any(condition.key == "path" for condition in rule.when):
            yield self._policy.ruling(decision)

    def _sets_permissions(self, path: str, relative: str) -> bool:
        roots = (self._real_project, self._policy.home)
        linked = (os.path.realpath(os.path.join(root, name)) for root in roots for name in _SETTINGS_PATHS)
        is_named_so = re.search(_SETS_PERMISSIONS, relative.lower()) is not None
        return is_named_so or any(
            _is_within(path.lower(), each.lower()) for each in (*self._policy.source_paths, *linked)
        )

    def _rulings(self, path: str) -> Iterator[Ruling]:
        relative, writes = self._relative(path), self._tool in WRITE_TOOLS
        yield self._policy.judge(self._call(relative or path))
        for spelling in sorted({path, os.path.relpath(path, self._policy.workspace)} - {relative or path}):
            yield from self._by_path_rule(spelling)
        if writes and _is_within(path.lower(), self._policy.cache_folder.lower()):
            yield Ruling("deny", "only contenox-render writes its cache")
        if relative is None:
            yield Ruling("approve", "the path is outside the project")
        elif writes and self._sets_permissions(path, relative):
            yield Ruling("approve", "this file sets permissions")

    def judge(self) -> Ruling:
        forms = []
        for written in _written_paths(self._event):
            in_home = written == "~" or written.startswith("~/")
            path = self._policy.home + written[1:] if in_home else os.path.join(self._event.cwd, written)
            # Behind a link, `..` leads to one place as text and to another on the disk.
            tidy = os.path.normpath(re.sub("^/+", "/", path))
            forms += [tidy, os.path.realpath(tidy), os.path.realpath(path)]
        return strictest(*(ruling for path in dict.fromkeys(forms) for ruling in self._rulings(path)))
