"""Every path that another tool declares to be a secret."""

from collections.abc import Sequence

from attrs import evolve

from contenox_render.inventory.agentcookie.discovery import discover
from contenox_render.inventory.cookie_agent.faults import key_and_reason
from contenox_render.inventory.cookie_agent.load import load_config
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.secret import Secret


def _unreadable(fault: Diagnostic, what: str, detail: str, command: str) -> Diagnostic:
    return evolve(
        fault,
        severity="warning",
        code="unreadable-inventory",
        message=f"cannot tell everything that {what} declares: {detail}",
        help=f"mend it, then check it with contenox-render {command}",
    )


def find_secrets(
    home: str | None, start: str, extra_folders: Sequence[str] = ()
) -> tuple[list[Secret], list[Diagnostic]]:
    """One secret a path, sorted, and a warning for each file that may declare more.

    With no home, neither it nor the machine-wide manifests are read.
    """
    found = discover(home, start, extra_folders)
    secrets = [
        Secret(path, origin, f'agentcookie project "{project.name}"')
        for project in found.projects
        for path, origin in project.secret_paths.items()
    ]
    warnings = []
    for skipped in found.skipped:
        secrets += (Secret(*declared, "a skipped agentcookie manifest") for declared in skipped.secret_paths.items())
        what = "this skipped agentcookie file"
        warnings.append(_unreadable(skipped.errors[0], what, skipped.detail, "agentcookie discover"))

    result, credentials = load_config(home, start)
    secrets += (Secret(origin.source.path, origin, "cookie-agent's config") for origin in credentials)
    if isinstance(result, Diagnostic):
        warnings.append(_unreadable(result, "cookie-agent's config", key_and_reason(result), "cookie-agent config"))

    first_by_path = {secret.path: secret for secret in reversed(secrets)}
    return [first_by_path[path] for path in sorted(first_by_path)], warnings
