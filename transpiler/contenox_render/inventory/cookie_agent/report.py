"""Report cookie-agent's merged configuration without its secrets, and which files hold a literal one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from contenox_render.inventory.cookie_agent.interpolation import redact
from contenox_render.inventory.cookie_agent.load import load_config
from contenox_render.inventory.cookie_agent.merge import Merged
from contenox_render.inventory.machine import Machine
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Layer, Stated
from contenox_render.model.table import Table, keys_of
from contenox_render.project import Project
from contenox_render.report import Document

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
    """Return the configuration as plain data, with its secrets hidden."""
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
    """Return the layer that each settings table, header and named entry comes from."""
    return {
        **_layers(merged.settings),
        "headers": _layers(merged.headers),
        "providers": _layers(merged.providers),
        "mcp": {"servers": _layers(merged.servers)},
        "plugins": _layers(merged.plugins),
    }


def enabled_servers(merged: Merged) -> list[str]:
    return sorted(name for name, server in merged.servers.items() if server.enabled)


class ConfigReport(NamedTuple):
    """The result of `cookie-agent config`."""

    config: Document
    sources: Document
    """The layer that each part of `config` comes from."""
    mcp_servers: list[str]
    credential_files: list[str]

    def to_json(self) -> Document:
        return self._asdict()


def cookie_agent_config(project: Project) -> ConfigReport:
    """Load and report the configuration. Raises `Invalid` with only the first fault, as cookie-agent stops there."""
    result, credentials = load_config(Machine.of(project))
    if isinstance(result, Diagnostic):
        raise Invalid(result)
    files = [origin.source.path for origin in credentials]
    return ConfigReport(redacted_config(result), sources(result), enabled_servers(result), files)
