"""Every path that another tool declares to be a secret."""

from collections.abc import Sequence

from contenox_render.inventory.machine import Machine
from contenox_render.inventory.secrets import DeclaredSecrets, secrets_on
from contenox_render.project import Project


def declared_secrets(project: Project, extra_folders: Sequence[str] = ()) -> DeclaredSecrets:
    """`extra_folders` hold more manifests, and count from the start folder."""
    return secrets_on(Machine.of(project), extra_folders)
