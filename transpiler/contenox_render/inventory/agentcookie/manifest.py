"""An agentcookie manifest: its layout, the rule for each kind of value, and its canonical TOML."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import NewType

from attrs import evolve, field, frozen

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.table import Table, keys_of
from contenox_render.model.text import BARE_KEY, clip, did_you_mean, dotted, listing, toml_string
from contenox_render.read.strict import StrictReader, string, without_none, wrong_type
from contenox_render.syntax.nodes import Node
from contenox_render.syntax.toml_text import Spelt, document

SCHEMA_VERSION = 2
SLUG = r"[a-z0-9](?:[a-z0-9-]{0,62}[a-z0-9])?"
ENV_NAME = r"[A-Za-z_][A-Za-z0-9_]*"

SchemaVersion = NewType("SchemaVersion", int)
Slug = NewType("Slug", str)
EnvName = NewType("EnvName", str)
Label = NewType("Label", str)
ProjectKind = NewType("ProjectKind", str)
SourcePath = NewType("SourcePath", str)
TargetPath = NewType("TargetPath", str)


@frozen(eq=False, repr=False, kw_only=True)
class SecretsFile(Table):
    path: SourcePath


@frozen(eq=False, repr=False, kw_only=True)
class Secrets(Table):
    file: SecretsFile | None = None


@frozen(eq=False, repr=False, kw_only=True)
class Sync(Table):
    default: bool = True
    keys: dict[str, bool] = field(factory=dict)


@frozen(eq=False, repr=False, kw_only=True)
class CarriedFile(Table):
    source: SourcePath
    key: EnvName
    target: TargetPath
    optional: bool = False
    env: EnvName | None = None

    @property
    def wire_keys(self) -> list[str]:
        """The names that its content, its target and its `env` travel under."""
        return [self.key, f"_FILE_{self.key}", *([f"_FILEENV_{self.key}"] if self.env else [])]


@frozen(eq=False, repr=False, kw_only=True)
class Manifest(Table):
    schema_version: SchemaVersion
    name: Slug
    display_name: Label
    description: Label | None = None
    project_kind: ProjectKind | None = None
    homepage: str | None = None
    signed_by: str | None = None
    secrets: Secrets | None = None
    sync: Sync | None = None
    aliases: dict[str, EnvName] = field(factory=dict)
    files: tuple[CarriedFile, ...] = ()

    @property
    def secrets_file(self) -> SecretsFile | None:
        return self.secrets.file if self.secrets else None

    @property
    def key_filter(self) -> Sync:
        """`sync`, or its defaults."""
        return self.sync or Sync(origin=self.origin)

    @property
    def heading(self) -> dict[str, int | str | None]:
        """The plain keys at the top of the file, in their usual order."""
        return {
            "schema_version": self.schema_version,
            "name": self.name,
            "display_name": self.display_name,
            "description": self.description,
            "project_kind": self.project_kind,
            "homepage": self.homepage,
            "signed_by": self.signed_by,
        }


MAX_LABEL_CHARACTERS = 200
MAX_QUOTED_CHARACTERS = 4096
PROJECT_KINDS = ("cli", "skill", "service", "other")


def quoted(text: str) -> str:
    """Quote a value for a message, leaving room for any real path."""
    return toml_string(clip(text, MAX_QUOTED_CHARACTERS))


def broken_rule(origin: Origin, text: str, complaint: str, help: str = "") -> Diagnostic:
    """Return the error for a bad name or path. No other error quotes a value of a manifest."""
    return error("bad-value", origin, f"{dotted(origin.path)}: {quoted(text)} {complaint}", help)


def not_an_env_name(origin: Origin, text: str) -> Diagnostic:
    help = "use ASCII letters, digits and _, and do not start with a digit"
    return broken_rule(origin, text, "is not an environment variable's name", help)


def with_full_key(fault: Diagnostic) -> Diagnostic:
    """Return the error with a missing key named by its whole path."""
    if fault.code == "missing-key" and fault.origin:
        return evolve(fault, message=f"{dotted(fault.origin.path)} is missing")
    return fault


def _schema_version(node: Node) -> int:
    help = f"write schema_version = {SCHEMA_VERSION}"
    if type(node.value) is not int:
        raise wrong_type(node, "an integer", help)
    if node.value == SCHEMA_VERSION:
        return SCHEMA_VERSION
    if node.value == 1:
        complaint, help = "1 marks the older per-tool sync file, not a manifest", f"a manifest has {SCHEMA_VERSION}"
    elif node.value > SCHEMA_VERSION:
        complaint, help = f"a version above {SCHEMA_VERSION} needs a newer reader", ""
    else:
        complaint = "there is no such version"
    raise Invalid(error("bad-value", node.origin, f"schema_version: {complaint}", help))


def _slug(node: Node) -> str:
    if not re.fullmatch(SLUG, text := string(node)):
        help = "use 1 to 64 of a-z, 0-9 and -, with no - at either end"
        raise Invalid(broken_rule(node.origin, text, "is not a slug", help))
    return text


def _env_name(node: Node) -> str:
    if not re.fullmatch(ENV_NAME, text := string(node)):
        raise Invalid(not_an_env_name(node.origin, text))
    return text


def _label(node: Node) -> str:
    if len(text := string(node)) > MAX_LABEL_CHARACTERS:
        message = f"{dotted(node.origin.path)} has {len(text)} characters; the limit is {MAX_LABEL_CHARACTERS}"
        raise Invalid(error("limit", node.origin, message))
    return text


def _project_kind(node: Node) -> str:
    if (text := string(node)) not in PROJECT_KINDS:
        help = f"{did_you_mean(text, PROJECT_KINDS)}write {listing(map(toml_string, PROJECT_KINDS), 'or')}"
        raise Invalid(broken_rule(node.origin, text, "is not a kind of project", help))
    return text


def source_path(node: Node) -> str:
    if ".." in (text := string(node)):
        raise Invalid(broken_rule(node.origin, text, "holds ..", "agentcookie refuses it even inside a file's name"))
    return text


def target_path(node: Node) -> str:
    if (text := source_path(node)).startswith("/"):
        raise Invalid(broken_rule(node.origin, text, "starts with /", "write it relative to ~/.agentcookie/"))
    return text


def _without_empty_strings(table: type[Table]) -> Callable[[Node], Node]:
    """An empty string stands for an absent one. Where no string belongs, it stays, as a wrong type."""
    kinds = {each.name: without_none(each.type) for each in keys_of(table)}
    strings = {name for name, kind in kinds.items() if getattr(kind, "__supertype__", kind) is str}

    def drop(node: Node) -> Node:
        if not isinstance(node.value, dict):
            return node
        kept = {name: child for name, child in node.value.items() if child.value != "" or name not in strings}
        return Stated(kept, node.origin)

    return drop


@cache
def reader() -> StrictReader:
    """Return the reader that turns parsed TOML into a `Manifest`."""
    strict = StrictReader()
    strict.register(SchemaVersion, _schema_version)
    strict.register(Slug, _slug)
    strict.register(EnvName, _env_name)
    strict.register(Label, _label)
    strict.register(ProjectKind, _project_kind)
    strict.register(SourcePath, source_path)
    strict.register(TargetPath, target_path)
    for table in (Manifest, SecretsFile, CarriedFile):
        strict.sugar[table] = _without_empty_strings(table)
    return strict


Value = str | int | bool
_FILE_KEYS = ("source", "key", "target", "optional", "env")


def _spelt(text: str) -> Spelt:
    """agentcookie's canonical form escapes only the tab and what TOML cannot hold as it is."""
    return Spelt('"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda found: toml_string(found[0])[1:-1], text) + '"')


def _table(pairs: Mapping[str, Value | None]) -> dict[str, Value]:
    return {
        name if re.fullmatch(BARE_KEY, name) else _spelt(name): _spelt(value) if isinstance(value, str) else value
        for name, value in pairs.items()
        if value is not None
    }


def canonical_toml(manifest: Manifest) -> str:
    """Return the manifest in canonical form: a fixed order, and no comments or unknown keys."""
    sync, file = manifest.key_filter, manifest.secrets_file
    keys = {"keys": _table(dict(sorted(sync.keys.items())))} if sync.keys else {}
    tables = {
        "secrets": {"file": _table({"path": file.path})} if file else {},
        "sync": {"default": sync.default, **keys} if keys or not sync.default else {},
        "aliases": _table(dict(sorted(manifest.aliases.items()))),
        "files": [_table({key: getattr(item, key) for key in _FILE_KEYS}) for item in manifest.files],
    }
    return document(_table(manifest.heading) | {name: table for name, table in tables.items() if table})
