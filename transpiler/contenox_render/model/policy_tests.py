"""`policy-tests.toml`: what must stay true of the policies."""

from typing import Annotated, Any, NewType

from attrs import frozen

from contenox_render.model.envelope import Glob, ToolsPattern
from contenox_render.model.origin import Stated
from contenox_render.model.policy import Action
from contenox_render.model.table import Between, Matching, Table

EVERY_POLICY = "*"

PolicyNames = NewType("PolicyNames", tuple[Stated[str], ...])
Arguments = NewType("Arguments", dict[str, Any])
Text = Annotated[str, Matching(r"\s*\S[\s\S]*", "something to try", "it cannot be blank")]
OneTool = Annotated[
    str, Matching(r"[^.*\s]+(?:\.[^*\s]+)?", "one tool", 'write "toolset.tool"; for a pattern, use an [[invariant]]')
]


@frozen(eq=False, repr=False, kw_only=True)
class PolicyTest(Table):
    policy: PolicyNames
    run: Text | None = None
    read: Text | None = None
    write: Text | None = None
    call: OneTool | None = None
    args: Arguments | None = None
    expect: Action


@frozen(eq=False, repr=False, kw_only=True)
class Invariant(Table):
    policy: PolicyNames
    read: Glob | None = None
    write: Glob | None = None
    call: ToolsPattern | None = None
    at_most: Action


@frozen(eq=False, repr=False, kw_only=True)
class PolicyTests(Table):
    version: Annotated[int, Between(1, 1)] = 1
    test: tuple[PolicyTest, ...] = ()
    invariant: tuple[Invariant, ...] = ()


def forms(entry: PolicyTest | Invariant) -> dict[str, str]:
    """The keys that say what is tried. A valid entry has exactly one."""
    written = {name: getattr(entry, name, None) for name in ("run", "read", "write", "call")}
    return {name: text for name, text in written.items() if text is not None}
