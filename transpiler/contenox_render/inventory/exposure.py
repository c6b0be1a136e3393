"""Find the policies under which a declared secret can be read without asking, by a file tool or by the shell."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.emit.build import Build
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.paths import is_inside
from contenox_render.inventory.secrets import Secret
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL
from contenox_render.model.config import Reading
from contenox_render.model.policy import Call, Policy
from contenox_render.shell.catalogue import reading_commands


def _first_allowed(evaluator: Evaluator, calls: Iterator[Call]) -> Call | None:
    return next((call for call in calls if evaluator.decide(call).action == "allow"), None)


class Exposure(NamedTuple):
    """A policy that allows a call which reads a secret."""

    policy: str
    call: Call


class Exposures:
    """Tells where a file tool may read a secret. It counts if either reading of `agents.toml` allows it."""

    def __init__(self, builds: Mapping[Reading, Build]) -> None:
        self.workspace = builds["default"].inputs.places.workspace
        self.names: dict[Policy, list[str]] = {}
        for build in builds.values():
            for name in build.enforced_names:
                self.names.setdefault(build.enforced_policy(name), []).append(name)
        self.evaluators = {policy: Evaluator(policy) for policy in self.names}

    def _spellings(self, secret: Secret) -> list[str]:
        paths = [secret.path]
        if is_inside(secret.path, self.workspace):
            paths.append(os.path.relpath(secret.path, self.workspace))
        return paths + [f"{path}/secret" for path in paths if secret.is_folder]

    def of(self, secret: Secret) -> Iterator[Exposure]:
        """Yield each policy that exposes the secret."""
        spellings = self._spellings(secret)
        for policy, evaluator in self.evaluators.items():
            calls = (Call(*tool, {"path": path}) for path in spellings for tool in READ_TOOLS)
            if call := _first_allowed(evaluator, calls):
                yield from (Exposure(name, call) for name in self.names[policy])


def shell_readers(build: Build, secrets: Sequence[Secret]) -> dict[str, list[str]]:
    """Return the programs that can print one of the secrets unasked, each with the policies that allow it."""
    first_names: dict[Policy, str] = {}
    for name in (*build.envelopes, *build.enforced_names):
        if build.sandbox(name) is None:  # A sandbox hides home, and every path that the policy denies.
            first_names.setdefault(build.enforced_policy(name), name)
    commands = [words for secret in secrets for words in reading_commands(secret.path)]
    readers: dict[str, list[str]] = {}
    for policy, name in first_names.items():
        calls = (Call(*SHELL_TOOL, {"command": program, "args": args}) for program, *args in commands)
        if call := _first_allowed(Evaluator(policy), calls):
            readers.setdefault(str(call.args["command"]), []).append(name)
    return readers
