"""Find every path that another tool declares to be a secret.

Most machines have neither tool, so the readers of their formats are imported only once there is a file to read.
"""

from collections.abc import Sequence
from typing import NamedTuple

from attrs import evolve

from contenox_render.inventory.agentcookie.discovery import discover
from contenox_render.inventory.cookie_agent.files import config_files, key_and_reason
from contenox_render.inventory.machine import Machine
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import Origin
from contenox_render.project import Project


class Secret(NamedTuple):
    """A file or folder that another tool keeps a secret in."""

    path: str
    """Absolute; or as written, if that is relative or `~user/...`. With no home, `~/...` keeps its `~`."""
    origin: Origin
    """The declaration. Its source is private, so its lines are never quoted."""
    declared_by: str
    is_folder: bool = False
    """Known to be a folder, whose contents are the secret."""


class DeclaredSecrets(NamedTuple):
    """The secrets that were found, and the files that could not be read."""

    secrets: list[Secret]
    """One a path, sorted."""
    warnings: list[Diagnostic]
    """One for each file that may declare more."""


def _unreadable(fault: Diagnostic, what: str, detail: str, command: str) -> Diagnostic:
    return evolve(
        fault,
        severity="warning",
        code="unreadable-inventory",
        message=f"cannot tell everything that {what} declares: {detail}",
        help=f"fix it, then check it with contenox-render {command}",
    )


def secrets_on(machine: Machine, extra_folders: Sequence[str] = ()) -> DeclaredSecrets:
    """Return the secrets that agentcookie and cookie-agent declare on a machine."""
    found = discover(machine, extra_folders)
    secrets = [
        Secret(path, origin, f'agentcookie project "{project.name}"', is_folder=path in found.bus_folders)
        for project in found.projects
        for path, origin in project.secret_paths.items()
    ]
    warnings = []
    for skipped in found.skipped:
        secrets += (Secret(*declared, "a skipped agentcookie manifest") for declared in skipped.secret_paths.items())
        what = "this skipped agentcookie file"
        warnings.append(_unreadable(skipped.errors[0], what, skipped.detail, "agentcookie discover"))

    if config_files(machine):
        from contenox_render.inventory.cookie_agent.load import load_config

        result, credentials = load_config(machine)
        secrets += (Secret(origin.source.path, origin, "cookie-agent's config") for origin in credentials)
        if isinstance(result, Diagnostic):
            warnings.append(_unreadable(result, "cookie-agent's config", key_and_reason(result), "cookie-agent config"))

    first_by_path = {secret.path: secret for secret in reversed(secrets)}
    return DeclaredSecrets([first_by_path[path] for path in sorted(first_by_path)], warnings)


def declared_secrets(project: Project, extra_folders: Sequence[str] = ()) -> DeclaredSecrets:
    """Return the secrets that other tools declare. `extra_folders` hold more manifests."""
    return secrets_on(Machine.of(project), extra_folders)
