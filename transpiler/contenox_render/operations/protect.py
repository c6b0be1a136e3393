"""The rules that keep file tools from the secrets that other tools declare."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.analysis.protection import plan_protection
from contenox_render.analysis.readers import shell_read
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.policy import Policy
from contenox_render.model.secret import Secret
from contenox_render.model.text import listing, visible
from contenox_render.operations.documents import Document
from contenox_render.operations.secrets import declared_secrets
from contenox_render.project import Project
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.evaluator import Evaluator


class ProtectReport(NamedTuple):
    secrets: list[Secret]
    exposed: dict[Secret, str]
    """Each with the glob that covers it."""
    toml: str
    """To append to the workspace's `agents.toml`."""
    by_hand: list[str]
    shell: list[str]
    """What path rules cannot close."""
    warnings: list[Diagnostic]

    def to_json(self) -> Document:
        exposed = [
            {"path": each.path, "glob": glob, "declared_in": each.origin.source.path}
            for each, glob in self.exposed.items()
        ]
        return {"exposed": exposed, "toml": self.toml, "by_hand": self.by_hand, "shell": self.shell}


def _shell_gaps(build: Build, secrets: Sequence[Secret]) -> Iterator[str]:
    first_names: dict[Policy, str] = {}
    for name in (*build.envelopes, *build.enforced_names):
        first_names.setdefault(build.enforced_policy(name), name)
    readers: dict[str, list[str]] = {}
    for policy, name in first_names.items():
        evaluator = Evaluator(policy)
        if call := next(filter(None, (shell_read(evaluator, secret.path) for secret in secrets)), None):
            readers.setdefault(str(call.args["command"]), []).append(name)
    for program, names in readers.items():
        yield (
            f"Under {listing(names, most=4)}, `{program}` runs unasked and could still read a secret: path rules "
            "do not apply to the shell. Take such readers off prefix_allowlist."
        )


def protect(project: Project, add_paths: Sequence[str] = ()) -> ProtectReport:
    secrets, warnings = declared_secrets(project, add_paths)
    toml, globs, by_hand = plan_protection(project.builds(), secrets)
    gaps = list(_shell_gaps(project.build(), secrets))
    toml += "".join(f"\n# {visible(gap)}\n" for gap in gaps if toml)
    return ProtectReport(secrets, globs, toml, by_hand, gaps, warnings)
