"""Which line to look at. The rule that decides a call now may be an old one, uncovered by an edit elsewhere."""

from collections.abc import Iterator
from functools import cached_property

from contenox_render.analysis.diff.change import Change
from contenox_render.model.origin import KeyPath, Origin
from contenox_render.syntax.nodes import Node, lookup, plain
from contenox_render.targets.contenox.build import Build


def _strongest(build: Build, path: KeyPath) -> Node | None:
    return next(filter(None, (lookup(file, path) for file in reversed(build.inputs.files))), None)


def setting_path(origin: Origin | None) -> KeyPath:
    """In `agents.toml`. An entry stands for its list."""
    if origin is None or not origin.source.path.endswith(".toml"):
        return ()
    return origin.path[: next((at for at, step in enumerate(origin.path) if isinstance(step, int)), None)]


def _own_file(build: Build) -> Node | None:
    return next((file for file in build.inputs.files if file.origin.source.layer == "workspace"), None)


def _edited_values(old: Node | None, new: Node | None) -> Iterator[Origin]:
    """Where each value that differs is written now, or was."""
    was, now = old.value if old else {}, new.value if new else {}
    if isinstance(was, dict) and isinstance(now, dict):
        for key in {**was, **now}:
            yield from _edited_values(was.get(key), now.get(key))
    elif (node := new or old) and not (old and new and plain(old) == plain(new)):
        yield node.origin


def _tables_behind(build: Build, name: str) -> Iterator[KeyPath]:
    """The parts of `agents.toml` that a policy is made from, nearest first."""
    agent = None if name in build.envelopes else build.agents.get(name)
    if agent:
        yield "agents", agent.declared.section
    resolved = build.envelopes.get(agent.posture.value if agent else name)
    yield from (("envelopes", each) for each in (resolved.lineage if resolved else ()))
    yield ("policy",)


class Causes:
    def __init__(self, old: Build, new: Build) -> None:
        self.old, self.new = old, new
        self._edits: dict[KeyPath, tuple[Node | None, Node | None] | None] = {}

    def _edit(self, path: KeyPath) -> tuple[Node | None, Node | None] | None:
        """A key's two values, if they differ."""
        if path not in self._edits:
            was, now = (_strongest(build, path) if path else None for build in (self.old, self.new))
            self._edits[path] = None if (was and plain(was)) == (now and plain(now)) else (was, now)
        return self._edits[path]

    def _written_now(self, path: KeyPath) -> Origin | None:
        edit = self._edit(path)
        return edit[1].origin if edit and edit[1] and edit[1].origin.by_user else None

    @cached_property
    def _edits_by_table(self) -> dict[KeyPath, list[Origin]]:
        found: dict[KeyPath, list[Origin]] = {}
        for origin in _edited_values(_own_file(self.old), _own_file(self.new)):
            if origin.path[-1] != "description":
                found.setdefault(origin.path[: 1 if origin.path[0] == "policy" else 2], []).append(origin)
        return found

    def _edit_behind(self, name: str, change: Change) -> Origin | None:
        """Where neither deciding line was edited: another posture or parent, or a block that took over."""
        was, now = self.old.agents.get(name), self.new.agents.get(name)
        if was and now and name not in self.new.envelopes and was.posture.value != now.posture.value:
            return now.posture.origin
        tables = (*_tables_behind(self.new, name), *_tables_behind(self.old, name))
        edits = [origin for table in tables for origin in self._edits_by_table.get(table, ())]
        likely = {"extends", change.setting.partition(".")[0]}
        return next((each for each in edits if likely & set(each.path)), edits[0] if len(set(edits)) == 1 else None)

    def _new_meaning(self, name: str) -> Origin | None:
        """The entry of `[tools]` that made a declaration's names mean other tools."""
        agent = self.new.agents.get(name)
        lists = (words for each in (agent.toolboxes if agent else ()) for words in (each.tools, each.disallowed_tools))
        paths = (("tools", word) for words in lists if words for word in words.value)
        return next(filter(None, map(self._written_now, paths)), None)

    def _cause(self, name: str, change: Change) -> Origin | None:
        if change.setting in ("toolsets", "hide_tools"):
            return self._new_meaning(name)
        was, now = setting_path(change.old_origin), setting_path(change.new_origin)
        is_entry = change.old_origin and was != change.old_origin.path
        if is_entry and (edited_list := self._written_now(was)):
            return edited_list
        is_in_another_file = change.new_origin and not now and not change.setting.startswith("tools_policies.")
        if self._written_now(now) or is_in_another_file or not (was or now):
            return None
        if self._edit(was) and change.old_origin and change.old_origin.by_user:
            return self._written_now(was) or change.old_origin
        was_in_another_file = change.old_origin and not was and not change.setting.startswith("tools_policies.")
        return change.old_origin if was_in_another_file else self._edit_behind(name, change)

    def traced(self, name: str, change: Change) -> Change:
        return change._replace(cause=self._cause(name, change))
