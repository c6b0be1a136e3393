"""One policy as the hook holds it: plain data that a cache can keep, and the matching of a call against its rules."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from contenox_render.engine.conditions import Arguments, first_match
from contenox_render.model.call import WILDCARDS, Action, Condition, Tool
from contenox_render.model.text import clip, visible
from contenox_render.runtimes.hooks.requests import Ruling, strictest

# What a command can do, by the catalogue. Each level takes in those below it.
NO_EFFECT, NO_FILES, READS_FILES, ANY_EFFECT = range(4)

_VERBS = {"allow": "is allowed", "approve": "asks", "deny": "is denied"}
_MAX_SHOWN_CHARACTERS = 80


class Setting(NamedTuple):
    """A value, with the key and the "file:line" that state it."""

    value: Any
    key: str
    place: str

    def ruling(self, action: Action, subject: str, rule: int | None = None) -> Ruling:
        """Return a ruling such as "`rm` asks (ask_always, .contenox/agents.toml:12)"."""
        return Ruling(action, f"{subject} {_VERBS[action]} ({self.key}, {self.place})", self.place, rule)


class HookRule(NamedTuple):
    """A rule of the policy, with where it was written."""

    tools: str
    tool: str
    action: Action
    when: tuple[Condition, ...]
    key: str
    place: str
    entry_places: Mapping[str, str]
    """For a list of programs, the line of each."""

    @property
    def is_on_path(self) -> bool:
        return any(condition.key == "path" for condition in self.when)


class HookPolicy(NamedTuple):
    """All that the judge needs of a policy and its workspace. `hook_policy` builds it."""

    name: str
    rules: Sequence[HookRule]
    default: Setting
    never_asks: bool
    has_trusted_binaries: bool
    has_sandbox: bool
    allowed_commands: Setting | None
    """The user's own `_allowed_commands`, as a list. The shipped one describes contenox's tool, and is left out."""
    denied_commands: Setting | None
    network_read: Setting | None
    deny_hosts: Sequence[Setting]
    toolboxes: Setting | None
    """Under an agent's policy, the toolsets and the hidden tools of each of its declarations."""
    effects: Mapping[tuple[str, ...], int]
    """The level of effect of commands, by their first words. Those that are not here have `ANY_EFFECT`."""
    workspace: str
    home: str
    permission_paths: Sequence[str]
    own_folders: Sequence[str]
    """Where we keep the cache and the log."""
    subagent: "HookPolicy | None" = None

    def rules_for(self, tool: Tool) -> list[tuple[int, HookRule]]:
        """Return the rules that cover a tool, each with its index."""
        toolsets, tools = (tool[0], *WILDCARDS), (tool[1], *WILDCARDS)
        return [(index, rule) for index, rule in enumerate(self.rules) if rule.tools in toolsets and rule.tool in tools]

    def ruling(self, index: int | None, subject: str, entry: str = "") -> Ruling:
        """Return what a rule, or else the default action, says about `subject`."""
        if index is None:
            return self.default.ruling(self.default.value, subject)
        rule = self.rules[index]
        return Setting(None, rule.key, rule.entry_places.get(entry, rule.place)).ruling(rule.action, subject, index)

    def decide(self, rules: Iterable[tuple[int, HookRule]], arguments: Arguments, subject: str) -> Ruling:
        """Return the ruling of the first of these rules that matches. An uncertain match is at best put to a person."""
        index, certain = first_match(rules, arguments)
        ruling = self.ruling(index, subject)
        return ruling if certain else strictest(ruling, Ruling("approve", f"{subject} cannot be read reliably"))

    def effect_of(self, words: Sequence[str]) -> int:
        prefixes = (tuple(words[:length]) for length in range(min(len(words), 4), 0, -1))
        return next((self.effects[prefix] for prefix in prefixes if prefix in self.effects), ANY_EFFECT)

    def packed(self) -> tuple[Any, ...]:
        """Return it as plain tuples, which is what `marshal` can hold."""
        settings = {name: tuple(value) for name, value in self._asdict().items() if isinstance(value, Setting)}
        rules = [(*rule[:3], tuple(map(tuple, rule.when)), *rule[4:]) for rule in self.rules]
        parts = {"rules": rules, "deny_hosts": list(map(tuple, self.deny_hosts))}
        others = {name: value for name, value in self._asdict().items() if name not in settings}
        return others | parts | {"subagent": self.subagent and self.subagent.packed()}, settings


def unpacked(packed: tuple[Any, ...]) -> HookPolicy:
    """Undo `HookPolicy.packed`."""
    fields, settings = packed
    fields = fields | {name: Setting(*value) for name, value in settings.items()}
    fields["rules"] = [HookRule._make((*r[:3], tuple(map(Condition._make, r[3])), *r[4:])) for r in fields["rules"]]
    fields["deny_hosts"] = list(map(Setting._make, fields["deny_hosts"]))
    return HookPolicy(**fields | {"subagent": fields["subagent"] and unpacked(fields["subagent"])})


def code(text: str) -> str:
    """Return an agent's text as it may stand in a reason: short, on one line, and with no credential."""
    return f"`{visible(clip(text[: 20 * _MAX_SHOWN_CHARACTERS], _MAX_SHOWN_CHARACTERS))}`"
