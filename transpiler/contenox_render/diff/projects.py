"""Compare two whole workspaces, as we render them and as contenox reads them, and trace each change.

The rule that decides a call now is not always the cause: it may be an old one, uncovered by an edit elsewhere.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

from contenox_render.diff.change import Change, Compared, Comparison, with_renames
from contenox_render.diff.differ import Differ, digest_of, facts_of, once
from contenox_render.diff.fields import compare_fields, uncompared
from contenox_render.diff.files import Scope, Side, compare_files, input_files
from contenox_render.diff.policy_tests import compare_policy_tests
from contenox_render.diff.under_hooks import for_runtimes
from contenox_render.diff.version import FALLBACK, Version, falls_back, version_in
from contenox_render.emit.build import Build
from contenox_render.model.config import POSTURES, READINGS, Reading
from contenox_render.model.declaration import Declaration, DeclaredAgent, TreeNode
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import KeyPath, Origin, Stated
from contenox_render.project import Project
from contenox_render.read.discovery import FoundAgents
from contenox_render.read.places import CONFIG_NAME, STATE_FOLDER
from contenox_render.resolve.agents import missing_defaults
from contenox_render.runtimes.exports import exports_of
from contenox_render.syntax.nodes import Node, lookup, plain


def _stand_in(build: Build, section: str, posture: str) -> DeclaredAgent:
    """Return a made-up agent with every tool, and a name that no file can have."""
    origin, name = build.config.origin, f"{posture}/{section}"
    declaration = Declaration(
        origin=origin, name=name, description="", body="", posture=Stated(posture, origin), frontmatter={}, carried=()
    )
    return DeclaredAgent(name, section, TreeNode(declaration, recovery=declaration), imported=False)


def with_stand_ins(build: Build, sections: Collection[str]) -> Build:
    """Return the same settings with made-up agents in place of the real ones: a set for the root and each section."""
    can_have_agents = not any(missing_defaults(build.config))
    wanted = [(section, posture) for section in ("/", *sections) for posture in POSTURES if can_have_agents]
    agents = FoundAgents([(_stand_in(build, *each), []) for each in wanted], [])
    return Build(build.inputs._replace(discovery=agents), build.reading)


def sections_without_agent(*builds: Build) -> list[str]:
    taken = {agent.declared.section for build in builds for agent in build.agents.values()}
    return sorted({name for build in builds for name in build.config.agents} - taken)


def _strongest(build: Build, path: KeyPath) -> Node | None:
    return next(filter(None, (lookup(file, path) for file in reversed(build.inputs.files))), None)


def setting_path(origin: Origin | None) -> KeyPath:
    """Return the key of `agents.toml` that an origin points at. For a list entry, it is the key of the list."""
    if origin is None or not origin.source.path.endswith(".toml"):
        return ()
    return origin.path[: next((at for at, step in enumerate(origin.path) if isinstance(step, int)), None)]


def _own_file(build: Build) -> Node | None:
    return next((file for file in build.inputs.files if file.origin.source.layer == "workspace"), None)


def _edited_values(old: Node | None, new: Node | None) -> Iterator[Origin]:
    """Yield where each value that differs is written now, or was written before."""
    was, now = old.value if old else {}, new.value if new else {}
    if isinstance(was, dict) and isinstance(now, dict):
        for key in {**was, **now}:
            yield from _edited_values(was.get(key), now.get(key))
    elif (node := new or old) and not (old and new and plain(old) == plain(new)):
        yield node.origin


def _tables_behind(build: Build, name: str) -> Iterator[KeyPath]:
    """Yield the tables of `agents.toml` that a policy is made from, nearest first."""
    agent = None if name in build.envelopes else build.agents.get(name)
    if agent:
        yield "agents", agent.declared.section
    yield from (("envelopes", each) for each in build.lineage(name))
    yield ("policy",)


class Causes:
    """Finds the edited line behind a change."""

    def __init__(self, old: Build, new: Build) -> None:
        self.old, self.new = old, new
        self._edits: dict[KeyPath, tuple[Node | None, Node | None] | None] = {}

    def _edit(self, path: KeyPath) -> tuple[Node | None, Node | None] | None:
        """Return a key's old and new value, if they differ."""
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
        """Find the cause when neither deciding line was edited, such as a new parent."""
        was, now = self.old.agents.get(name), self.new.agents.get(name)
        if was and now and name not in self.new.envelopes and was.posture.value != now.posture.value:
            return now.posture.origin
        tables = (*_tables_behind(self.new, name), *_tables_behind(self.old, name))
        edits = [origin for table in tables for origin in self._edits_by_table.get(table, ())]
        likely = {"extends", change.setting.partition(".")[0]}
        return next((each for each in edits if likely & set(each.path)), edits[0] if len(set(edits)) == 1 else None)

    def _new_meaning(self, name: str) -> Origin | None:
        """Return the entry of `[tools]` that made a declaration's names mean other tools."""
        agent = self.new.agents.get(name)
        lists = (words for each in (agent.toolboxes if agent else ()) for words in (each.tools, each.disallowed_tools))
        paths = (("tools", word) for words in lists if words for word in words.value)
        return next(filter(None, map(self._written_now, paths)), None)

    def _cause(self, name: str, change: Change) -> Origin | None:
        if change.setting == "sandbox":
            return change.new_origin or change.old_origin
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
        """Return the change with its cause, and with a word on a built-in entry that nobody removed by hand."""
        is_built_in = change.edit and not change.edit.added and change.old_origin and not change.old_origin.by_user
        has_same_parents = self.old.lineage(name) == self.new.lineage(name)
        if is_built_in and has_same_parents and change.direction == "wider" and not change.reason:
            change = change._replace(reason="the new setting replaces the built-in one, with all of its entries")
        return change._replace(cause=self._cause(name, change))


SETTINGS = f"{STATE_FOLDER}/{CONFIG_NAME}"


def _both(default: list[Change], runtime: list[Change]) -> list[Change]:
    """Join the changes of the two readings, marking those that only contenox's own reading has."""
    known = {each.identity for each in default}
    return default + [each._replace(runtime_only=True) for each in runtime if each.identity not in known]


def _lines(change: Change) -> object:
    """Return a key that is equal where the same lines of `agents.toml` do the same to two policies."""
    return change.direction, change.setting, setting_path(change.old_origin), setting_path(change.new_origin)


class _Workspaces:
    def __init__(self, old: Project, new: Project, scope: Scope) -> None:
        self.progress, self.scope = new.progress, scope
        self.new, self.old = new.builds(), old.builds()
        self.differ, self.causes = (
            Differ(scope.each_entry, scope.only_wider),
            Causes(self.old["default"], self.new["default"]),
        )
        self.old_fields, self.new_fields = (uncompared(side["default"].config) for side in (self.old, self.new))
        self.sides = [Side(each, input_files(each.places, scope)) for each in (old, new)]

    @cached_property
    def field_changes(self) -> dict[str | None, list[Change]]:
        found: dict[str | None, list[Change]] = {}
        for envelope, change in compare_fields(self.old_fields, self.new_fields):
            found.setdefault(envelope, []).append(change)
        return found

    def unknown_fields(self, envelope: str | None) -> list[object]:
        """Return each side's keys whose effect is not compared, for the digests."""
        return [
            sorted(
                (repr(path), repr(value))
                for path, (direction, value, _) in fields.items()
                if direction != "same" and (path[1] if path[0] == "envelopes" else None) == envelope
            )
            for fields in (self.old_fields, self.new_fields)
        ]

    def versions(self, name: str, reading: Reading) -> tuple[Version, Version, Version]:
        """Return the old version, the new one, and what applies instead if the name is gone."""
        was, now = version_in(self.old[reading], name), version_in(self.new[reading], name)
        return was, now, version_in(self.new[reading], FALLBACK) if falls_back(was, now) else Version()

    def digests(self, name: str) -> tuple[str, str]:
        versions = [self.versions(name, reading) for reading in READINGS]
        was = [facts_of(each[0]) for each in versions]
        now = [facts_of(each[1]) for each in versions] + [facts_of(each[2]) for each in versions if each[2].policy]
        old_fields, new_fields = self.unknown_fields(name)
        return digest_of((was, old_fields)), digest_of((now, new_fields))

    def parent_of(self, name: str) -> str:
        """Return the policy that a new one is described against: the envelope it is built on, or else `default`."""
        build = self.new["default"]
        if name in build.envelopes:
            parent = (*build.envelopes[name].lineage, FALLBACK)[1]
        else:
            parent = build.agents[name].posture.value if name in build.agents else FALLBACK
        return parent if parent != name and parent in build.enforced_names else ""

    def additions(self, name: str, parent: str) -> list[Change]:
        build = self.new["default"]
        was, now = version_in(build, parent), version_in(build, name)
        changes = self.differ.permissions(was, now)
        if name not in build.agents:
            return changes
        tools = Change("wider", None, build.agents[name].toolsets, None, "toolsets", None, now.origin_of("toolsets"))
        # Its policy also differs from its posture's by what the shipped defaults give every agent.
        return [tools, *(each for each in changes if each.new_origin and each.new_origin.by_user)]

    def policy(self, name: str) -> Compared:
        default, runtime = (self.versions(name, reading) for reading in READINGS)
        changes = _both(self.differ.compare(*default), self.differ.compare(*runtime))
        (was, now, fallback), other = default, ""
        if was.policy and now.policy:
            changes = [self.causes.traced(name, each) for each in changes] + self.field_changes.get(name, [])
        elif now.policy and (other := self.parent_of(name)):
            changes += self.additions(name, other)
        elif fallback.policy:
            other = FALLBACK
        return Compared(name, changes, lambda: self.digests(name), compared_with=other)

    def policies(self) -> Iterator[Compared]:
        builds = (*self.old.values(), *self.new.values())
        names = sorted({name for b in builds for name in (*b.enforced_names, *b.inputs.hand_written_chains)})
        for number, name in enumerate(names, 1):
            self.progress(f"comparing {number} of {len(names)} policies")
            yield self.policy(name)

    def settings(self, policies: list[Compared]) -> Compared:
        """Compare the root settings and unused `[agents.x]` sections, which agents in people's home folders get."""
        sections = sections_without_agent(self.old["default"], self.new["default"])
        old, new = ({r: with_stand_ins(build, sections) for r, build in side.items()} for side in (self.old, self.new))
        names = sorted({*old["default"].agents, *new["default"].agents})
        was, now = ({r: [version_in(side[r], name) for name in names] for r in READINGS} for side in (old, new))
        default, runtime = (
            [change for pair in zip(was[r], now[r], strict=True) for change in self.differ.compare(*pair)]
            for r in READINGS
        )
        told = {_lines(change) for each in policies for change in each.changes}
        fresh = (each for each in once(_both(default, runtime)) if _lines(each) not in told and each.setting != "model")
        changes = [self.causes.traced("", each) for each in fresh] + self.field_changes.get(None, [])

        def digests() -> tuple[str, str]:
            facts = ([facts_of(each) for versions in side.values() for each in versions] for side in (was, now))
            before, after = map(digest_of, zip(facts, self.unknown_fields(None), strict=True))
            return before, after

        return Compared(SETTINGS, changes, digests, "settings")

    def file(self, name: str, change: Change) -> Compared:
        before, after = (digest_of(side.files.get(name)) for side in self.sides)
        return Compared(name, [change], lambda: (before, after), "file")

    def compare(self) -> Comparison:
        policies = with_renames(self.policies())
        old, new = self.sides
        others = [self.settings(policies), *(self.file(*each) for each in compare_files(old, new, self.scope))]
        others += compare_policy_tests(old, new, self.differ.solver)
        return Comparison(policies + [each for each in others if each.changes])


def compare_projects(old: Project, new: Project, scope: Scope = Scope()) -> Comparison:  # noqa: B008
    """Compare two states of a workspace, for contenox and each export. `is_no_wider` on the result is a proof.

    Raises `Invalid` for a side that does not load. Two tolerant projects may have the same errors, and the proof
    then leaves out what those errors keep from loading.
    """
    workspaces = _Workspaces(old, new, scope)
    was, now = ({(e.code, e.message, e.origin and e.origin.path) for e in each.errors} for each in (old, new))
    if was != now:
        raise Invalid(*(new.errors or old.errors))
    hooks = exports_of(new) if scope.hooks is None else scope.hooks
    return Comparison(for_runtimes(workspaces.compare().policies, old, new, hooks, scope.runtimes))
