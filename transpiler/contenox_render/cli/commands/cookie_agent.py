"""`contenox-render cookie-agent`"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from contenox_render.cli.invocation import Invocation
from contenox_render.inventory.cookie_agent.faults import fault_line
from contenox_render.inventory.cookie_agent.load import load_config
from contenox_render.inventory.cookie_agent.report import enabled_servers, redacted_config, sources
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import KeyPath
from contenox_render.model.text import dotted

READS_WORKSPACE = False
JOB = "bring in and out"
SUMMARY = "show cookie-agent's configuration, without its secrets"
DESCRIPTION = """
Show cookie-agent's merged configuration without its secrets, and which files hold a literal one.
"""
EXAMPLES = """
  contenox-render cookie-agent config
  contenox-render cookie-agent config -C ../service --format json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("config",), help="print the configuration")


def _rows(value: Any, layers: dict[str, Any] | str, path: KeyPath = ()) -> Iterator[tuple[str, str, str]]:
    """A row for each value. `layers` follows the tables down until it names the layer of all that is below."""
    if isinstance(layers, str) and not (isinstance(value, dict) and value):
        yield dotted(path), layers, json.dumps(value, ensure_ascii=False)
        return
    for name, child in value.items():
        yield from _rows(child, layers if isinstance(layers, str) else layers[name], (*path, name))


def run(run: Invocation) -> int:
    console = run.console
    result, credentials = load_config(run.project.home, run.project.start)
    if isinstance(result, Diagnostic):
        console.aside(fault_line(result))
        return 2
    config, layers, servers = redacted_config(result), sources(result), enabled_servers(result)
    files = [origin.source.path for origin in credentials]
    if run.wants_json:
        console.json({"config": config, "sources": layers, "mcp_servers": servers, "credential_files": files})
        return 0
    console.table([("KEY", "LAYER", "VALUE"), *_rows(config, layers)])
    for title, names in (("Enabled MCP servers", servers), ("Files that hold a literal secret", files)):
        console.lines(("", title, *(f"  {name}" for name in names or ["none"])))
    return 0
