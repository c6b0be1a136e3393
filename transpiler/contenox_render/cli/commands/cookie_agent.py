"""`contenox-render cookie-agent`"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.inventory.cookie_agent.files import fault_line
from contenox_render.inventory.cookie_agent.report import ConfigReport, cookie_agent_config
from contenox_render.model.diagnostic import Diagnostic, Invalid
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


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("config",), help="print the configuration")


def run(run: Invocation) -> int:
    try:
        report = cookie_agent_config(run.project)
    except Invalid as invalid:
        print_fault(run.console, invalid.diagnostics[0])
        return 2
    run.present(report, print_config)
    return 0
