"""`contenox-render agentcookie`"""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator

from attrs import evolve

from contenox_render.cli.invocation import Invocation
from contenox_render.inventory.agentcookie.canonical import canonical_toml
from contenox_render.inventory.agentcookie.check import Checked, check_manifest, read_nodes
from contenox_render.inventory.agentcookie.discovery import FoundProjects, discover
from contenox_render.inventory.agentcookie.opt_in import carried_keys
from contenox_render.inventory.agentcookie.paths import resolve_source
from contenox_render.model.diagnostic import in_reading_order, usage_error
from contenox_render.syntax.disk import Disk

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


def _manifest_document(checked: Checked, home: str) -> dict[str, object]:
    manifest = checked.manifest
    file, sync, carried = manifest.secrets_file, manifest.key_filter, carried_keys(manifest, home)
    return {
        **manifest.heading,
        "secrets_file": {"path": file.path, "resolved": resolve_source(file.path, home)} if file else None,
        "sync": {"default": sync.default, "keys": dict(sorted(sync.keys.items()))},
        "aliases": dict(sorted(manifest.aliases.items())),
        "files": [
            {
                "source": item.source,
                "key": item.key,
                "target": item.target,
                "optional": item.optional,
                "env": item.env,
                "carried": item.key in carried,
                "wire_keys": item.wire_keys,
            }
            for item in manifest.files
        ],
        "secret_paths": sorted(checked.secret_paths),
    }


def _discovery_document(found: FoundProjects, home: str) -> dict[str, object]:
    projects = [
        {
            "name": project.name,
            "tier": project.tier,
            "source": project.source,
            "secret_paths": sorted(project.secret_paths),
            "manifest": _manifest_document(project.checked, home) if project.checked else None,
        }
        for project in found.projects
    ]
    skipped = [
        {"source": each.source, "reason": each.reason, "detail": each.detail, "secret_paths": sorted(each.secret_paths)}
        for each in found.skipped
    ]
    return {"projects": projects, "skipped": skipped}


def _beside(heads: tuple[str, ...], values: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """A row for each value, with the heads on the first only."""
    for index, value in enumerate(values):
        yield *(head if index == 0 else "" for head in heads), value


def _manifest_rows(checked: Checked, home: str) -> Iterator[tuple[str, ...]]:
    manifest = checked.manifest
    yield from ((name, str(value)) for name, value in manifest.heading.items() if value is not None)
    if manifest.secrets_file:
        yield "secrets.file", manifest.secrets_file.path
    sync, carried = manifest.key_filter, carried_keys(manifest, home)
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
    yield from _beside(("secret paths",), sorted(checked.secret_paths))


def _discovery_rows(found: FoundProjects) -> Iterator[tuple[str, ...]]:
    yield "PROJECT", "TIER", "FROM", "SECRET PATHS"
    for project in found.projects:
        yield from _beside((project.name, project.tier, project.source), sorted(project.secret_paths))
    for each in found.skipped:
        yield from _beside(("(skipped)", each.reason, each.source), sorted(each.secret_paths) or ["-"])


def _discover(run: Invocation, home: str) -> None:
    if run.options.file is not None:
        raise usage_error("discover takes no FILE", "name a folder of manifests with --add-path")
    found = discover(home, run.project.start, run.options.add_path)
    run.console.diagnostics(in_reading_order(found.warnings))
    for each in found.skipped:
        run.console.aside(f"{each.source}: skipped: {each.detail}")
    if run.wants_json:
        run.console.json(_discovery_document(found, home))
    elif found.projects or found.skipped:
        run.console.table(list(_discovery_rows(found)))
    else:
        run.console.line("No agentcookie project was found.")


def _named_manifest(run: Invocation, home: str) -> Checked:
    if run.options.file is None:
        raise usage_error(f"{run.options.action} needs a FILE", "name the manifest, such as agentcookie.toml")
    if run.options.add_path:
        raise usage_error("--add-path is only for discover")
    source = evolve(run.project.source(run.options.file), private=True)
    checked = check_manifest(read_nodes(source, Disk().read_named, home), home)
    run.console.diagnostics(in_reading_order(checked.warnings))
    return checked


def _check(run: Invocation, home: str) -> None:
    checked = _named_manifest(run, home)
    if run.wants_json:
        run.console.json(_manifest_document(checked, home))
    else:
        run.console.table(list(_manifest_rows(checked, home)))


def _format(run: Invocation, home: str) -> None:
    if run.wants_json:
        raise usage_error("fmt prints only TOML", "check --format json prints the manifest as JSON")
    text = canonical_toml(_named_manifest(run, home).manifest)
    if sys.stdout.isatty():
        # The canonical form leaves some characters bare that a terminal acts on. Escaped, it is the same TOML.
        run.console.lines(text.split("\n")[:-1])
    else:
        run.console.verbatim(text)


def run(run: Invocation) -> int:
    {"check": _check, "discover": _discover, "fmt": _format}[run.options.action](run, run.project.home)
    return 0
