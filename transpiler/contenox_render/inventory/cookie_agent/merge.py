"""Combine cookie-agent's layers, and run the checks that only the merged result must pass."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.files.text_file import MIB
from contenox_render.inventory.cookie_agent.file_checks import (
    BUILT_IN_HEADERS,
    CONTROL_CHARACTER,
    check_file,
    check_none_reserved,
    check_size,
    web_url,
)
from contenox_render.inventory.cookie_agent.files import refusal
from contenox_render.inventory.cookie_agent.tables import (
    SETTINGS,
    AgentMd,
    Approval,
    CatalogueProvider,
    ConfigFile,
    ContextCompaction,
    CustomProvider,
    Delegation,
    Headers,
    McpServer,
    ModelRetry,
    OAuth,
    Plugin,
    Program,
    Provider,
    Server,
    SessionTitle,
    ToolOutput,
    Trigger,
)
from contenox_render.inventory.machine import Parsed
from contenox_render.model.origin import Origin, Source
from contenox_render.model.table import Between, Table, stated_keys


class Merged(NamedTuple):
    """The configuration in force, after all layers."""

    settings: dict[str, Table]
    headers: Headers
    headers_origin: Origin
    """The strongest `[headers]` table."""
    providers: dict[str, Provider]
    servers: dict[str, McpServer]
    plugins: dict[str, Plugin]


def _built_in_layer() -> ConfigFile:
    """An empty table takes every default."""
    data: dict[str, dict[str, str]] = {name: {} for name in SETTINGS} | {"headers": BUILT_IN_HEADERS}
    return check_file(Parsed(data, Source("built in", "built in", "shipped")), {})


def _in_current_spelling(table: Table) -> Table:
    if isinstance(table, ContextCompaction):
        return evolve(table, trigger=table.effective_trigger, buffer_tokens=None)
    return table


def merge(files: Sequence[ConfigFile]) -> Merged:
    """Merge the layers, which come weakest first."""
    layers = [_built_in_layer(), *files]
    settings = {name: table for layer in layers for name in SETTINGS if (table := getattr(layer, name))}
    headers = {name: header for layer in layers for name, header in (layer.headers or {}).items()}
    return Merged(
        settings={name: _in_current_spelling(table) for name, table in settings.items()},
        headers=Headers({name: header for name, header in headers.items() if header.value}),
        headers_origin=next(layer for layer in reversed(layers) if layer.headers).origin.child("headers"),
        providers={name: entry for layer in layers for name, entry in layer.providers.items()},
        servers={name: entry for layer in layers if layer.mcp for name, entry in layer.mcp.servers.items()},
        plugins={name: entry for layer in layers for name, entry in layer.plugins.items()},
    )


MAX_HOST_BYTES = 255
MAX_NAME_BYTES = 128

_POSITIVE = Between(1)
_RANGES: dict[type[Table], dict[str, Between]] = {
    ToolOutput: {"max_lines": _POSITIVE, "max_bytes": _POSITIVE},
    AgentMd: {"max_bytes": Between(1, 2 * MIB)},
    Approval: {"timeout_ms": _POSITIVE},
    ModelRetry: {"backoff_ceiling_ms": _POSITIVE},
    ContextCompaction: {"max_summary_bytes": Between(1, 2 * MIB)},
    Trigger: {"percent": Between(1, 99), "buffer_tokens": _POSITIVE},
    SessionTitle: {"max_chars": _POSITIVE, "max_input_messages": _POSITIVE},
    Delegation: {"max_depth": _POSITIVE, "max_concurrency": _POSITIVE},
    McpServer: {"timeout_ms": _POSITIVE},
    Plugin: dict.fromkeys(
        ("interception_timeout_ms", "startup_timeout_ms", "shutdown_grace_ms", "tool_timeout_ms"), _POSITIVE
    ),
}


def _check_ranges(table: Table) -> None:
    ranges = _RANGES.get(type(table), {})
    for name, value in stated_keys(table).items():
        if isinstance(value, Table):
            _check_ranges(value)
        elif (bounds := ranges.get(name)) and not bounds.low <= value <= bounds.high:
            accepted = "at least 1" if bounds == _POSITIVE else f"from {bounds.low} to {bounds.high}"
            raise refusal(table.origin.child(name), f"must be {accepted}")


def _check_settings(table: Table) -> None:
    _check_ranges(table)
    if isinstance(table, Server) and not 1 <= len(table.host.encode()) <= MAX_HOST_BYTES:
        raise refusal(table.origin.child("host"), f"must have 1 to {MAX_HOST_BYTES} bytes")


def _check_provider(provider: Provider) -> None:
    at = provider.origin.child
    if provider.headers:
        check_none_reserved(provider.headers)
    if isinstance(provider, CustomProvider) and not provider.models:
        raise refusal(at("models"), "must hold at least one model")
    if isinstance(provider, CatalogueProvider):
        if provider.api_key and provider.auth_override:
            raise refusal(provider.origin, "has both api_key and auth_override", "keep one of the two")
        if provider.base_url and not (provider.api_key or provider.auth_override):
            raise refusal(at("base_url"), "needs api_key or auth_override beside it")


def _check_none_empty(table: Table, *names: str) -> None:
    for name in names:
        if getattr(table, name) == "":
            raise refusal(table.origin.child(name), "may not be empty")


def _check_program(name: str, program: Program) -> None:
    if not 1 <= len(name.encode()) <= MAX_NAME_BYTES or re.search(CONTROL_CHARACTER, name):
        raise refusal(program.origin, f"a name must have 1 to {MAX_NAME_BYTES} bytes and no control character")
    _check_none_empty(program, "command", "cwd")
    _check_ranges(program)


def _check_oauth(oauth: OAuth) -> None:
    at = oauth.origin.child
    _check_none_empty(oauth, "client_id", "client_secret", "client_metadata_url")
    if "" in oauth.scopes:
        raise refusal(at("scopes"), "may not hold an empty string")
    if oauth.client_secret and not oauth.client_id:
        raise refusal(at("client_secret"), "needs client_id beside it")
    if oauth.client_metadata_url:
        url = web_url(oauth.client_metadata_url, at("client_metadata_url"))
        if url.scheme != "https" or url.path in ("", "/"):
            raise refusal(at("client_metadata_url"), "must be an https URL with a path")


def _check_server(server: McpServer) -> None:
    if (server.command is None) == (server.url is None):
        raise refusal(server.origin, "needs exactly one of command and url")
    if server.url is None:
        needed, misplaced = "url", {"oauth": server.oauth is not None, "headers": bool(server.headers)}
    else:
        web_url(server.url, server.origin.child("url"))
        needed, misplaced = "command", {"cwd": bool(server.cwd), "args": bool(server.args), "env": bool(server.env)}
    for name, is_set in misplaced.items():
        if is_set:
            raise refusal(server.origin.child(name), f"is only for a server that has a {needed}")
    if isinstance(server.oauth, OAuth):
        _check_oauth(server.oauth)


def check_merged(merged: Merged) -> None:
    """Run the checks that need the merged result. Raises `Invalid`."""
    for table in merged.settings.values():
        _check_settings(table)
    check_size(merged.headers, merged.headers_origin, " once merged with the weaker layers and the built-in ones")
    check_none_reserved(merged.headers)
    for provider in merged.providers.values():
        _check_provider(provider)
    for name, server in merged.servers.items():
        _check_program(name, server)
        _check_server(server)
    for name, plugin in merged.plugins.items():
        _check_program(name, plugin)
        if plugin.command is None:
            raise refusal(plugin.origin.child("command"), "is required")
