"""cookie-agent's configuration as a table, and a fault in cookie-agent's own form."""

import json
from collections.abc import Iterator
from typing import Any

from contenox_render.inventory.cookie_agent.faults import fault_line
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import KeyPath
from contenox_render.model.text import dotted
from contenox_render.operations.cookie_agent import ConfigReport
from contenox_render.report.console import Console


def _rows(value: Any, layers: dict[str, Any] | str, path: KeyPath = ()) -> Iterator[tuple[str, str, str]]:
    """A row for each value. `layers` follows the tables down until it names the layer of all that is below."""
    if isinstance(layers, str) and not (isinstance(value, dict) and value):
        yield dotted(path), layers, json.dumps(value, ensure_ascii=False)
        return
    for name, child in value.items():
        yield from _rows(child, layers if isinstance(layers, str) else layers[name], (*path, name))


def print_config(console: Console, report: ConfigReport) -> None:
    console.table([("KEY", "LAYER", "VALUE"), *_rows(report.config, report.sources)])
    lists = {"Enabled MCP servers": report.mcp_servers, "Files that hold a literal secret": report.credential_files}
    for title, names in lists.items():
        console.lines(("", title, *(f"  {name}" for name in names or ["none"])))


def print_fault(console: Console, fault: Diagnostic) -> None:
    console.aside(fault_line(fault))
