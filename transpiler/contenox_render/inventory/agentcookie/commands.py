"""Check or format one agentcookie manifest, or find all of a machine's."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.files.file_system import FileSystem
from contenox_render.inventory.agentcookie.check import Checked, check_manifest, read_nodes
from contenox_render.inventory.agentcookie.discovery import FoundProjects, discover
from contenox_render.inventory.agentcookie.manifest import Manifest, canonical_toml
from contenox_render.inventory.agentcookie.paths import STATE_FOLDER, resolve_source
from contenox_render.inventory.machine import MAX_FILE_BYTES, Machine
from contenox_render.model.credentials import holds_credential
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import KeyPath
from contenox_render.model.text import dotted, hide_in_document
from contenox_render.project import Project
from contenox_render.report import Document


def _opted_in(name: str, fs: FileSystem, home: str) -> set[str]:
    try:
        data = fs.read(os.path.join(home, STATE_FOLDER, "file-optin", f"{name}.keys"), MAX_FILE_BYTES)
    except OSError:
        return set()
    # Comments and empty lines need no dropping: no key looks like one.
    return {line.strip() for line in data.decode(errors="replace").split("\n")}


def carried_keys(manifest: Manifest, fs: FileSystem, home: str) -> set[str]:
    """Return the keys of the `[[files]]` items that are synced: the required ones, and those opted in."""
    listed = _opted_in(manifest.name, fs, home) if any(item.optional for item in manifest.files) else set()
    return {item.key for item in manifest.files if not item.optional or item.key in listed}


class ManifestReport(NamedTuple):
    """The result of `agentcookie check`."""

    checked: Checked
    carried: set[str]
    """The keys of the files that travel."""
    home: str

    def to_json(self) -> Document:
        manifest = self.checked.manifest
        file, sync = manifest.secrets_file, manifest.key_filter
        files = [
            {
                "source": item.source,
                "key": item.key,
                "target": item.target,
                "optional": item.optional,
                "env": item.env,
                "carried": item.key in self.carried,
                "wire_keys": item.wire_keys,
            }
            for item in manifest.files
        ]
        document = {
            **manifest.heading,
            "secrets_file": {"path": file.path, "resolved": resolve_source(file.path, self.home)} if file else None,
            "sync": {"default": sync.default, "keys": dict(sorted(sync.keys.items()))},
            "aliases": dict(sorted(manifest.aliases.items())),
            "files": files,
            "secret_paths": sorted(self.checked.secret_paths),
        }
        return dict(hide_in_document(document))


class DiscoveryReport(NamedTuple):
    """The result of `agentcookie discover`."""

    found: FoundProjects
    manifests: dict[str, ManifestReport]
    """By the file that each was read from."""

    def to_json(self) -> Document:
        projects = [
            {
                "name": project.name,
                "tier": project.tier,
                "source": project.source,
                "secret_paths": sorted(project.secret_paths),
                "manifest": self.manifests[project.source].to_json() if project.checked else None,
            }
            for project in self.found.projects
        ]
        skipped = [
            {
                "source": each.source,
                "reason": each.reason,
                "detail": each.detail,
                "secret_paths": sorted(each.secret_paths),
            }
            for each in self.found.skipped
        ]
        return {"projects": projects, "skipped": skipped}


def _report(project: Project, checked: Checked) -> ManifestReport:
    return ManifestReport(checked, carried_keys(checked.manifest, project.fs, project.home), project.home)


def read_manifest(project: Project, file: str) -> ManifestReport:
    """Read and validate the manifest that the user named. Raises `Invalid`."""
    nodes = read_nodes(evolve(project.source(file), private=True), project.fs, project.home, named=True)
    return _report(project, check_manifest(nodes, project.home))


def discover_projects(project: Project, extra_folders: Sequence[str] = ()) -> DiscoveryReport:
    """Find every agentcookie project on this machine."""
    found = discover(Machine.of(project), extra_folders)
    manifests = {each.source: _report(project, each.checked) for each in found.projects if each.checked}
    return DiscoveryReport(found, manifests)


def _texts(manifest: Manifest) -> Iterator[tuple[KeyPath, str]]:
    """Where a credential may have been pasted. A signer's key looks like one, but is public."""
    yield from (((name,), str(value)) for name, value in manifest.heading.items() if name != "signed_by")
    yield from ((("sync", "keys", name), name) for name in manifest.key_filter.keys)
    yield from ((("aliases", name), f"{name} {key}") for name, key in manifest.aliases.items())
    yield from ((item.origin.path, f"{item.key} {item.env}") for item in manifest.files)


def formatted(manifest: Manifest) -> str:
    """Return the canonical TOML. It is meant to be saved, so a credential in it is refused, not hidden."""
    help = "a manifest holds the names of secrets, never their values: remove it, and replace the credential"
    faults = [
        error("bad-value", manifest.origin.child(*path), f"{dotted(path)} holds what looks like a credential", help)
        for path, text in _texts(manifest)
        if holds_credential(text)
    ]
    if faults:
        raise Invalid(*faults)
    return canonical_toml(manifest)
