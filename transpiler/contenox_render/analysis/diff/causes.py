"""Which line to look at. The rule that decides a call now may be an old one, uncovered by an edit elsewhere."""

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

    def _new_parent(self, name: str) -> Origin | None:
        was, now = self.old.agents.get(name), self.new.agents.get(name)
        if was and now and name not in self.new.envelopes and was.posture.value != now.posture.value:
            return now.posture.origin
        resolved = self.new.envelopes.get(name) or self.new.envelopes.get(now.posture.value if now else "")
        paths = (("envelopes", each, "extends") for each in (resolved.lineage if resolved else ()))
        return next(filter(None, map(self._written_now, paths)), None)

    def _cause(self, name: str, change: Change) -> Origin | None:
        was, now = setting_path(change.old_origin), setting_path(change.new_origin)
        is_entry = change.old_origin and was != change.old_origin.path
        if is_entry and (edited_list := self._written_now(was)):
            return edited_list
        if self._written_now(now) or not (was or now):
            return None
        if self._edit(was) and change.old_origin and change.old_origin.by_user:
            return self._written_now(was) or change.old_origin
        return self._new_parent(name)

    def traced(self, name: str, change: Change) -> Change:
        return change._replace(cause=self._cause(name, change))
