"""The layers, combined."""

from collections.abc import Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.inventory.cookie_agent.file_checks import check_file
from contenox_render.inventory.cookie_agent.headers import BUILT_IN_HEADERS
from contenox_render.inventory.cookie_agent.tables import (
    SETTINGS,
    ConfigFile,
    ContextCompaction,
    Headers,
    McpServer,
    Plugin,
    Provider,
)
from contenox_render.inventory.private_file import Parsed
from contenox_render.model.origin import Origin, Source
from contenox_render.model.table import Table


class Merged(NamedTuple):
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
    """`files` come weakest first."""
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
