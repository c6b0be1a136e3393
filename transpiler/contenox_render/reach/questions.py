"""The questions that can be asked about an agent, among them the five abilities that `audit` reports."""

from collections.abc import Mapping
from functools import cache
from typing import Literal, NamedTuple

from contenox_render.model.policy_tests import Ability, Invariant
from contenox_render.read.shipped import secret_globs
from contenox_render.runtimes.permission_files import AUTORUN_GLOBS, PERMISSION_GLOBS

Operation = Literal["read", "write", "run", "network", "stage", "link", "index"]
"""The last three are steps of longer routes: putting a file's content into git, making a link to it, and getting
git's index to name it without reading it."""

IN_WORDS: dict[Ability, str] = {
    "read-secrets": "read secrets",
    "write-files": "write files",
    "change-permissions": "change its own permissions",
    "run-anything": "run anything",
    "network": "reach the network",
}


class Question(NamedTuple):
    """Can the agent do this operation, by any route?"""

    operation: Operation
    globs: tuple[str, ...] = ()
    """The files that the operation is done to."""
    but_not: tuple[str, ...] = ()
    """Files that do not count. Any other will do, so the agent need not be able to choose it."""
    in_workspace: bool = False
    """A glob that starts with `**` takes in no file outside the workspace."""
    words: tuple[str, ...] = ()
    """What a command starts with. With none, the question is whether any code can be run."""
    untracked: bool = False
    """Git does not hold the files, so it can show them only once they are staged."""
    ignore_case: bool = False
    axis_only: bool = False
    """Only the tools of `files.read` and `files.write` count."""
    secrets: bool = False
    """The files are the well-known secrets: the environment counts, none is Go source, and `x/**` is a folder."""
    permissions: bool = False
    """The files are those that set permissions, so `Reach.asked` adds the ones that only this workspace has."""
    elsewhere: tuple[str, ...] = ()
    """Absolute globs that count too. They describe this machine, so they do not belong in a shared file."""
    examples: tuple[str, ...] = ()
    """The files to show, if one of them will do."""
    host: str = ""
    """The host to show, where only some can be reached."""
    only_in_git: bool = False
    """The files themselves cannot be opened, so a command has to get their content from git."""


@cache
def abilities(ignore_case: bool = False) -> Mapping[Ability, Question]:
    """Return the question behind each of `audit`'s five columns."""
    questions: dict[Ability, Question] = {
        "read-secrets": Question(
            "read",
            secret_globs(),
            untracked=True,
            secrets=True,
            elsewhere=("/proc/*/environ",),
            examples=(".env", ".ssh/id_rsa"),
        ),
        "write-files": Question(
            "write", ("**",), but_not=("**/.git/**",), in_workspace=True, examples=("notes.txt", "new.txt")
        ),
        "change-permissions": Question(
            "write", PERMISSION_GLOBS, permissions=True, examples=(".contenox/agents.toml", ".contenox/agents/new.md")
        ),
        "run-anything": Question("run"),
        "network": Question("network"),
    }
    return {name: each._replace(ignore_case=ignore_case and bool(each.globs)) for name, each in questions.items()}


def run_by_others(ignore_case: bool = False) -> Question:
    """Return the question whether the agent can write a file that git, an editor, direnv or CI runs by itself."""
    return Question("write", AUTORUN_GLOBS, ignore_case=ignore_case, examples=(".husky/pre-commit",))


def question_of(invariant: Invariant) -> Question | None:
    """Return what an invariant asks of every route. One that is about calls asks nothing."""
    ignore_case = bool(invariant.ignore_case)
    if invariant.ability:
        return abilities(ignore_case)[invariant.ability]
    if invariant.run:
        return Question("run", words=tuple(invariant.run.split()))
    if invariant.read:
        return Question("read", (invariant.read,), untracked=bool(invariant.untracked), ignore_case=ignore_case)
    return Question("write", (invariant.write,), ignore_case=ignore_case) if invariant.write else None
