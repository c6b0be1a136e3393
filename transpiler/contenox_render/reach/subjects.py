"""Find what a policy's name stands for in a proof: its rules, tools and sandbox, in each runtime and reading."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from contenox_render.emit.build import Build
from contenox_render.emit.sandbox import Profile
from contenox_render.model.axes import MISSION_START
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic, usage_error
from contenox_render.model.policy import Policy
from contenox_render.model.text import quote
from contenox_render.project import Project, is_path
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of, root_access
from contenox_render.runtimes.exports import HookCommand, exports_of
from contenox_render.runtimes.sandbox.profile import profile_of

if TYPE_CHECKING:
    from contenox_render.reach.hooked import Hook

SESSION_AGENT = "acp"


class Subject(NamedTuple):
    """One policy as one runtime enforces it."""

    policy: Policy
    accesses: tuple[ToolAccess, ...]
    runtime_only: bool = False
    refusal: Diagnostic | None = None
    """Why we refuse a declaration. If contenox accepts it, its chain has settings that we cannot see."""
    runtime: str = CONTENOX
    sandbox: Profile | None = None
    hook: "Hook | None" = None
    """What enforces it, in a runtime other than contenox."""

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for subjects that get the same answers."""
        return self.policy, self.runtime, self.sandbox, self.hook, *(access.identity for access in self.accesses)


def _distinct(accesses: list[ToolAccess]) -> tuple[ToolAccess, ...]:
    return tuple({access.identity: access for access in reversed(accesses)}.values())[::-1]


def _builds(project: Project) -> dict[Reading, Build]:
    """Return a build for each reading. Of two declarations with one id, contenox takes the one whose path is last."""
    paths: dict[str, list[str]] = {}
    for declared, _ in project.inputs.discovery.agents:
        paths.setdefault(declared.stem, []).append(declared.origin.source.path)
    outranked = [path for rivals in paths.values() if rivals[0] != max(rivals) for path in sorted(rivals)[:-1]]
    builds = dict(project.builds())
    if outranked:
        builds["runtime"] = project.with_files(dict.fromkeys(outranked)).build("runtime")
    return builds


class Subjects:
    """Finds the subjects of a workspace's policies. With `session`, contenox takes its chains from home."""

    def __init__(self, project: Project, session: bool, runtimes: Sequence[str] = ()) -> None:
        self.project, self.session, self._chosen = project, session, runtimes
        self._hooked: dict[tuple[str, str], list[Subject]] = {}
        self._profiles: dict[object, Profile | None] = {}
        self._every_access: dict[Reading, tuple[ToolAccess, ...]] = {}

    @cached_property
    def _policies(self) -> dict[Reading, Build]:
        return _builds(self.project)

    @cached_property
    def _chains(self) -> dict[Reading, Build]:
        """Where the chains come from. A session has no workspace, and nothing lies below the null device."""
        return _builds(evolve(self.project, workspace=os.devnull)) if self.session else self._policies

    def _any_chain(self, build: Build) -> tuple[ToolAccess, ...]:
        if build.reading not in self._every_access:
            names = dict.fromkeys((*build.agents, *build.inputs.hand_written_chains))
            found = [root_access(build), *(access for name in names for access in accesses_of(build, name))]
            self._every_access[build.reading] = _distinct(found)
        return self._every_access[build.reading]

    @cached_property
    def can_start_a_mission(self) -> bool:
        if not self.session:
            return False
        hiding = {MISSION_START[1], ".".join(MISSION_START)}
        accesses = [each for build in self._chains.values() for each in accesses_of(build, SESSION_AGENT)]
        return not accesses or not all(hiding & set(access.toolbox.hidden) for access in accesses)

    def _sandbox(self, project: Project, name: str, reading: Reading) -> Profile | None:
        build = project.build(reading)
        key = build.enforced_policy(name), id(build.sandbox(name))
        if key not in self._profiles:
            self._profiles[key] = profile_of(project, name, reading)
        return self._profiles[key]

    @cached_property
    def _exports(self) -> list[HookCommand]:
        return exports_of(self.project)

    def runtimes_of(self, name: str) -> list[str]:
        """Return the runtimes that an answer about this policy covers."""
        exported = () if self._chosen else (each.runtime for each in self._exports if each.policy == name)
        return list(dict.fromkeys(self._chosen or (CONTENOX, *exported)))

    def of(self, name: str) -> list[Subject]:
        """Return a subject for each runtime and reading. `name` is a policy's own, or the path of a file."""
        found = []
        for runtime in self.runtimes_of(name):
            if runtime != CONTENOX and (name, runtime) not in self._hooked:
                self._hooked[name, runtime] = self._under_a_hook(name, runtime)
            found += self._in_contenox(name) if runtime == CONTENOX else self._hooked[name, runtime]
        return found

    def _under_a_hook(self, name: str, runtime: str) -> list[Subject]:
        """Return the policy as each exported hook loads it, with that hook's options; with no export, as we load it."""
        from contenox_render.reach.hooked import Hook

        if is_path(name):
            message = f"{quote(name)} is a policy file, and only contenox loads those"
            raise usage_error(message, "leave out --in, or name an envelope")
        exported = (each.project(self.project) for each in self._exports if each[:2] == (runtime, name))
        found = []
        for project in list(exported) or [self.project]:
            if name in project.build().enforced_names:
                hook, sandbox = Hook(project, name, runtime), self._sandbox(project, name, project.reading)
                accesses = tuple(map(ToolAccess, hook.toolboxes))
                found.append(
                    Subject(project.build().enforced_policy(name), accesses, False, None, runtime, sandbox, hook)
                )
        return found

    def _in_contenox(self, name: str) -> list[Subject]:
        if is_path(name):
            return [Subject(self.project.policy_file(name), (ToolAccess(),))]
        found = []
        for reading, build in self.project.builds().items():
            if name not in build.enforced_names:  # An agent that one reading refuses has no policy there.
                continue
            if name in self._policies[reading].enforced_names:
                build = self._policies[reading]
            policy, chains = build.enforced_policy(name), self._chains[reading]
            if name in build.agents and name not in build.envelopes and not self.session:
                accesses, refusal = _distinct(accesses_of(build, name)), None
            else:
                accesses, refusal = self._any_chain(chains), next(iter(chains.refusals), None)
            # A session's client starts the commands, so no sandbox confines them.
            sandbox = None if self.session else self._sandbox(self.project, name, reading)
            found.append(Subject(policy, accesses, reading == "runtime", refusal, sandbox=sandbox))
        return found
