"""Which policies let a file tool read a declared secret unasked."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from contenox_render.analysis.readers import file_tool_read
from contenox_render.model.config import Reading
from contenox_render.model.policy import Call, Policy
from contenox_render.model.secret import Secret
from contenox_render.syntax.paths import is_inside
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.evaluator import Evaluator


class Exposure(NamedTuple):
    policy: str
    call: Call


class Exposures:
    """Under both readings, as a secret is exposed if either lets it be read."""

    def __init__(self, builds: Mapping[Reading, Build]) -> None:
        self.workspace = builds["default"].inputs.places.workspace
        self.names: dict[Policy, list[str]] = {}
        for build in builds.values():
            for name in build.enforced_names:
                self.names.setdefault(build.enforced_policy(name), []).append(name)
        self.evaluators = {policy: Evaluator(policy) for policy in self.names}

    def _spellings(self, secret: Secret) -> list[str]:
        """A bus folder is its own source, and what it holds is the secret."""
        paths = [secret.path]
        if is_inside(secret.path, self.workspace):
            paths.append(os.path.relpath(secret.path, self.workspace))
        return paths + [
            f"{path}/secret"
            for path in paths
            if secret.origin.source.path == secret.path and not path.endswith(".toml")
        ]

    def of(self, secret: Secret) -> Iterator[Exposure]:
        spellings = self._spellings(secret)
        for policy, evaluator in self.evaluators.items():
            if call := next(filter(None, (file_tool_read(evaluator, path) for path in spellings)), None):
                yield from (Exposure(name, call) for name in self.names[policy])
