"""The manifest that agentcookie derives from a Printing Press tool's description of itself."""

import re
from typing import cast

from attrs import frozen

from contenox_render.inventory.agentcookie.check import Checked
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
)
from contenox_render.inventory.agentcookie.paths import resolve_source
from contenox_render.inventory.agentcookie.values import reader, with_full_key
from contenox_render.inventory.private_file import Read, parse_json
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Source, Stated
from contenox_render.model.table import Table
from contenox_render.syntax.nodes import Node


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
