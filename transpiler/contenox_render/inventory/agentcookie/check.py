"""From a file to a valid manifest with its warnings, or to its errors."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from attrs import evolve

from contenox_render.inventory.agentcookie.manifest import ENV_NAME, Manifest
from contenox_render.inventory.agentcookie.paths import SecretPaths, declared_paths, is_in_a_bus_folder, resolve_source
from contenox_render.inventory.agentcookie.values import broken_rule, not_an_env_name, quoted, reader, with_full_key
from contenox_render.inventory.private_file import parse_toml
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, warning
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import dotted
from contenox_render.syntax.file_system import FileSystem
from contenox_render.syntax.nodes import Node
from contenox_render.syntax.paths import is_inside
from contenox_render.targets.contenox.engine.glob_syntax import clean

_RESERVED_SOURCES = ("command", "keychain")


class Checked(NamedTuple):
    manifest: Manifest
    secret_paths: SecretPaths
    warnings: list[Diagnostic]


def read_nodes(source: Source, fs: FileSystem, home: str | None, *, named: bool = False) -> Node:
    """A file that the user `named` may be a pipe."""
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
