"""Find the names that a workspace defines, and what kind of name belongs at a place. The files need not load."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from attrs import evolve

from contenox_render.editor.file_roles import Role, Slot, slot_at
from contenox_render.editor.loose_text import Scan, Word, frontmatter_words, toml_words
from contenox_render.files.text_file import BOM, read_text
from contenox_render.model.config import AgentSettings, Config, PolicySettings
from contenox_render.model.declaration import DeclaredAgent
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.envelope import Envelope, ShellGrant, StandingRule
from contenox_render.model.file_names import policy_file_name
from contenox_render.model.origin import KeyPath, Source, Span
from contenox_render.model.policy_tests import Effects, Invariant, PolicyTest, PolicyTests
from contenox_render.model.table import Table
from contenox_render.project import Project
from contenox_render.read.config import SHIPPED_LABEL, source_in
from contenox_render.read.discovery import discover
from contenox_render.read.hand_written import find_hand_written
from contenox_render.read.places import CONFIG_NAME, STATE_FOLDER, shipped_file
from contenox_render.syntax.toml_file import MAX_TOML_BYTES

Topic = Literal[
    "envelope", "sandboxed", "policy", "section", "posture", "mode", "model", "declared-tool",
    "tools-pattern", "tool", "toolset", "tool-of-toolset", "argument", "setting", "command", "program",
]  # fmt: skip

# By the class and key that lead to the table, and by how deep in it the name stands.
_OF_NAMES: dict[tuple[type[Table] | None, str, int], Topic] = {
    (Config, "envelopes", 1): "envelope",
    (Config, "sandbox", 1): "sandboxed",
    (Config, "agents", 1): "section",
    (Config, "tools_policies", 1): "toolset",
    (Config, "tools_policies", 2): "setting",
    (AgentSettings, "tools_policies", 1): "toolset",
    (AgentSettings, "tools_policies", 2): "setting",
    (PolicySettings, "postures", 1): "posture",
    (Envelope, "tools", 1): "tools-pattern",
    (PolicyTest, "args", 1): "argument",
    (Effects, "commands", 1): "command",
}
_OF_VALUES: dict[tuple[type[Table] | None, str], Topic] = {
    (Config, "tools"): "tool",
    (Envelope, "extends"): "envelope",
    (ShellGrant, "prefix_allowlist"): "command",
    (ShellGrant, "blacklist"): "program",
    (ShellGrant, "ask_always"): "program",
    (StandingRule, "tools"): "toolset",
    (StandingRule, "tool"): "tool-of-toolset",
    (StandingRule, "when_key"): "argument",
    (PolicyTest, "policy"): "policy",
    (PolicyTest, "call"): "tool",
    (Invariant, "policy"): "policy",
    (Invariant, "within"): "envelope",
    (Invariant, "call"): "tools-pattern",
    (Invariant, "run"): "command",
}
_OF_FIELDS: dict[str | int, Topic] = {
    "posture": "posture",
    "permissionMode": "mode",
    "model": "model",
    "tools": "declared-tool",
    "disallowedTools": "declared-tool",
}


class TypedFile(NamedTuple):
    """A file as the editor holds it, which may not parse."""

    role: Role
    text: str
    """With no byte order mark, and LF line ends."""

    @property
    def is_declaration(self) -> bool:
        return self.role.kind == "declaration"

    @property
    def scan(self) -> Scan:
        return frontmatter_words if self.is_declaration else toml_words

    def slot(self, path: KeyPath) -> Slot | None:
        """Return what may stand at a key path of a TOML file."""
        return slot_at(Config if self.role.kind == "config" else PolicyTests, path)

    def topic(self, word: Word) -> Topic | None:
        """Return the kind of name that this word is, if it is one."""
        if self.is_declaration:
            return _OF_FIELDS.get(word.path[0]) if word.is_value else None
        if (slot := self.slot(word.path)) is None:
            return None
        if word.is_value:
            return _OF_VALUES.get((slot.owner, slot.key))
        return _OF_NAMES.get((slot.owner, slot.key, slot.depth))


class Place(NamedTuple):
    source: Source
    span: Span = (0, 0)


def _declared_at(agent: DeclaredAgent) -> Place:
    return Place(agent.origin.source, agent.origin.child("name").span() or (0, 0))


class Names:
    """The envelopes, agents and other names of a workspace, with where each is written."""

    def __init__(self, project: Project) -> None:
        self.project = project

    def _layers(self) -> Iterator[Source]:
        places = self.project.places
        yield from (source_in(places, root, os.path.join(root, STATE_FOLDER, CONFIG_NAME)) for root in places.roots)
        yield Source(self.project.defaults or shipped_file(CONFIG_NAME), SHIPPED_LABEL, "shipped")

    @cached_property
    def _words(self) -> list[tuple[Source, Word]]:
        """Of each `agents.toml`, the strongest first."""
        found: list[tuple[Source, Word]] = []
        for layer in self._layers():
            with suppress(Invalid):  # Missing, or a diagnostic says why not.
                text = read_text(layer, self.project.fs.read, MAX_TOML_BYTES)
                source = evolve(layer, text=text.removeprefix(BOM).replace("\r\n", "\n"))
                found += ((source, word) for word in toml_words(source.text))
        return found

    @cached_property
    def _values(self) -> dict[KeyPath, str]:
        return {word.path: word.text for _, word in reversed(self._words) if word.is_value}

    def value(self, *path: str) -> str:
        return self._values.get(path, "")

    def under(self, *table: str) -> dict[str, list[Place]]:
        """Return each key of a table, with its first mention in each file."""
        found: dict[str, dict[Source, Place]] = {}
        for source, word in self._words:
            if not word.is_value and word.path[:-1] == table:
                found.setdefault(word.text, {}).setdefault(source, Place(source, word.span))
        return {name: list(places.values()) for name, places in found.items()}

    @cached_property
    def agents(self) -> list[DeclaredAgent]:
        scoped = self.value("naming", "scope_with_dialect") == "true"
        return [agent for agent, _ in discover(self.project.places, scoped).agents]

    @cached_property
    def hand_written(self) -> dict[str, Source]:
        return find_hand_written(self.project.places)

    def agent_of(self, section: str) -> DeclaredAgent | None:
        return next((agent for agent in self.agents if agent.section == section), None)

    def of_section(self, section: str) -> list[Place]:
        agent = self.agent_of(section)
        return [_declared_at(agent)] if agent else []

    def of_posture(self, posture: str) -> list[Place]:
        return self.under("envelopes").get(posture) or self.under("policy", "postures").get(posture, [])

    def of_policy(self, wanted: str) -> list[Place]:
        """Return where the policy of this name is defined: a hand-written file, else an envelope, else an agent."""

        def is_meant(name: str) -> bool:
            return wanted in (name, policy_file_name(name))

        found = [[Place(source)] for name, source in self.hand_written.items() if is_meant(name)]
        found += (places for name, places in self.under("envelopes").items() if is_meant(name))
        if found:
            return found[0]
        return [_declared_at(agent) for agent in self.agents if wanted == agent.id or is_meant(agent.stem)][:1]
