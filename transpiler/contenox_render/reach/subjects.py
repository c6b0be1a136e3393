"""Whose reach is asked about: a policy under each reading, with the tools and settings that go with it."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from attrs import evolve

from contenox_render.emit.build import Build
from contenox_render.emit.sandbox import Profile
from contenox_render.model.axes import MISSION_START
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.policy import Policy
from contenox_render.project import Project, is_path
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of, root_access
from contenox_render.runtimes.sandbox_profile import profile_of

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

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for subjects that get the same answers."""
        return self.policy, self.runtime, self.sandbox, *(access.identity for access in self.accesses)


def _distinct(accesses: list[ToolAccess]) -> tuple[ToolAccess, ...]:
    return tuple({access.identity: access for access in reversed(accesses)}.values())[::-1]


def _builds(project: Project) -> dict[Reading, Build]:
    """Of two declarations with one id we take the first, and the runtime the one whose path sorts last."""
    paths: dict[str, list[str]] = {}
    for declared, _ in project.inputs.discovery.agents:
        paths.setdefault(declared.stem, []).append(declared.origin.source.path)
    outranked = [path for rivals in paths.values() if rivals[0] != max(rivals) for path in sorted(rivals)[:-1]]
    builds = dict(project.builds())
    if outranked:
        builds["runtime"] = project.with_files(dict.fromkeys(outranked)).build("runtime")
    return builds


class Subjects:
    def __init__(self, project: Project, session: bool, runtimes: Sequence[str] = ()) -> None:
        self.project, self.session, self._chosen = project, session, runtimes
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

    def runtimes_of(self, name: str) -> list[str]:
        """Return the runtimes that an answer about this policy covers."""
        return [CONTENOX]

    def of(self, name: str) -> list[Subject]:
        """`name` is a policy's own, or the path of a file."""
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
