"""Find every agentcookie project on a machine, and decide which one gets each name.

`lint` always comes here and mostly finds nothing, so each reader is imported where its first file turns up.
"""

import os
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Literal, NamedTuple

from contenox_render.engine.glob_syntax import clean
from contenox_render.files.disk import MISSING
from contenox_render.inventory.agentcookie.paths import (
    STATE_FOLDER,
    SecretPaths,
    bus_root,
    declared_paths,
    is_in_a_bus_folder,
)
from contenox_render.inventory.machine import Machine, private_source
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import listing, quote

if TYPE_CHECKING:
    from contenox_render.inventory.agentcookie.check import Checked

METADATA_NAME = ".printing-press.json"
MACHINE_ROOT = "/usr/local/share/agentcookie/manifests"


class Project(NamedTuple):
    """One agentcookie project, and the secrets that it declares."""

    name: str
    tier: Literal["explicit-manifest", "pp-cli-derived", "legacy-v1"]
    source: str
    secret_paths: SecretPaths
    checked: "Checked | None"


class Skipped(NamedTuple):
    """A file that gives no project, and why."""

    source: str
    reason: Literal["invalid", "name_collision"]
    errors: Sequence[Diagnostic]
    secret_paths: SecretPaths

    @property
    def detail(self) -> str:
        return "; ".join(map(_with_position, self.errors))


class FoundProjects(NamedTuple):
    """Everything that a search of the machine found."""

    projects: list[Project]
    skipped: list[Skipped]
    warnings: list[Diagnostic]
    bus_folders: set[str]


def _with_position(fault: Diagnostic) -> str:
    """A fault that has no key is told by its place."""
    position = fault.position() if fault.span else None
    return f"{fault.message} at line {position.line}, column {position.column}" if position else fault.message


def _path_of(checked: "Checked") -> str:
    return checked.manifest.origin.source.path


class _Scan:
    def __init__(self, machine: Machine) -> None:
        self.fs, self.home, self.start = machine.fs, machine.home, machine.start
        self.found = FoundProjects([], [], [], set())
        self.holders: dict[str, Project] = {}

    def source(self, path: str) -> Source:
        return private_source(path, self.home, self.start)

    def entries(self, root: str) -> list[tuple[str, bool]]:
        try:
            return [(os.path.join(root, name), is_folder) for name, is_folder in self.fs.entries(root)]
        except OSError:
            return []

    def is_link(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return self.fs.real(path) != os.path.join(self.fs.real(folder), name)

    def subfolders(self, root: str) -> list[str]:
        return [path for path, is_folder in self.entries(root) if is_folder and not self.is_link(path)]

    def add(self, project: Project) -> None:
        self.found.projects.append(project)
        self.holders.setdefault(project.name, project)

    def skip_invalid(self, path: str, invalid: Invalid, secret_paths: SecretPaths) -> None:
        errors = [each for each in invalid.diagnostics if each.severity == "error"]
        self.found.skipped.append(Skipped(path, "invalid", errors, secret_paths))

    def manifest_files(self, roots: Sequence[str]) -> Iterator[str]:
        distinct: dict[str, str] = {}
        for root in roots:
            distinct.setdefault(self.fs.real(root), root)
        for root in distinct.values():
            if not is_in_a_bus_folder(os.path.join(root, "agentcookie.toml"), self.fs, self.home):
                yield from (path for path, is_folder in self.entries(root) if path.endswith(".toml") and not is_folder)

    def valid_manifests(self, roots: Sequence[str]) -> Iterator["Checked"]:
        for path in self.manifest_files(roots):
            from contenox_render.inventory.agentcookie.check import check_manifest, read_nodes

            nodes = None
            try:
                nodes = read_nodes(self.source(path), self.fs, self.home)
                yield check_manifest(nodes, self.home)
            except Invalid as invalid:
                self.skip_invalid(path, invalid, declared_paths(nodes, self.home) if nodes else {})

    def add_explicit(self, roots: Sequence[str]) -> None:
        claims: dict[str, list[Checked]] = {}
        for checked in self.valid_manifests(roots):
            claims.setdefault(checked.manifest.name, []).append(checked)
            self.found.warnings.extend(checked.warnings)
        for name, claimants in claims.items():
            paths = list(map(_path_of, claimants))
            if len(claimants) == 1:
                self.add(Project(name, "explicit-manifest", paths[0], dict(claimants[0].secret_paths), claimants[0]))
                continue
            message = f"the name {quote(name)} is claimed by {listing(paths)}"
            for path, checked in zip(paths, claimants, strict=True):
                fault = error("name-collision", checked.manifest.origin.child("name"), message)
                self.found.skipped.append(Skipped(path, "name_collision", [fault], checked.secret_paths))

    def derived_name(self, wanted: str, path: str) -> str:
        if wanted not in self.holders:
            return wanted
        if self.holders[wanted].tier == "explicit-manifest" and f"{wanted}-pp" not in self.holders:
            return f"{wanted}-pp"
        return f"{wanted}-{sha256(os.fsencode(path)).hexdigest()[:6]}"

    def add_derived(self, home: str) -> None:
        folders = self.subfolders(os.path.join(home, "printing-press", "library"))
        for path in sorted(os.path.join(folder, METADATA_NAME) for folder in folders):
            if self.fs.kind(path) == MISSING:
                continue
            from contenox_render.inventory.agentcookie.check import derive_manifest

            try:
                checked = derive_manifest(self.source(path), self.fs.read, home)
            except Invalid as invalid:
                self.skip_invalid(path, invalid, {})
                continue
            name = self.derived_name(checked.manifest.name, path)
            self.add(Project(name, "pp-cli-derived", path, dict(checked.secret_paths), checked))

    def add_bus_folders(self, home: str) -> None:
        for folder in self.subfolders(bus_root(home)):
            from contenox_render.inventory.agentcookie.manifest import SLUG

            if not re.fullmatch(SLUG, name := os.path.basename(folder)):
                continue
            if name not in self.holders:
                self.add(Project(name, "legacy-v1", folder, {}, None))
            self.found.bus_folders.add(folder)
            self.holders[name].secret_paths.setdefault(folder, Origin(self.source(folder)))


def discover(machine: Machine, extra_folders: Sequence[str] = ()) -> FoundProjects:
    """Find all projects. With no home, only `extra_folders` are read; they count from the start folder."""
    scan, home = _Scan(machine), machine.home
    extra_roots = [clean(os.path.join(machine.start, folder)) for folder in extra_folders]
    if home is None:
        scan.add_explicit(extra_roots)
    else:
        own_roots = [os.path.join(home, folder, "manifests") for folder in (STATE_FOLDER, ".config/agentcookie")]
        scan.add_explicit([*own_roots, MACHINE_ROOT, *extra_roots])
        scan.add_derived(home)
        scan.add_bus_folders(home)
    scan.found.projects.sort(key=lambda project: project.name)
    scan.found.skipped.sort(key=lambda skipped: skipped.source)
    return scan.found
