"""`contenox-render agentcookie`"""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.inventory.agentcookie.commands import (
    DiscoveryReport,
    ManifestReport,
    discover_projects,
    formatted,
    read_manifest,
)
from contenox_render.inventory.agentcookie.discovery import FoundProjects
from contenox_render.model.diagnostic import in_reading_order, usage_error
from contenox_render.model.text import visible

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


def _beside(heads: tuple[str, ...], values: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """A row for each value, with the heads on the first only."""
    for index, value in enumerate(values):
        yield *(head if index == 0 else "" for head in heads), value


def _manifest_rows(report: ManifestReport) -> Iterator[tuple[str, ...]]:
    manifest = report.checked.manifest
    yield from ((name, str(value)) for name, value in manifest.heading.items() if value is not None)
    if manifest.secrets_file:
        yield "secrets.file", manifest.secrets_file.path
    sync, carried = manifest.key_filter, report.carried
    if manifest.secrets_file or manifest.sync:
        ships = [*sorted(sync.keys.items()), ("any other key" if sync.keys else "every key", sync.default)]
        yield from _beside(("sync",), (f"{name} {'ships' if does else 'stays'}" for name, does in ships))
    yield from _beside(("aliases",), (f"{name} from {key}" for name, key in sorted(manifest.aliases.items())))
    files = (
        f"{item.key}: {item.source} to {item.target}"
        + (f", named by {item.env}" if item.env else "")
        + ("" if item.key in carried else " (not opted in)")
        for item in manifest.files
    )
    yield from _beside(("files",), files)
    yield from _beside(("secret paths",), sorted(report.checked.secret_paths))


def _discovery_rows(found: FoundProjects) -> Iterator[tuple[str, ...]]:
    yield "PROJECT", "TIER", "FROM", "SECRET PATHS"
    for project in found.projects:
        yield from _beside((project.name, project.tier, project.source), sorted(project.secret_paths))
    for each in found.skipped:
        yield from _beside(("(skipped)", each.reason, each.source), sorted(each.secret_paths) or ["-"])


def print_manifest(console: Console, report: ManifestReport) -> None:
    console.table(list(_manifest_rows(report)))


def print_discovery_remarks(console: Console, report: DiscoveryReport) -> None:
    console.diagnostics(in_reading_order(report.found.warnings))
    for each in report.found.skipped:
        console.aside(f"{each.source}: skipped: {each.detail}")


def print_projects(console: Console, report: DiscoveryReport) -> None:
    if report.found.projects or report.found.skipped:
        console.table(list(_discovery_rows(report.found)))
    else:
        console.line("No agentcookie project was found.")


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
