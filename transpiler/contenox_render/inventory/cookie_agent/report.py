"""The merged configuration as plain data that is safe to print."""

from collections.abc import Mapping
from typing import Any

from contenox_render.inventory.cookie_agent.credentials import redact
from contenox_render.inventory.cookie_agent.merge import Merged
from contenox_render.model.origin import Layer, Stated
from contenox_render.model.table import Table, keys_of

_LAYER_NAMES: dict[Layer, str] = {"shipped": "default", "home": "user", "workspace": "workspace"}


def _plain(value: object) -> Any:
    if isinstance(value, Table):
        keys = ((each.name, getattr(value, each.name)) for each in keys_of(type(value)))
        return {name: _plain(child) for name, child in keys if child is not None}
    if isinstance(value, Stated):
        return value.value
    if isinstance(value, dict):
        return {name: _plain(child) for name, child in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _layers(entries: Mapping[str, Table | Stated[str]]) -> dict[str, str]:
    return {name: _LAYER_NAMES[entry.origin.source.layer] for name, entry in entries.items()}


def redacted_config(merged: Merged) -> dict[str, Any]:
    config: dict[str, Any] = _plain(
        {
            **merged.settings,
            "headers": merged.headers,
            "providers": merged.providers,
            "mcp": {"servers": merged.servers},
            "plugins": merged.plugins,
        }
    )
    redact(config)
    return config


def sources(merged: Merged) -> dict[str, Any]:
    """The layer that each settings table, header and named entry comes from."""
    return {
        **_layers(merged.settings),
        "headers": _layers(merged.headers),
        "providers": _layers(merged.providers),
        "mcp": {"servers": _layers(merged.servers)},
        "plugins": _layers(merged.plugins),
    }


def enabled_servers(merged: Merged) -> list[str]:
    return sorted(name for name, server in merged.servers.items() if server.enabled)
