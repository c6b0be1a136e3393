"""A file as an editor holds it, and what each of its words names."""

from typing import Literal, NamedTuple

from contenox_render.model.config import AgentSettings, Config, PolicySettings
from contenox_render.model.envelope import Envelope, ShellGrant, StandingRule
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy_tests import Effects, Invariant, PolicyTest, PolicyTests
from contenox_render.model.table import Table
from contenox_render.read.file_roles import Role
from contenox_render.read.slots import Slot, slot_at
from contenox_render.syntax.loose_frontmatter import frontmatter_words
from contenox_render.syntax.loose_toml import toml_words
from contenox_render.syntax.loose_words import Scan, Word

Topic = Literal[
    "envelope", "policy", "section", "posture", "mode", "model", "declared-tool",
    "tools-pattern", "tool", "toolset", "tool-of-toolset", "argument", "setting", "command", "program",
]  # fmt: skip

# By the class and key that lead to the table, and by how deep in it the name stands.
_OF_NAMES: dict[tuple[type[Table] | None, str, int], Topic] = {
    (Config, "envelopes", 1): "envelope",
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


class Draft(NamedTuple):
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
        """In a TOML file."""
        return slot_at(Config if self.role.kind == "config" else PolicyTests, path)

    def topic(self, word: Word) -> Topic | None:
        if self.is_declaration:
            return _OF_FIELDS.get(word.path[0]) if word.is_value else None
        if (slot := self.slot(word.path)) is None:
            return None
        if word.is_value:
            return _OF_VALUES.get((slot.owner, slot.key))
        return _OF_NAMES.get((slot.owner, slot.key, slot.depth))
