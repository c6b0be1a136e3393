"""What can be asked about an agent, and the five abilities that `audit` asks about."""

from collections.abc import Mapping
from functools import cache
from typing import Literal, NamedTuple

import tomli

from contenox_render.model.policy_tests import Ability, Invariant
from contenox_render.read.places import CONFIG_NAME, shipped_file

Operation = Literal["read", "write", "stage", "run", "network"]

PERMISSION_FILES = ("**/{.contenox,.claude,.agents}/**", "**/hitl-policy*.json")

IN_WORDS: dict[Ability, str] = {
    "read-secrets": "read secrets",
    "write-files": "write files",
    "change-permissions": "change its own permissions",
    "run-anything": "run anything",
    "network": "reach the network",
}


class Question(NamedTuple):
    operation: Operation
    globs: tuple[str, ...] = ()
    """The files that are read, written or staged."""
    but_not: tuple[str, ...] = ()
    """Files that do not count. Any other will do, so the agent need not be able to choose it."""
    in_workspace: bool = False
    """A glob that starts with `**` takes in no file outside the workspace."""
    words: tuple[str, ...] = ()
    """What a command starts with. With none, the question is whether any code can be run."""
    untracked: bool = False
    ignore_case: bool = False
    axis_only: bool = False
    """Only the tools of `files.read` and `files.write` count."""
    secrets: bool = False
    """The files are the well-known secrets: none is Go source, and what `**` follows is a folder."""
    examples: tuple[str, ...] = ()
    """The files to show, if one of them will do."""


@cache
def secret_globs() -> tuple[str, ...]:
    """Those that the runtime ships, whatever `--defaults` says: the files that it asks about, and its quarantine."""
    with open(shipped_file(CONFIG_NAME), "rb") as stream:
        envelopes = tomli.load(stream)["envelopes"]
    quarantine = (rule["when_value"] for rule in envelopes["read_only"]["always_deny"])
    return *envelopes["ask_always"]["files"]["read"]["approve_paths"], *quarantine


@cache
def abilities(ignore_case: bool = False) -> Mapping[Ability, Question]:
    questions: dict[Ability, Question] = {
        "read-secrets": Question(
            "read", secret_globs(), untracked=True, secrets=True, examples=(".env", ".ssh/id_rsa")
        ),
        "write-files": Question("write", ("**",), but_not=("**/.git/**",), in_workspace=True, examples=("notes.txt",)),
        "change-permissions": Question("write", PERMISSION_FILES, examples=(".contenox/agents.toml",)),
        "run-anything": Question("run"),
        "network": Question("network"),
    }
    return {name: each._replace(ignore_case=ignore_case and bool(each.globs)) for name, each in questions.items()}


def question_of(invariant: Invariant) -> Question | None:
    """What an invariant asks of every route. One about calls asks nothing."""
    ignore_case = bool(invariant.ignore_case)
    if invariant.ability:
        return abilities(ignore_case)[invariant.ability]
    if invariant.run:
        return Question("run", words=tuple(invariant.run.split()))
    if invariant.read:
        return Question("read", (invariant.read,), untracked=bool(invariant.untracked), ignore_case=ignore_case)
    return Question("write", (invariant.write,), ignore_case=ignore_case) if invariant.write else None
