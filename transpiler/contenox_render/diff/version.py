"""One side of a comparison: the policy, chain, sandbox and declarations that a workspace has under one name."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from contenox_render.diff.chains import Document
from contenox_render.diff.files import content_digest
from contenox_render.emit.build import Build
from contenox_render.model.declaration import Declaration
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.envelope import Envelope
from contenox_render.model.origin import Origin, Source, Stated
from contenox_render.model.policy import Policy
from contenox_render.model.sandbox import Sandbox
from contenox_render.model.table import stated_keys
from contenox_render.read.policy_file import read_chain
from contenox_render.resolve.agent_envelope import posture_envelope
from contenox_render.resolve.agents import Agent
from contenox_render.runtimes.contenox.tool_access import agent_accesses

FALLBACK = "default"
"""The policy that decides when the named one is not there."""
UNREADABLE = "file"
"""The only key of a chain whose file does not load. It holds a digest, so any change to that file is `unknown`."""


class Version(NamedTuple):
    policy: Policy | None = None
    chain: Document | None = None
    envelope: Envelope | None = None
    """The envelope behind the policy, for the `network` grants, which a policy file does not hold."""
    declarations: Mapping[str, Declaration] = {}
    origin_of: Callable[[str], Origin | None] = lambda setting: None
    """Where the policy as a whole, or a setting of the chain, is written."""
    is_agents_own: bool = False
    """The policy is made from the agent's declaration."""
    sandbox: Sandbox | None = None


def chain_in_file(source: Source, read: Callable[[str, int], bytes]) -> Document:
    """Read a hand-written chain. One that we refuse is kept as a digest, since contenox may still load it."""
    try:
        return read_chain(source, read)
    except Invalid:
        return {UNREADABLE: content_digest(read, source.path)}


def _generated_chain(build: Build, name: str) -> Document:
    """Return an agent's chain with the `tools_policies` of this reading, which can be fewer than we render."""
    chain, agent = build.chain(name), build.agents[name]
    kept = {toolset: keys for access in agent_accesses(build, agent) for toolset, keys in access.settings.items()}
    if all(len(keys) == len(agent.settings.tools_policies[toolset]) for toolset, keys in kept.items()):
        return chain

    def as_read(task: Document) -> Document:
        config: dict[str, Any] = task["execute_config"]
        written = config.get("tools_policies", {})
        policies = {toolset: {key: written[toolset][key] for key in kept[toolset]} for toolset in written}
        return {**task, "execute_config": config | {"tools_policies": policies}}

    return chain | {"tasks": list(map(as_read, chain["tasks"]))}


def _origin_in_agent(agent: Agent, setting: str) -> Origin:
    root = agent.declared.root.declaration
    stated: dict[str, Stated[object] | None] = {"toolsets": root.tools, "hide_tools": root.disallowed_tools}
    stated |= {f"chain.{key}": value for key, value in stated_keys(agent.settings.chain).items()}
    for toolset, keys in agent.settings.tools_policies.items():
        stated |= {f"tools_policies.{toolset}.{key}": value for key, value in keys.items()}
    found = stated.get(setting)
    return found.origin if found else root.origin


def version_in(build: Build, name: str) -> Version:
    """Return what is in force under a name. A hand-written file wins; a broken policy file raises `Invalid`."""
    inputs, agent, resolved = build.inputs, build.agents.get(name), build.envelopes.get(name)
    policy_file, chain_file = inputs.hand_written.get(name), inputs.hand_written_chains.get(name)

    def origin_of(setting: str) -> Origin | None:
        if file := policy_file if setting == "policy" else chain_file:
            return Origin(file)
        if name in build.envelopes and (setting == "policy" or agent is None):
            return build.config.envelopes[name].origin
        return _origin_in_agent(agent, setting) if agent else None

    chain = chain_in_file(chain_file, inputs.places.fs.read) if chain_file else None
    if agent and chain is None:
        chain = _generated_chain(build, name)
    if agent and resolved is None:
        resolved = posture_envelope(agent, build.envelopes)
    policy = build.enforced_policy(name) if name in build.enforced_names else None
    declarations = agent.declared.declarations() if agent else {}
    is_agents_own = bool(agent and not policy_file and name not in build.envelopes)
    envelope = resolved.envelope if resolved else None
    return Version(policy, chain, envelope, declarations, origin_of, is_agents_own, build.sandbox(name))


def falls_back(old: Version, new: Version) -> bool:
    """Return whether a run that names this removed policy now gets `default`. An agent's own goes with the agent."""
    return old.policy is not None and new.policy is None and not (old.is_agents_own and new.chain is None)
