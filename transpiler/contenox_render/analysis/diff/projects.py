"""Two whole workspaces, compared under both readings."""

from collections.abc import Iterator
from functools import cached_property

from contenox_render.analysis.diff.causes import Causes, setting_path
from contenox_render.analysis.diff.change import Change
from contenox_render.analysis.diff.comparison import Compared, Comparison, with_renames
from contenox_render.analysis.diff.differ import Differ, once
from contenox_render.analysis.diff.digests import digest_of, facts_of
from contenox_render.analysis.diff.fields import compare_fields, uncompared
from contenox_render.analysis.diff.file_changes import Side, compare_files
from contenox_render.analysis.diff.files import Scope, input_files
from contenox_render.analysis.diff.policy_tests import compare_policy_tests
from contenox_render.analysis.diff.stand_ins import sections_without_agent, with_stand_ins
from contenox_render.analysis.diff.version import FALLBACK, Version, falls_back, version_in
from contenox_render.model.config import READINGS, Reading
from contenox_render.model.diagnostic import Invalid
from contenox_render.project import Project
from contenox_render.read.places import CONFIG_NAME, STATE_FOLDER

SETTINGS = f"{STATE_FOLDER}/{CONFIG_NAME}"


def _both(default: list[Change], runtime: list[Change]) -> list[Change]:
    """What only the runtime's reading shows is marked."""
    known = {each.identity for each in default}
    return default + [each._replace(runtime_only=True) for each in runtime if each.identity not in known]


def _lines(change: Change) -> object:
    """Equal where the same lines of `agents.toml` do the same to two policies."""
    return change.direction, change.setting, setting_path(change.old_origin), setting_path(change.new_origin)


class _Workspaces:
    def __init__(self, old: Project, new: Project, scope: Scope) -> None:
        self.progress, self.scope = new.progress, scope
        self.new, self.old = new.builds(), old.builds()
        self.differ, self.causes = Differ(), Causes(self.old["default"], self.new["default"])
        self.old_fields, self.new_fields = (uncompared(side["default"].config) for side in (self.old, self.new))
        self.sides = [Side(each.build("default"), input_files(each.places, scope)) for each in (old, new)]

    @cached_property
    def field_changes(self) -> dict[str | None, list[Change]]:
        found: dict[str | None, list[Change]] = {}
        for envelope, change in compare_fields(self.old_fields, self.new_fields):
            found.setdefault(envelope, []).append(change)
        return found

    def unknown_fields(self, envelope: str | None) -> list[object]:
        """For each side's digest."""
        return [
            sorted(
                (repr(path), repr(value))
                for path, (direction, value, _) in fields.items()
                if direction != "same" and (path[1] if path[0] == "envelopes" else None) == envelope
            )
            for fields in (self.old_fields, self.new_fields)
        ]

    def versions(self, name: str, reading: Reading) -> tuple[Version, Version, Version]:
        """The old, the new, and what the name falls back on if it needs to."""
        was, now = version_in(self.old[reading], name), version_in(self.new[reading], name)
        return was, now, version_in(self.new[reading], FALLBACK) if falls_back(was, now) else Version()

    def digests(self, name: str) -> tuple[str, str]:
        versions = [self.versions(name, reading) for reading in READINGS]
        was = [facts_of(each[0]) for each in versions]
        now = [facts_of(each[1]) for each in versions] + [facts_of(each[2]) for each in versions if each[2].policy]
        old_fields, new_fields = self.unknown_fields(name)
        return digest_of((was, old_fields)), digest_of((now, new_fields))

    def parent_of(self, name: str) -> str:
        """What a new policy is described against: its parent, or its posture, or what its name fell back on."""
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
        """What the root and the sections for no agent give to the agents of a home folder."""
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
    """`is_no_wider` on the result is a proof. Raises `Invalid` for a side that does not load.

    Two tolerant projects may have the same errors: what those leave out is then left out of the proof.
    """
    workspaces = _Workspaces(old, new, scope)
    was, now = ({(e.code, e.message, e.origin and e.origin.path) for e in each.errors} for each in (old, new))
    if was != now:
        raise Invalid(*(new.errors or old.errors))
    return workspaces.compare()
