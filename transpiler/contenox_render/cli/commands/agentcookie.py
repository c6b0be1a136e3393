"""`contenox-render agentcookie`"""

import sys
from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import in_reading_order, usage_error
from contenox_render.model.text import visible
from contenox_render.operations.agentcookie import ManifestReport, discover_projects, formatted, read_manifest
from contenox_render.report.agentcookie import print_discovery_remarks, print_manifest, print_projects

READS_WORKSPACE = False
JOB = "bring in and out"
SUMMARY = "check, discover or format agentcookie manifests"
DESCRIPTION = """
Check, discover or format the manifests in which agentcookie projects say where their secrets are.

The files that a manifest names are never opened.
"""
EXAMPLES = """
  contenox-render agentcookie check agentcookie.toml
  contenox-render agentcookie discover --add-path tools --format json
  contenox-render agentcookie fmt agentcookie.toml
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("check", "discover", "fmt"),
        help="validate FILE, list this machine's projects, or print FILE as canonical TOML",
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="the manifest, for check and fmt")
    parser.add_argument(
        "--add-path", action="append", default=[], metavar="DIR", help="one more folder of manifests, for discover"
    )


def _discover(run: Invocation) -> None:
    if run.options.file is not None:
        raise usage_error("discover takes no FILE", "name a folder of manifests with --add-path")
    report = discover_projects(run.project, run.options.add_path)
    print_discovery_remarks(run.console, report)
    run.present(report, print_projects)


def _named_manifest(run: Invocation) -> ManifestReport:
    if run.options.file is None:
        raise usage_error(f"{run.options.action} needs a FILE", "name the manifest, such as agentcookie.toml")
    if run.options.add_path:
        raise usage_error("--add-path is only for discover")
    report = read_manifest(run.project, run.options.file)
    run.console.diagnostics(in_reading_order(report.checked.warnings))
    return report


def _check(run: Invocation) -> None:
    run.present(_named_manifest(run), print_manifest)


def _format(run: Invocation) -> None:
    if run.wants_json:
        raise usage_error("fmt prints only TOML", "check --format json prints the manifest as JSON")
    text = formatted(_named_manifest(run).checked.manifest)
    # The canonical form leaves some characters bare that a terminal acts on. Escaped, it is the same TOML.
    run.console.verbatim("\n".join(map(visible, text.split("\n"))) if sys.stdout.isatty() else text)


def run(run: Invocation) -> int:
    {"check": _check, "discover": _discover, "fmt": _format}[run.options.action](run)
    return 0
