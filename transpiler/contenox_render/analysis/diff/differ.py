"""What changed in effect between two sets of policies and chains."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from contenox_render.analysis.diff.bounds import compare_bounds
from contenox_render.analysis.diff.chains import Document, compare_chains
from contenox_render.analysis.diff.change import Change, looser_if
from contenox_render.analysis.diff.rules import compare_rules
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.config import READINGS, Reading
from contenox_render.model.origin import KeyPath, Origin, Stated
from contenox_render.model.policy import Policy
from contenox_render.model.table import stated_keys
from contenox_render.syntax.nodes import Node, lookup, plain
from contenox_render.targets.contenox.build import Build


class Version(NamedTuple):
    """What one side has under one name."""

    policy: Policy | None = None
    chain: Document | None = None
    origin_of: Callable[[str], Origin | None] = lambda setting: None
    """Where the policy as a whole, or a setting of the chain, is written."""


def version_in(build: Build, name: str) -> Version:
    if name not in build.enforced_names:
        return Version()
    agent = build.agents.get(name)

    def origin_of(setting: str) -> Origin | None:
        if setting == "policy" and name in build.inputs.hand_written:
            return Origin(build.inputs.hand_written[name])
        if agent is None or (setting == "policy" and name in build.envelopes):
            return build.config.envelopes[name].origin
        root = agent.declared.root.declaration
        stated: dict[str, Stated[object] | None] = {"toolsets": root.tools, "hide_tools": root.disallowed_tools}
        stated |= {f"chain.{key}": value for key, value in stated_keys(agent.settings.chain).items()}
        for toolset, knobs in agent.settings.tools_policies.items():
            stated |= {f"tools_policies.{toolset}.{key}": value for key, value in knobs.items()}
        found = stated.get(setting)
        return found.origin if found else root.origin

    return Version(build.enforced_policy(name), build.chain(name) if agent else None, origin_of)


def _identity(change: Change) -> str:
    return repr((change.direction, change.before, change.after, change.call, change.setting))


def _strongest(build: Build, path: KeyPath) -> Node | None:
    return next(filter(None, (lookup(file, path) for file in reversed(build.inputs.files))), None)


def _with_cause(change: Change, old: Build, new: Build) -> Change:
    """Once a list loses an entry, a broader rule decides; but the line to look at is the list's."""
    path = change.old_origin.path if change.old_origin and change.call else ()
    if not path or not isinstance(path[-1], int):
        return change
    was, now = _strongest(old, path[:-1]), _strongest(new, path[:-1])
    if was and now and now.origin.by_user and plain(was) != plain(now):
        return change._replace(cause=now.origin)
    return change


class Differ:
    def __init__(self) -> None:
        self._solver = Solver()
        self._compared: dict[tuple[Policy, Policy], list[Change]] = {}

    def _policies(self, old: Policy, new: Policy) -> list[Change]:
        if (old, new) not in self._compared:
            self._compared[old, new] = [*compare_rules(old, new, self._solver), *compare_bounds(old, new)]
        return self._compared[old, new]

    def compare(self, old: Version, new: Version) -> list[Change]:
        changes = self._policies(old.policy, new.policy) if old.policy and new.policy else []
        settings = compare_chains(old.chain, new.chain) if old.chain and new.chain and old.chain != new.chain else []
        for what, was, now in (("policy", old.policy, new.policy), ("agent", old.chain, new.chain)):
            if (was is None) != (now is None):
                states = ("absent", "present") if was is None else ("present", "absent")
                settings.append(Change(looser_if(was is None), *states, setting=what))
                break
        return changes + [
            each._replace(old_origin=old.origin_of(each.setting), new_origin=new.origin_of(each.setting))
            for each in settings
        ]

    def compare_builds(self, name: str, old: Mapping[Reading, Build], new: Mapping[Reading, Build]) -> list[Change]:
        """Under both readings. What only the runtime's shows is marked."""
        default, runtime = (
            self.compare(version_in(old[reading], name), version_in(new[reading], name)) for reading in READINGS
        )
        known = set(map(_identity, default))
        only_at_run_time = [each._replace(runtime_only=True) for each in runtime if _identity(each) not in known]
        return [_with_cause(each, old["default"], new["default"]) for each in default + only_at_run_time]


def grouped(changes_by_name: Mapping[str, Iterable[Change]]) -> list[tuple[Change, list[str]]]:
    """Each distinct change once, with the policies that share it, most alarming first."""
    groups: dict[object, tuple[Change, list[str]]] = {}
    for name, changes in changes_by_name.items():
        for change in changes:
            line = change.cause or change.new_origin
            # A declaration's own lines differ from agent to agent, though the change is the same.
            is_shared = line and line.source.path.endswith(".toml") and change.setting != "policy"
            key = _identity(change), change.runtime_only, line if is_shared else None
            names = groups.setdefault(key, (change, []))[1]
            names += [name] if name not in names[-1:] else []
    order = ("wider", "unknown", "narrower", "same")
    return sorted(groups.values(), key=lambda group: order.index(group[0].direction))
