"""Check an agentcookie manifest, or derive one from a Printing Press tool's description of itself."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from attrs import evolve, frozen

from contenox_render.engine.glob_syntax import clean
from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import is_inside
from contenox_render.inventory.agentcookie.manifest import (
    ENV_NAME,
    SCHEMA_VERSION,
    Label,
    Manifest,
    ProjectKind,
    SchemaVersion,
    Secrets,
    SecretsFile,
    Slug,
    SourcePath,
    Sync,
    broken_rule,
    not_an_env_name,
    quoted,
    reader,
    with_full_key,
)
from contenox_render.inventory.agentcookie.paths import SecretPaths, declared_paths, is_in_a_bus_folder, resolve_source
from contenox_render.inventory.machine import Read, parse_json, parse_toml
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, warning
from contenox_render.model.origin import Origin, Source, Stated
from contenox_render.model.table import Table
from contenox_render.model.text import dotted
from contenox_render.syntax.nodes import Node

_RESERVED_SOURCES = ("command", "keychain")


class Checked(NamedTuple):
    """A valid manifest, with its warnings and the secret paths that it declares."""

    manifest: Manifest
    secret_paths: SecretPaths
    warnings: list[Diagnostic]


def read_nodes(source: Source, fs: FileSystem, home: str | None, *, named: bool = False) -> Node:
    """Parse a manifest. A file that the user `named` may be a pipe. Raises `Invalid`."""
    if is_in_a_bus_folder(source.path, fs, home):
        message = "this file is in one of agentcookie's bus folders, which hold secrets and are never read"
        help = "a file there with schema_version 1 is the older per-tool sync file, not a manifest"
        raise Invalid(error("unreadable", Origin(source), message, help))
    return parse_toml(source, fs.read_named if named else fs.read).nodes()


def _as_agentcookie_sees(fault: Diagnostic) -> Diagnostic:
    """An unknown key is only a warning, unless it names a kind of secret source."""
    if fault.code != "unknown-key" or fault.origin is None:
        return with_full_key(fault)
    path = fault.origin.path
    if path[:-1] != ("secrets",):
        return evolve(fault, severity="warning", message=f"unknown key {dotted(path)} is ignored")
    complaint = "is reserved, and not supported yet" if path[-1] in _RESERVED_SOURCES else "is not a secret source"
    return evolve(fault, message=f"{dotted(path)} {complaint}", help="use [secrets.file] or [[files]]")


def _errors_across_keys(manifest: Manifest) -> Iterator[Diagnostic]:
    if not manifest.secrets_file and not manifest.files:
        message = "no secret is declared: a manifest needs [secrets.file], a [[files]] item, or both"
        yield error("missing-key", manifest.origin.child("secrets"), message)
    for name in manifest.aliases:
        if not re.fullmatch(ENV_NAME, name):
            yield evolve(not_an_env_name(manifest.origin.child("aliases", name), name), at_key=True)
    holders: dict[str, Origin] = {}
    for item in manifest.files:
        if (holder := holders.setdefault(item.key, item.origin)) != item.origin:
            complaint = f"is already the key of {dotted(holder.path)}"
            yield broken_rule(item.origin.child("key"), item.key, complaint, "give each item a key of its own")


def _warnings(manifest: Manifest, home: str | None) -> Iterator[Diagnostic]:
    if manifest.signed_by:
        yield warning("unverified-signer", manifest.origin.child("signed_by"), "signed_by is reserved and not verified")
    sources = [(item.origin.child("source"), item.source) for item in manifest.files]
    if file := manifest.secrets_file:
        origin = file.origin.child("path")
        sources.insert(0, (origin, file.path))
        if home and file.path.startswith("/") and not is_inside(clean(file.path) + "/", clean(home)):
            yield warning("outside-home", origin, f"secrets.file.path: {quoted(file.path)} is outside the home folder")
    for origin, written in sources:
        if not resolve_source(written, "/").startswith("/"):
            message = f"{dotted(origin.path)}: {quoted(written)} is a relative path"
            yield warning("relative-path", origin, message, "start it with ~/ or /; nothing else is expanded")


def check_manifest(root: Node, home: str | None) -> Checked:
    """Validate a parsed manifest. Raises `Invalid`."""
    found: list[Diagnostic] = []
    try:
        manifest = reader().read(root, Manifest)
    except Invalid as invalid:
        found = list(map(_as_agentcookie_sees, invalid.diagnostics))
        manifest = cast(Manifest, invalid.salvaged)  # Whole, if unknown keys were the only fault.
    if errors := [each for each in found if each.severity == "error"] or list(_errors_across_keys(manifest)):
        # A misspelt key may be the cause. Other keys stay unnamed, as the file may be no manifest at all.
        misspelt = (each for each in found if each.severity == "warning" and each.help.startswith("did you mean"))
        raise Invalid(*errors, *misspelt)
    return Checked(manifest, declared_paths(root, home), [*found, *_warnings(manifest, home)])


@frozen(eq=False, repr=False, kw_only=True)
class Variable(Table):
    name: str = ""
    sensitive: bool = False
    kind: str = ""
    description: str = ""
    required: bool = False


@frozen(eq=False, repr=False, kw_only=True)
class Metadata(Table):
    cli_name: Slug
    schema_version: int = 0
    api_name: str = ""
    display_name: str = ""
    description: str = ""
    auth_env_vars: tuple[str, ...] = ()
    auth_env_var_specs: tuple[Variable, ...] = ()


def _without_nulls(node: Node) -> Node:
    value, origin = node
    if isinstance(value, dict):
        return Stated({name: _without_nulls(child) for name, child in value.items() if child.value is not None}, origin)
    if isinstance(value, list):
        return Stated([_without_nulls(child) for child in value if child.value is not None], origin)
    return node


def _read_metadata(root: Node) -> Metadata:
    if not isinstance(root.value, dict):
        raise Invalid(error("wrong-type", root.origin, "the file is not a JSON object"))
    try:
        return reader().read(_without_nulls(root), Metadata)
    except Invalid as invalid:
        if faults := [with_full_key(each) for each in invalid.diagnostics if each.code != "unknown-key"]:
            raise Invalid(*faults) from None
        return cast(Metadata, invalid.salvaged)


def _shipped_keys(tool: Metadata) -> dict[str, bool]:
    keys = {each.name: each.sensitive for each in tool.auth_env_var_specs} or dict.fromkeys(tool.auth_env_vars, True)
    return {name: ships for name, ships in keys.items() if re.fullmatch(ENV_NAME, name)}


def derive_manifest(source: Source, read: Read, home: str) -> Checked:
    """Build the manifest that a Printing Press tool's own description implies. Raises `Invalid`."""
    tool = _read_metadata(parse_json(source, read).nodes())
    origin = tool.origin
    path = SourcePath(f"~/.config/{tool.cli_name}/config.toml")
    manifest = Manifest(
        origin=origin,
        schema_version=SchemaVersion(SCHEMA_VERSION),
        name=tool.cli_name,
        display_name=Label(tool.display_name or tool.cli_name),
        description=Label(tool.description) or None,
        project_kind=ProjectKind("cli"),
        secrets=Secrets(origin=origin, file=SecretsFile(origin=origin, path=path)),
        sync=Sync(origin=origin, default=False, keys=_shipped_keys(tool)),
    )
    return Checked(manifest, {resolve_source(path, home): origin.child("cli_name")}, [])
