"""Compare the settings files of Claude Code and the other runtimes in one folder, our own export included.

What `export` writes for a policy is not judged again here, since the policy's own comparison covers it.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

from attrs import evolve

from contenox_render.diff.change import Change, Compared, edited
from contenox_render.diff.differ import Differ, digest_of, facts_of
from contenox_render.diff.files import Scope, content_digest
from contenox_render.diff.settings_values import Finding, Value, Values, compare_values, entry_change, values_of
from contenox_render.diff.version import Version, version_in
from contenox_render.files.disk import MISSING
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin
from contenox_render.model.text import mask_secrets
from contenox_render.project import Project
from contenox_render.read.config import source_in
from contenox_render.read.places import CONFIG_NAME
from contenox_render.report import Document
from contenox_render.runtimes.by_name import RUNTIMES, Runtime, runtime_title
from contenox_render.runtimes.exports import HookCommand, commands_in, settings_files
from contenox_render.runtimes.permission_files import PERMISSION_FILES
from contenox_render.runtimes.registration import fresh_export, load_settings
from contenox_render.runtimes.settings_keys import SETTINGS_KEYS, SettingsKeys
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.nodes import plain

SERVER_FILES = tuple(name for name in PERMISSION_FILES if name.endswith(".json"))


class Folder:
    """One side of a folder in which a runtime can be started."""

    def __init__(self, project: Project, scope: Scope) -> None:
        self.scope, start = scope, project.places.start
        self.itself = evolve(project, workspace=start)
        """The folder as a workspace, to read its own files."""
        self.project = self.itself if project.places.has(start, CONFIG_NAME) else project
        """The workspace that a hook loads here. A folder's own agents.toml beats a marker further up."""

    def path(self, name: str) -> str:
        return os.path.join(self.itself.places.workspace, *name.split("/"))

    def has(self, name: str) -> bool:
        """Return whether a file is under review. One that git ignores is one person's own."""
        return self.scope.lists(self.path(name)) and self.itself.fs.kind(self.path(name)) != MISSING

    def files_of(self, runtime: Runtime) -> list[str]:
        return list(filter(self.has, settings_files(self.itself, runtime)))

    def version(self, hook: HookCommand) -> Version:
        """Return the policy that a hook follows, or an empty version if it does not load."""
        try:
            build = hook.project(self.project).build()
            return version_in(build, build.find(hook.policy, hand_written=True))
        except Invalid:
            return Version()


class _File:
    """One side of one settings file. A file that its runtime would ignore has no values."""

    def __init__(self, folder: Folder, name: str, runtime: Runtime | None) -> None:
        self.folder, self.runtime, self.exists = folder, runtime, folder.has(name)
        self.keys = SETTINGS_KEYS[runtime.name] if runtime else SettingsKeys()
        project = folder.itself
        source = evolve(source_in(project.places, project.places.workspace, folder.path(name)), private=True)
        self.digest = content_digest(project.fs.read, source.path) if self.exists else ""
        self.origin, self.fault = Origin(source), ""
        self.values: Values = []
        if self.exists:
            try:
                self.values = values_of(self._load(name), self.keys)
            except Invalid as invalid:
                self.fault = invalid.diagnostics[0].message
                self.origin = invalid.diagnostics[0].origin or self.origin

    def _load(self, name: str) -> Document:
        project, source = self.folder.itself, self.origin.source
        if self.runtime and not load_settings(project, self.runtime, name):
            return {}
        root = read_json(source, project.fs.read, accept_bom=True)
        if not isinstance(root.value, dict):
            raise Invalid(error("wrong-type", root.origin, "the file must be an object"))
        self.origin = root.origin
        return dict(plain(root))

    @cached_property
    def hooks(self) -> dict[Value, HookCommand]:
        return {value: hook for value, _ in self.values if (hook := value.our_hook)}

    @cached_property
    def fresh(self) -> set[Value]:
        """What `export` would write now for the policy that the file follows."""
        found: set[Value] = set()
        for hook in set(self.hooks.values()):
            if self.runtime and hook.runtime == self.runtime.name and self.folder.version(hook).policy:
                try:
                    document = fresh_export(self.folder.project, self.runtime, hook)
                except Invalid:
                    continue
                found |= {value for value, _ in values_of(document, self.keys)}
        return found


def _written_by_export(old: _File, new: _File) -> set[Value]:
    """Return the values that came or went only because the export was brought up to date with its policy."""
    if not new.hooks:
        return set()
    # A grant that the old policy called for too, but that the old file lacked, is new to the runtime.
    came = {
        value
        for value in new.fresh & dict(new.values).keys()
        if not (value in old.fresh and value.is_entry and entry_change(value, True, new.keys).direction == "wider")
    }
    # A value may go only if all that replaces it is there. People put a launcher before our hook, so that may differ.
    missing = {value for value in new.fresh - dict(new.values).keys() if not value.our_hook}
    incomplete = {value.name for value in missing}
    went = (value for value in old.fresh - new.fresh if missing <= old.fresh and value.name not in incomplete)
    return came.union(went)


def _policy_swap(old: _File, new: _File, was: HookCommand, now: HookCommand) -> Iterator[Change]:
    reason = f"{runtime_title(now.runtime)} now follows another policy, or reads it with other options"
    names = mask_secrets(was.policy), mask_secrets(now.policy)
    if was.policy == now.policy:
        yield edited("unknown", "hook", True, True, reason)
    else:
        yield Change("unknown", *names, setting="hook", reason=reason)
    before, after = old.folder.version(was), new.folder.version(now)
    if before.policy and after.policy:
        differences = Differ(each_entry=True).permissions(before, after)
        yield from (each._replace(only_in=now.runtime) for each in differences if each.direction != "same")


def _hooks_only_in(own: _File, other: _File, new: _File) -> list[HookCommand]:
    """Return our hooks that one side has and the other lacks, unless `export` just rewrote them for the same policy."""
    is_as_exported = new.hooks.keys() == {value for value in new.fresh if value.our_hook}
    commands = {command for value in other.hooks for command in commands_in(value.data)}

    def is_rewritten(value: Value, hook: HookCommand) -> bool:
        is_ours = value in own.fresh or set(commands_in(value.data)) <= commands
        return is_as_exported and is_ours and hook in other.hooks.values()

    found = (hook for value, hook in own.hooks.items() if value not in other.hooks and not is_rewritten(value, hook))
    return list(dict.fromkeys(found))


def _our_hooks(old: _File, new: _File) -> Iterator[Change]:
    gone, fresh = _hooks_only_in(old, new, new), _hooks_only_in(new, old, new)
    for hook in fresh:
        title, policy = runtime_title(hook.runtime), mask_secrets(hook.policy)
        if hook in old.hooks.values():
            yield edited("unknown", "hook", True, True, f"{title} may no longer check every call against `{policy}`")
        elif gone:
            yield from _policy_swap(old, new, gone[0], hook)
        else:
            reason = f"{title} now follows `{policy}`, and no longer asks about what that policy allows"
            yield edited("unknown", "hook", False, True, reason)
    for hook in gone if not fresh else (each for each in gone[1:] if each not in fresh):
        reason = f"{runtime_title(hook.runtime)} no longer follows `{mask_secrets(hook.policy)}`"
        yield edited("wider", "hook", True, False, reason)


def _digests(old: _File, new: _File, findings: Sequence[Finding]) -> tuple[str, str]:
    """Cover each change that needs accepting. Stored acceptances know only the first two parts, so keep their form."""
    flagged = [each for each in findings if each.change.direction in ("wider", "unknown")]
    is_lost_deny = {
        id(each) for each in flagged if each.change.edit and each.change.setting == "permissions.deny" and not each.new
    }
    lost = sorted(each.old.data for each in flagged if each.old and id(each) in is_lost_deny)
    others: list[object] = [*sorted(repr(each[1:]) for each in flagged if id(each) not in is_lost_deny)]
    others += [old.digest, new.digest] if old.fault or new.fault else []
    others += [value for value in new.hooks if value.keys[1] != "PreToolUse"]
    if not set(new.hooks.values()) <= set(old.hooks.values()):
        others += [[facts_of(side.folder.version(hook)) for hook in side.hooks.values()] for side in (old, new)]
    before, after = (sorted(value.as_json for value in side.hooks) for side in (old, new))
    return digest_of(before), digest_of((after, lost, *others))


def _compare_file(name: str, old: _File, new: _File) -> Compared:
    if new.fault:
        reason = f"it does not load, so all of its rules and hooks are ignored: {new.fault}"
        change = edited("wider" if old.values else "unknown", "file", old.exists, True, reason)
        changes, findings = [change._replace(old_origin=old.origin, new_origin=new.origin)], []
    else:
        explained = {*old.hooks.keys() ^ new.hooks.keys(), *_written_by_export(old, new)}
        findings = list(compare_values(old.values, new.values, new.keys, (old.origin, new.origin), explained))
        of_hooks = [each._replace(cause=new.origin.child("hooks")) for each in _our_hooks(old, new)]
        # A list that we know nothing about is one change, however many of its entries differ.
        distinct = {each[1:] if each.change.edit else each.change.identity: each.change for each in findings}
        changes = [*of_hooks, *distinct.values()]
    if old.fault and not new.fault:
        reason = "it did not load before, so its earlier rules could not be compared"
        changes.append(edited("unknown", "file", True, new.exists, reason)._replace(old_origin=old.origin))
    digests = _digests(old, new, findings) if changes else ("", "")
    return Compared(name, changes, lambda: digests, "file", runtime=new.runtime.name if new.runtime else "")


class Settings:
    """The settings files of one folder, before and after."""

    def __init__(self, old: Project, new: Project, scope: Scope, runtimes: Sequence[Runtime]) -> None:
        self.old, self.new = Folder(old, scope), Folder(new, scope)
        names = [name for runtime in runtimes for side in (self.old, self.new) for name in side.files_of(runtime)]
        names += [name for name in SERVER_FILES if runtimes and (self.old.has(name) or self.new.has(name))]
        self._files = {name: self._sides(name) for name in sorted(set(names))}

    def _sides(self, name: str) -> tuple[_File, _File]:
        # Several runtimes may load one file. It belongs to the first.
        sides = self.old, self.new
        owners = (each for each in RUNTIMES.values() if any(name in side.files_of(each) for side in sides))
        owner = next(owners, None)
        return _File(self.old, name, owner), _File(self.new, name, owner)

    @property
    def names(self) -> list[str]:
        return list(self._files)

    @property
    def hooks(self) -> list[HookCommand]:
        """Our hooks that are there now."""
        return list(dict.fromkeys(hook for _, new in self._files.values() for hook in new.hooks.values()))

    def compare(self) -> list[Compared]:
        changed = (
            _compare_file(name, old, new) for name, (old, new) in self._files.items() if old.digest != new.digest
        )
        return [each for each in changed if each.changes]
