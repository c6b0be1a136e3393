"""Compile a workspace: its policies, chains and files, and the warnings about them."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

from contenox_render.emit.chain import ChainParts, chain_document
from contenox_render.emit.inputs import Inputs
from contenox_render.emit.json_bytes import json_bytes, policy_document
from contenox_render.emit.rules import Emitter
from contenox_render.model.config import Config, Reading
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, in_reading_order, unsilenced, warning
from contenox_render.model.file_names import chain_file_name, policy_file_name
from contenox_render.model.origin import Layer, Origin
from contenox_render.model.policy import Policy
from contenox_render.model.sandbox import Sandbox
from contenox_render.model.table import Table
from contenox_render.model.text import did_you_mean, listing, quote
from contenox_render.read.config import read_config
from contenox_render.read.hand_written import with_comments
from contenox_render.resolve.agent_envelope import agent_envelope
from contenox_render.resolve.agents import resolve_agents, sections_for_no_agent
from contenox_render.resolve.differences import Differences
from contenox_render.resolve.envelopes import resolve_envelopes, with_root_denies


def _is_the_workspaces(table: Table | None) -> bool:
    return table is not None and table.origin.by_user and table.origin.source.layer == "workspace"


class Build:
    """The inputs under one reading. Policies and chains are made when asked for."""

    def __init__(self, inputs: Inputs, reading: Reading) -> None:
        self.inputs, self.config, self.reading = inputs, inputs.config, reading
        self.envelopes = resolve_envelopes(self.config, reading)
        self.agents, self.passed_over = resolve_agents(inputs.discovery, self.config, reading)
        self.names = sorted({*self.envelopes, *self.agents})
        self.emitter = Emitter()
        self._chain_parts = ChainParts(self.config.models, inputs.skills)
        self._policies: dict[object, Policy] = {}
        self._policy_bytes: dict[Policy, bytes] = {}
        self._hand_written_bytes: dict[str, bytes] = {}

    def policy(self, name: str) -> Policy:
        """Return a name's generated policy. Agents with the same settings share one."""
        agent = None if name in self.envelopes else self.agents[name]
        key = (agent.settings.policy, agent.posture.value, agent.is_mission, agent.max_turns) if agent else name
        if key not in self._policies:
            if agent:
                resolved = agent_envelope(agent, self.envelopes, self.reading)
                self._policies[key] = self.emitter.policy(resolved, is_mission=agent.is_mission)
            else:
                resolved = with_root_denies(self.envelopes[name], self.config, self.reading)
                self._policies[key] = self.emitter.policy(resolved, notes=True)
        return self._policies[key]

    def enforced_policy(self, name: str) -> Policy:
        """Return what contenox loads under this name: a hand-written file wins. Raises `Invalid` if it is broken."""
        source = self.inputs.hand_written.get(name)
        if source is None:
            return self.policy(name)
        if source not in self._policies:
            from contenox_render.read.policy_file import read_policy

            self._policies[source] = read_policy(source, self._read_once)
        return self._policies[source]

    def _read_once(self, path: str, limit: int) -> bytes:
        """Read a hand-written file once, so that the bytes which are installed are those that were tested."""
        return self._hand_written_bytes.setdefault(path, self.inputs.places.fs.read(path, limit))

    def enforced_content(self, name: str) -> bytes:
        """Return the bytes of `enforced_policy`."""
        if source := self.inputs.hand_written.get(name):
            self.enforced_policy(name)
            return self._hand_written_bytes[source.path]
        return self.content(policy_file_name(name))

    @cached_property
    def enforced_names(self) -> Collection[str]:
        return dict.fromkeys(sorted({*self.names, *self.inputs.hand_written}))

    def lineage(self, name: str) -> tuple[str, ...]:
        """Return the envelopes that a policy is made from, nearest first. An agent's start at its posture."""
        agent = None if name in self.envelopes else self.agents.get(name)
        base = self.envelopes.get(agent.posture.value if agent else name)
        return base.lineage if base else ()

    def sandbox(self, name: str) -> Sandbox | None:
        """Return the sandbox that confines a policy's commands: that of the nearest envelope that has one."""
        return next((self.config.sandbox[each] for each in self.lineage(name) if each in self.config.sandbox), None)

    def chain(self, name: str) -> dict[str, Any]:
        return chain_document(self.agents[name], self._chain_parts)

    @cached_property
    def file_names(self) -> dict[str, str]:
        """Each file that a full render writes, sorted, with its policy's or agent's name."""
        chains = {chain_file_name(name): name for name in self.agents}
        return dict(sorted((chains | {policy_file_name(name): name for name in self.names}).items()))

    def content(self, file_name: str) -> bytes:
        """Return the bytes of one of `file_names`."""
        name = self.file_names[file_name]
        if file_name == chain_file_name(name):
            return json_bytes(self.chain(name))
        policy = self.policy(name)
        if name in self.envelopes:
            return json_bytes(policy_document(policy))
        if policy not in self._policy_bytes:  # Many agents share one policy.
            self._policy_bytes[policy] = json_bytes(policy_document(policy))
        return self._policy_bytes[policy]

    @property
    def refusals(self) -> list[Diagnostic]:
        """The errors of declarations that yield no agent here, though contenox may accept them."""
        return [each for each in self.passed_over if each.code != "duplicate-id"]

    @cached_property
    def defaults(self) -> Config:
        """The shipped defaults, or the `--defaults` file, without the user's files."""
        return read_config(self.inputs.files[:1])[0]

    def layer_of(self, name: str) -> Layer:
        """Return the strongest layer in which a user wrote something under this name."""
        envelope = self.config.envelopes.get(name)
        origin = envelope.origin if envelope else self.agents[name].declared.origin
        return origin.source.layer if origin.by_user else "shipped"

    @cached_property
    def own_names(self) -> list[str]:
        """The policies that the workspace's own files define or change by name."""
        envelopes = [name for name, each in self.config.envelopes.items() if _is_the_workspaces(each)]
        envelopes += [name for name, each in self.config.sandbox.items() if _is_the_workspaces(each)]
        agents = [name for name, agent in self.agents.items() if agent.declared.origin.source.layer == "workspace"]
        files = [name for name, source in self.inputs.hand_written.items() if source.layer == "workspace"]
        return list(dict.fromkeys((*envelopes, *agents, *files)))

    def _is_affected(self, name: str) -> bool:
        agent = None if name in self.envelopes else self.agents[name]
        parts: list[Table | None] = [self.sandbox(name), *(self.config.envelopes[each] for each in self.lineage(name))]
        if agent:
            section = self.config.agents.get(agent.declared.section)
            parts += [self.config.policy, section.policy if section else None]
        else:
            parts += with_root_denies(self.envelopes[name], self.config, self.reading).always_deny
        return any(map(_is_the_workspaces, parts))

    @cached_property
    def affected_names(self) -> list[str]:
        """`own_names`, then the policies that the workspace changes through a parent, a posture or `[policy]`."""
        return list(dict.fromkeys((*self.own_names, *filter(self._is_affected, self.names))))

    def _aliases(self, names: Iterable[str]) -> dict[str, str]:
        own = {name: name for name in names}
        ids = {agent.declared.id: name for name, agent in self.agents.items()}
        return {policy_file_name(name): name for name in own} | self.file_names | ids | own

    @cached_property
    def _generated_aliases(self) -> dict[str, str]:
        return self._aliases(self.names)

    @cached_property
    def _enforced_aliases(self) -> dict[str, str]:
        return self._aliases(self.enforced_names)

    def find(self, wanted: str, *, hand_written: bool = False) -> str:
        """Return the policy name that a user means by a name, an agent's id or a file's name. Raises `Invalid`."""
        names = self.enforced_names if hand_written else self.names
        aliases = self._enforced_aliases if hand_written else self._generated_aliases
        if wanted not in aliases:
            if self.inputs.errors:  # It may be one of those that they keep from loading.
                raise Invalid(*self.inputs.errors)
            help = f"{did_you_mean(wanted, names)}there are {listing(sorted(names), most=15)}"
            if wanted.endswith(".json"):
                help = f"a path needs a /, as in {quote('./' + wanted)}; {help}"
            if self.refusals:
                help += "; an agent whose file has an error is left out, and `contenox-render list` shows why"
            raise Invalid(error("unknown-name", None, f"there is no envelope or agent {quote(wanted)}", help))
        return aliases[wanted]

    def _shadowed_files(self) -> Iterator[Diagnostic]:
        for what, files in (("policy", self.inputs.hand_written), ("chain", self.inputs.hand_written_chains)):
            for name, source in files.items():
                if what == "policy" and name in self.envelopes:
                    hidden = f"the envelope {quote(name)}"
                elif name in self.agents:
                    hidden = f"the {what} of the agent {quote(name)}"
                else:
                    continue
                message = f"this hand-written file shadows {hidden}: contenox finds it first, and uses it instead"
                origin = Origin(with_comments(source, self.inputs.places.fs))
                yield warning("shadowed-file", origin, message, f"remove or rename it to use the generated {what}")

    @cached_property
    def remarks(self) -> list[Diagnostic]:
        """Refusals, warnings and notes, before any is silenced."""
        return [
            *self.inputs.warnings,
            *self.passed_over,
            *(remark for agent in self.agents.values() for remark in agent.remarks),
            *sections_for_no_agent(self.config, self.inputs.discovery),
            *Differences(self.inputs.files, self.config, self.agents).all(),
            *self._shadowed_files(),
        ]

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        return in_reading_order(unsilenced(self.remarks))
