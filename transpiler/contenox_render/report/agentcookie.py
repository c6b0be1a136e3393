"""An agentcookie manifest, and a machine's projects, as tables."""

from collections.abc import Iterable, Iterator

from contenox_render.inventory.agentcookie.discovery import FoundProjects
from contenox_render.model.diagnostic import in_reading_order
from contenox_render.operations.agentcookie import DiscoveryReport, ManifestReport
from contenox_render.report.console import Console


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
