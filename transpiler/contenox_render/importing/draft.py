"""The envelope that an importer puts together, its TOML, and what an importer is given and hands back."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from attrs import define, field

from contenox_render.emit.build import Build
from contenox_render.model.codes import Code
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import Action, Axis, Condition, Policy
from contenox_render.model.text import toml_key
from contenox_render.read.duration import wait_in_words
from contenox_render.syntax.nodes import Node
from contenox_render.syntax.toml_text import WIDTH, comment_lines, pair

AXES: tuple[Axis, ...] = ("files.read", "files.write", "shell", "missions.fire")
PATTERN_HALF = re.compile(r"\*|[A-Za-z0-9_][A-Za-z0-9_-]*")

_REFINEMENTS = ("deny_paths", "approve_paths", "blacklist", "substitution", "prefix_allowlist", "ask_always")


class Wait(NamedTuple):
    seconds: int = 0
    then_deny: bool = False


class Standing(NamedTuple):
    tools: str
    tool: str
    when: Condition | None = None

    def data(self) -> dict[str, str]:
        condition = zip(("when_key", "when_op", "when_value"), self.when or (), strict=False)
        return {"tools": self.tools, "tool": self.tool, **dict(condition)}


@define
class DraftGrant:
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
    """To go above a key, such as `always_allow` or `shell.blacklist`."""
    meant: dict[str, Code] = field(factory=dict)
    """For a key, the lint finding that describes just what it is there to do."""

    def parts(self) -> dict[str, Any]:
        """All that it states, by dotted key."""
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

    def data(self) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in self.parts().items():
            group, _, name = key.rpartition(".")
            (table.setdefault(group, {}) if group else table)[name] = value
        return table

    def toml(self, name: str, remarks: Sequence[str] = ()) -> str:
        """`remarks` become comments under the header."""
        header, parts = f"envelopes.{toml_key(name)}", self.parts()
        sections = [key for key, value in parts.items() if _needs_section(key, value)]
        text = f"[{header}]\n" + "".join(map(_comment, remarks))
        text += "".join(self._entry(key, key.split("."), parts[key]) for key in parts if key not in sections)
        for section in sections:
            entries = (self._entry(f"{section}.{key}", [key], value) for key, value in parts[section].items())
            text += f"\n[{header}.{section}]\n{''.join(entries)}"
        return text

    def _entry(self, place: str, keys: Sequence[str], value: object) -> str:
        text = pair(tuple(keys), value)
        if place in self.meant:
            text = re.sub(r'(?m)^.*".*$', rf"\g<0>  # lint: allow {self.meant[place]}", text)
        return _comment(self.comments.get(place, "")) + text


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in comment_lines(text))


def _needs_section(key: str, value: object) -> bool:
    if not isinstance(value, dict):
        return False
    has_lists = key in AXES and any(isinstance(each, list) for each in value.values())
    return key == "tools" or has_lists or len(pair((key,), value)) > WIDTH


ImportResult = Literal["lost", "stricter", "dropped", "dead", "carried"]

HOME_FOLDER = r"(?:(?:/mnt)?/[A-Za-z])?/(?:home|Users)/[^/\s)]+|/root\b"
"""Anyone's, as a file may come from another machine."""


class ImportedRule(NamedTuple):
    rule: str
    """As written, but for a credential."""
    list: str
    fate: ImportResult
    why: str
    origin: Origin


class Request(NamedTuple):
    source: Source
    read: Callable[[str, int], bytes]
    build: Build
    """The workspace as it stands, under the runtime's reading."""
    home: str


class Translation(NamedTuple):
    draft: DraftEnvelope
    original: Policy | None = None
    """What the envelope must be proved no wider than. With none, `rules` accounts for the file."""
    rules: Sequence[ImportedRule] = ()
    notes: Sequence[str] = ()
    unsearchable: Sequence[str] = ()
    """Globs of the files that a search must skip as well."""


class Importer(NamedTuple):
    reads: str
    """The kind of file, in words."""
    knows_content: Callable[[Node], bool]
    knows_file_name: Callable[[str], bool]
    envelope_name: Callable[[str], str]
    """For a file's name."""
    translate: Callable[[Request], Translation]


def without_home(text: str, home: str) -> str:
    """For text that may end up in a file."""
    folders = [re.escape(home) + r"\b"] if home.strip("/") else []
    return re.sub(rf"(?<![\w.*/-])/?(?:{'|'.join((*folders, HOME_FOLDER))})", "~", text)
