"""Judge the other files that steer an agent: prompts, scripts that hooks run, and our files in another letter case."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from attrs import evolve

from contenox_render.diff.change import NOT_COMPARED, Change, Compared, Direction, ListEdit, edited
from contenox_render.diff.differ import digest_of
from contenox_render.diff.files import OTHER_CASE, has_no_effect, is_contenox_file, is_in_other_case
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.disk import FILE, digest
from contenox_render.files.paths import is_inside
from contenox_render.model.axes import READ_TOOLS
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PARTICIPLES, Call
from contenox_render.project import Project
from contenox_render.read.config import source_in
from contenox_render.runtimes.exports import exports_of
from contenox_render.runtimes.permission_files import INSTRUCTION_FILES, PERMISSION_FILES, PERMISSION_FOLDERS
from contenox_render.runtimes.permission_paths import imports_in
from contenox_render.syntax.json_file import MAX_JSON_BYTES

_NAMES = "|".join(map(re.escape, (*PERMISSION_FOLDERS, *PERMISSION_FILES)))
STEERING_NAME = re.compile(f"/(?:{_NAMES})(?=/|$)", re.IGNORECASE)

# Any other key in the frontmatter of a skill or a command may grant something, as `allowed-tools` does.
_LABELS = r"(?:name|description|argument-hint|when_to_use|model|license|author|version|paths|metadata):"
_FRONTMATTER = r"(?s)\A\s*---[ \t]*\n(.*?)(?:\n---|\Z)"
_INLINE_SHELL = r"(?s)```!.*?```|!`[^`]*`"
_PUNCTUATION = ".,;:!?)"
_MOST_IMPORTS = 1000


def is_agent_file(name: str) -> bool:
    """Return whether a path, with a leading slash, is for this module. `diff.files` judges contenox's own."""
    # Claude Code keeps whole checkouts below `.claude/worktrees`.
    return bool(STEERING_NAME.search(name)) and not is_contenox_file(name) and "/.claude/worktrees/" not in f"{name}/"


def _content(project: Project, path: str) -> bytes | None:
    try:
        is_file = project.fs.kind(path) == FILE
        return project.fs.read(path, MAX_JSON_BYTES).replace(b"\r\n", b"\n") if is_file else None
    except OSError:
        return b""


def _text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", errors="replace")


def _grants(text: str) -> list[str]:
    """Return the parts of a skill, a command or an agent that are more than a prompt."""
    frontmatter = re.match(_FRONTMATTER, text)
    fields = re.split(r"\n(?=\S)", frontmatter[1]) if frontmatter else []
    return [each.strip() for each in fields if each.strip() and not re.match(_LABELS, each)] + re.findall(
        _INLINE_SHELL, text
    )


def _imported(project: Project, path: str) -> set[str]:
    """Return every file that is read along with a prompt: what it names as `@path`, at any depth, and behind links."""
    found, pending = {project.fs.real(path)}, [path]
    while pending and len(found) < _MOST_IMPORTS:
        file = pending.pop()
        for written in imports_in(_text(_content(project, file))):
            for spelling in {written, written.rstrip(_PUNCTUATION)}:
                expanded = re.sub("^~(?=/)", lambda _: project.places.real_home, spelling)
                target = os.path.normpath(os.path.join(os.path.dirname(file), expanded))
                if target not in found:
                    found |= {target, project.fs.real(target)}
                    pending += [target] if is_inside(project.fs.real(target), project.places.workspace) else []
    return found - {path}


class AgentFiles:
    """Compares such files between two states of a workspace."""

    def __init__(
        self, old: Project, new: Project, run_by_hooks: Collection[str], read_by_hooks: Collection[str]
    ) -> None:
        self.old, self.new, self.run_by_hooks, self.read_by_hooks = old, new, run_by_hooks, read_by_hooks

    def _name(self, path: str, project: Project) -> str:
        home, workspace = project.places.real_home, project.places.workspace
        is_in_home = is_inside(path, home) and not is_inside(path, workspace)
        return ("~/" * is_in_home + os.path.relpath(path, home if is_in_home else workspace)).replace(os.sep, "/")

    @cached_property
    def _follows_a_policy(self) -> bool:
        return bool(exports_of(self.new))

    def _stopped_by(self, path: str, project: Project) -> str:
        """Say which policy denies or asks about reading a file. A shipped one counts only by a rule on its path."""
        build, workspace = project.build("default"), project.places.workspace
        spellings = dict.fromkeys((os.path.relpath(path, workspace), path, path.lower()))
        chosen = {*build.own_names, *(hook.policy for hook in exports_of(project))}
        for name in sorted(build.enforced_names, key=lambda name: name not in chosen):
            evaluator = Evaluator(build.enforced_policy(name))
            for at, spelling in enumerate(spellings):
                decision = evaluator.decide(Call(*READ_TOOLS[0], {"path": spelling}))
                rule = evaluator.rule(decision)
                if decision.action != "allow" and ((rule and rule.when) or (name in chosen and not at)):
                    return f"that read is {PARTICIPLES[decision.action]} under `{name}`"
        return "it is outside the project" if self._follows_a_policy and not is_inside(path, workspace) else ""

    def _new_imports(self, then: str, now: str) -> Iterator[Change]:
        before, old_folder, folder = _imported(self.old, then), os.path.dirname(then), os.path.dirname(now)
        # What moved along with the prompt is not new, and neither is a name that only gained a full stop.
        known = before | {os.path.normpath(os.path.join(folder, os.path.relpath(each, old_folder))) for each in before}
        for path in sorted(_imported(self.new, now)):
            if path in known or (path.rstrip(_PUNCTUATION) in known and self.new.fs.kind(path) != FILE):
                continue
            try:
                nearest = evolve(self.new, start=re.sub(r"/\.claude(/.*)?$", "", folder))
                why = self._stopped_by(path, self.new) or (
                    nearest.start != self.new.start and self._stopped_by(path, nearest)
                )
            except Invalid:
                why = "the policies that apply there do not load"
            if why:
                known.add(path)
                reason = f"the agent is given this file with no check, though {why}"
                yield ListEdit(self._name(path, self.new), True, "@imports").change("wider")._replace(reason=reason)

    def _judged(self, path: str, was: bytes | None, now: bytes | None) -> tuple[Direction, str] | None:
        """Return the direction of a changed file and the reason, or None for a file that has no effect."""
        name, file_name = self._name(path, self.new), os.path.basename(path)
        if path in self.read_by_hooks:
            return "unknown", "an exported hook takes its defaults from this file"
        if path in self.run_by_hooks:
            return "unknown", "a hook or a server runs this file, with no check"
        if is_in_other_case(name):
            return "unknown", OTHER_CASE
        is_markdown = file_name.lower().endswith(".md")
        if (
            file_name not in INSTRUCTION_FILES
            and is_markdown
            and now is not None
            and _grants(_text(was)) != _grants(_text(now))
        ):
            return "unknown", "its frontmatter or its inline shell commands changed, and both can grant tools"
        if is_markdown or "/skills/" in f"/{name}":
            return "same", "it is a prompt"
        return None if has_no_effect(file_name) else ("unknown", NOT_COMPARED)

    def out_of_sight(self, path: str, reason: str, target: str) -> Compared:
        """Report a file whose content is not in this repository. An acceptance covers only this target."""
        origin = Origin(source_in(self.new.places, self.new.places.workspace, path))
        change = edited("unknown", "file", True, True, reason)._replace(new_origin=origin)
        return Compared(self._name(path, self.new), [change], lambda: (digest_of(None), digest_of(target)), "file")

    def compare(self, then: str, now: str) -> Compared:
        """Compare one file. Its paths differ if its folder was renamed."""
        was, content = _content(self.old, then), _content(self.new, now)
        judged = self._judged(now, was, content) if was != content else None
        changes = [edited(judged[0], "file", was is not None, content is not None, judged[1])] if judged else []
        imports = list(self._new_imports(then, now)) if content is not None and now.lower().endswith(".md") else []
        is_flagged = judged and judged[0] == "unknown"
        before, after = (
            digest_of(each is not None and digest(each).hex() if is_flagged else None) for each in (was, content)
        )
        after = digest_of((after, [each.edit for each in imports]))
        origin = Origin(source_in(self.new.places, self.new.places.workspace, now))
        placed = [each._replace(new_origin=origin) for each in (*imports, *changes)]
        return Compared(self._name(now, self.new), placed, lambda: (before, after), "file")
