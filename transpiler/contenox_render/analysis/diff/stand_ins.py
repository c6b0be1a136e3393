"""Agents that the workspace does not hold, but whose settings it gives: those in anyone's home folder."""

from collections.abc import Collection

from contenox_render.model.config import POSTURES
from contenox_render.model.declaration import Declaration, DeclaredAgent, TreeNode
from contenox_render.model.origin import Stated
from contenox_render.read.discovery import FoundAgents
from contenox_render.resolve.agents import missing_defaults
from contenox_render.targets.contenox.build import Build


def _stand_in(build: Build, section: str, posture: str) -> DeclaredAgent:
    """With every tool, and a name that no file can have."""
    origin, name = build.config.origin, f"{posture}/{section}"
    declaration = Declaration(
        origin=origin, name=name, description="", body="", posture=Stated(posture, origin), frontmatter={}, carried=()
    )
    return DeclaredAgent(name, section, TreeNode(declaration, recovery=declaration), imported=False)


def with_stand_ins(build: Build, sections: Collection[str]) -> Build:
    """The same settings, with one agent of each posture for the root, and for each of these sections."""
    can_have_agents = not any(missing_defaults(build.config))
    wanted = [(section, posture) for section in ("/", *sections) for posture in POSTURES if can_have_agents]
    agents = FoundAgents([(_stand_in(build, *each), []) for each in wanted], [])
    return Build(build.inputs._replace(discovery=agents), build.reading)


def sections_without_agent(*builds: Build) -> list[str]:
    taken = {agent.declared.section for build in builds for agent in build.agents.values()}
    return sorted({name for build in builds for name in build.config.agents} - taken)
