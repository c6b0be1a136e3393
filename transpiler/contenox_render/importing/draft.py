"""The draft envelope that an importer builds, and the types that every importer takes and returns."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from attrs import define, field

from contenox_render.edit.grants import standing_rule
from contenox_render.emit.build import Build
from contenox_render.model.codes import Code
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import Action, Axis, Condition, Policy
from contenox_render.read.duration import wait_in_words
from contenox_render.syntax.nodes import Node
from contenox_render.syntax.toml_text import Commented, document

AXES: tuple[Axis, ...] = ("files.read", "files.write", "shell", "missions.fire")
PATTERN_HALF = re.compile(r"\*|[A-Za-z0-9_][A-Za-z0-9_-]*")

_REFINEMENTS = ("deny_paths", "approve_paths", "blacklist", "substitution", "prefix_allowlist", "ask_always")


class Wait(NamedTuple):
    """How long an ask waits, and whether it is then denied."""

    seconds: int = 0
    then_deny: bool = False


class Standing(NamedTuple):
    """One rule of `always_deny` or `always_allow`."""

    tools: str
    tool: str
    when: Condition | None = None

    def data(self) -> dict[str, str]:
        return standing_rule((self.tools, self.tool), self.when)


@define
class DraftGrant:
    """A grant that is still being put together."""

    action: Action
    wait: Wait = field(factory=Wait)
    lists: dict[str, list[str]] = field(factory=dict)
    """By their keys, such as `deny_paths`."""
    substitution: Action | None = None

    def extend(self, key: str, entries: Sequence[str]) -> None:
        if entries:
            self.lists[key] = list(dict.fromkeys((*self.lists.get(key, ()), *entries)))

    @property
    def asks(self) -> bool:
        return "approve" in (self.action, self.substitution) or bool({"approve_paths", "ask_always"} & set(self.lists))

    def data(self) -> str | dict[str, Any]:
        refinements = {**self.lists, "substitution": self.substitution}
        table: dict[str, Any] = {key: refinements[key] for key in _REFINEMENTS if refinements.get(key)}
        if self.asks and self.wait.seconds:
            table["timeout"] = wait_in_words(self.wait.seconds)
        if self.asks and self.wait.then_deny:
            table["on_timeout"] = "deny"
        return {"grant": self.action, **table} if table else self.action


@define
class DraftEnvelope:
    """An envelope that is still being put together."""

    extends: str | None = None
    description: str | None = None
    default_action: Action | None = None
    axes: dict[Axis, DraftGrant] = field(factory=dict)
    tools: dict[str, DraftGrant] = field(factory=dict)
    always_deny: list[Standing] = field(factory=list)
    always_allow: list[Standing] = field(factory=list)
    blocks: dict[str, dict[str, Any]] = field(factory=dict)
    """`compute`, `attention` and `trusted_binaries`."""
    comments: dict[str, str] = field(factory=dict)
    """Comments by the key that they go above, such as `always_allow` or `shell.blacklist`."""
    meant: dict[str, Code] = field(factory=dict)
    """By key, a lint finding to silence because the key is there to do exactly that."""

    def parts(self) -> dict[str, Any]:
        """Return everything that the envelope states, by dotted key."""
        stated: dict[str, Any] = {
            "extends": self.extends,
            "description": self.description,
            "default_action": self.default_action,
            **{axis: self.axes[axis].data() for axis in AXES if axis in self.axes},
            **self.blocks,
            "always_deny": [rule.data() for rule in dict.fromkeys(self.always_deny)],
            "always_allow": [rule.data() for rule in dict.fromkeys(self.always_allow)],
            "tools": {pattern: grant.data() for pattern, grant in self.tools.items()},
        }
        return {key: value for key, value in stated.items() if value}

    def data(self, with_comments: bool = False) -> dict[str, Any]:
        """Return the envelope's table, as plain data or for `toml_text` to lay out."""
        table: dict[str, Any] = {}
        for key, value in self.parts().items():
            group, _, name = key.rpartition(".")
            (table.setdefault(group, {}) if group else table)[name] = (
                self._commented(key, value) if with_comments else value
            )
        return table

    def _commented(self, place: str, value: Any) -> Commented:
        if isinstance(value, dict) and place in AXES:
            value = {key: self._commented(f"{place}.{key}", each) for key, each in value.items()}
        silencer = f"lint: allow {self.meant[place]}" if place in self.meant else ""
        return Commented(value, self.comments.get(place, ""), silencer)

    def toml(self, name: str, remarks: Sequence[str] = ()) -> str:
        """Return the envelope as TOML, with `remarks` as comments above it."""
        return document({"envelopes": {name: Commented(self.data(with_comments=True), "\n".join(remarks))}})


ImportResult = Literal["lost", "stricter", "dropped", "dead", "carried"]

HOME_FOLDER = r"(?:(?:/mnt)?/[A-Za-z])?/(?:home|Users)/[^/\s)]+|/root\b"
"""A pattern for anyone's home folder, as a file may come from another machine."""


class ImportedRule(NamedTuple):
    """What became of one rule of the imported file."""

    rule: str
    """As written, with any credential hidden."""
    list: str
    fate: ImportResult
    why: str
    origin: Origin


class Request(NamedTuple):
    """What an importer is given."""

    source: Source
    read: Callable[[str, int], bytes]
    build: Build
    """The workspace as it stands, under the runtime's reading."""
    home: str


class Translation(NamedTuple):
    """What an importer returns."""

    draft: DraftEnvelope
    original: Policy | None = None
    """What the envelope must be proved no wider than. With none, `rules` accounts for the file."""
    rules: Sequence[ImportedRule] = ()
    notes: Sequence[str] = ()
    unsearchable: Sequence[str] = ()
    """Globs of the files that a search must skip as well."""


class Importer(NamedTuple):
    """How to recognise and translate one kind of file."""

    reads: str
    """The kind of file, in words."""
    knows_content: Callable[[Node], bool]
    knows_file_name: Callable[[str], bool]
    envelope_name: Callable[[str], str]
    """Gives the default name of the envelope from the file's name."""
    translate: Callable[[Request], Translation]


def without_home(text: str, home: str) -> str:
    """Replace home folders with `~`, in text that may end up in a shared file."""
    folders = [re.escape(home) + r"\b"] if home.strip("/") else []
    return re.sub(rf"(?<![\w.*/-])/?(?:{'|'.join((*folders, HOME_FOLDER))})", "~", text)
