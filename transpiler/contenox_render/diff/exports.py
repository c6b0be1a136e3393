"""Changes to what `export` put in another tool's settings. The rest of those settings is not judged."""

import os
from collections.abc import Iterator

from contenox_render.diff.change import Change, Compared, edited
from contenox_render.diff.differ import digest_of
from contenox_render.diff.files import Scope
from contenox_render.model.config import Reading
from contenox_render.model.origin import Origin
from contenox_render.model.text import listing, mask_secrets
from contenox_render.project import Project
from contenox_render.read.config import source_in
from contenox_render.runtimes.by_name import TARGETS, Exported, export_target
from contenox_render.syntax.json_file import MAX_JSON_BYTES

_HOOK = "hook"


class _Side:
    def __init__(self, project: Project, target: str, scope: Scope) -> None:
        self.project, self.target, self.scope = project, export_target(target), scope
        self.found = self.target.exported(self._read, project.places)

    def _path(self, name: str) -> str:
        return os.path.join(self.project.places.workspace, name)

    def _read(self, name: str) -> bytes:
        """A file that git ignores is one person's own."""
        try:
            return self.project.fs.read(self._path(name), MAX_JSON_BYTES) if self.scope.lists(self._path(name)) else b""
        except OSError:
            return b""

    @property
    def origin(self) -> Origin:
        places = self.project.places
        return Origin(source_in(places, places.workspace, self._path(self.target.SETTINGS_FILE)))

    def wanted(self, reading: Reading) -> set[str]:
        """The deny rules that a fresh export of the policies that it follows would hold."""
        build = self.project.build(reading)
        policies = (build.enforced_policy(name) for name in self.found.hooks.values() if name in build.enforced_names)
        return {rule for policy in policies for rule in self.target.deny_rules(policy, self.project.places)}


def exports_in(project: Project, scope: Scope) -> list[Exported]:
    """Only of the tools that follow a policy, or did."""
    found = (_Side(project, target, scope).found for target in TARGETS)
    return [each for each in found if each.hooks or each.recorded]


def _hooks(target: str, old: Exported, new: Exported) -> Iterator[Change]:
    gone, fresh = (
        mask_secrets(listing(sorted({name for hook, name in side.hooks.items() if hook not in other.hooks})))
        for side, other in ((old, new), (new, old))
    )
    is_gone, is_fresh = bool(old.hooks.keys() - new.hooks.keys()), bool(new.hooks.keys() - old.hooks.keys())
    if is_gone and is_fresh and gone != fresh:
        reason = f"{target} follows another policy; to compare the two, give their names to diff"
        yield Change("unknown", gone, fresh, setting=_HOOK, reason=reason)
    elif is_gone and is_fresh:
        yield edited("unknown", _HOOK, True, True, f"it may no longer put every call of {target} to {gone}")
    elif is_gone:
        yield edited("wider", _HOOK, True, False, new.obstacle or f"{target} no longer follows {gone}")
    elif is_fresh:
        yield edited("same", _HOOK, False, True, f"{target} now follows {fresh}; its earlier rules are not compared")


def _compare(target: str, old: _Side, new: _Side) -> Compared:
    ours = old.found.recorded | (old.found.denies & old.wanted("default"))
    lost = ours - new.found.denies
    # A rule may go with the deny that it stood for, as that is judged in the policy.
    if new.found.hooks and new.wanted("runtime") <= new.found.denies:
        lost &= new.wanted("default")
    reason = "export put this deny rule there, to keep its files out of searches and commands"
    changes = [*_hooks(target, old.found, new.found)]
    changes += [edited("wider", mask_secrets(rule), True, False, reason) for rule in sorted(lost)]
    placed = [each._replace(old_origin=old.origin, new_origin=new.origin) for each in changes]
    before, after = digest_of(sorted(old.found.hooks)), digest_of((sorted(new.found.hooks), sorted(lost)))
    return Compared(new.target.SETTINGS_FILE.replace(os.sep, "/"), placed, lambda: (before, after), "file")


def compare_exports(old: Project, new: Project, scope: Scope) -> Iterator[Compared]:
    for target in TARGETS:
        was, now = _Side(old, target, scope), _Side(new, target, scope)
        if was.found != now.found and (compared := _compare(target, was, now)).changes:
            yield compared
