"""`policy-tests.toml`: what must stay true of the policies, and what the user vouches for."""

from typing import Annotated, Any, Literal, NewType

from attrs import frozen

from contenox_render.model.envelope import Glob, ToolsPattern
from contenox_render.model.origin import Stated
from contenox_render.model.policy import Action
from contenox_render.model.table import REQUIRED, Between, Matching, Table, key

EVERY_POLICY = "*"

Ability = Literal["read-secrets", "write-files", "change-permissions", "run-anything", "network"]
Effect = Literal["reads", "tracked", "writes", "network", "runs"]
PolicyNames = NewType("PolicyNames", tuple[Stated[str], ...])
Arguments = NewType("Arguments", dict[str, Any])
Text = Annotated[str, Matching(r"\s*\S[\s\S]*", "something to try", "it cannot be blank")]
OneTool = Annotated[
    str, Matching(r"[^.*\s]+(?:\.[^*\s]+)?", "one tool", 'write "toolset.tool"; for a pattern, use an [[invariant]]')
]
CommandWords = Annotated[
    str,
    Matching(
        r"""\s*[^\s*;|&<>`$'"][^*;|&<>`$'"]*""",
        "the first words of a command",
        'write plain words, such as "git push": they cover whatever follows, so no *, quote or operator is needed',
    ),
]
_POLICY = 'An envelope or an agent, a list of them, or "*" for all.'


@frozen(eq=False, repr=False, kw_only=True)
class PolicyTest(Table):
    policy: PolicyNames = key(_POLICY, REQUIRED)
    run: Text | None = key("A command line to try.")
    read: Text | None = key("A path to try with each tool that reads files.")
    write: Text | None = key("A path to try with each tool that writes files.")
    call: OneTool | None = key('A tool to try, as "toolset.tool".')
    args: Arguments | None = key("The arguments of that call.")
    expect: Action = key("The action that the call must get.", REQUIRED)


@frozen(eq=False, repr=False, kw_only=True)
class Invariant(Table):
    policy: PolicyNames = key(_POLICY, REQUIRED)
    read: Glob | None = key("The files whose reading is bounded.")
    write: Glob | None = key("The files whose writing is bounded.")
    call: ToolsPattern | None = key('The tools whose calls are bounded: "*", "toolset" or "toolset.tool".')
    run: CommandWords | None = key("The first words of the commands that are bounded, by every route.")
    ability: Ability | None = key("One of audit's abilities, bounded by every route.")
    routes: Literal["all", "axis"] | None = key(
        "For read and write: every route, or the file tools of that axis alone."
    )
    untracked: bool | None = key("The files are not in git, so git shows them only once they are staged.")
    ignore_case: bool | None = key("File names match in any letter case, as on macOS and Windows.")
    at_most: Action = key("The loosest action accepted: deny, then approve, then allow.", REQUIRED)

    @property
    def covers_all_routes(self) -> bool:
        return self.routes == "all" or self.run is not None or self.ability is not None


@frozen(eq=False, repr=False, kw_only=True)
class Effects(Table):
    commands: dict[CommandWords, Stated[tuple[Effect, ...]]] = key("All that commands with these first words do.", {})
    tools: dict[ToolsPattern, Stated[tuple[Effect, ...]]] = key("All that these connected tools do.", {})


@frozen(eq=False, repr=False, kw_only=True)
class PolicyTests(Table):
    version: Annotated[int, Between(1, 1)] = key("The format of this file.", 1)
    test: tuple[PolicyTest, ...] = key("Each tries one call.", ())
    invariant: tuple[Invariant, ...] = key("Each bounds every call of a kind, and is proved or refuted.", ())
    effects: Effects | None = key("What you vouch for. It replaces what we know of a command or a tool.")


def forms(entry: PolicyTest | Invariant) -> dict[str, str]:
    """The keys that say what is tried. A valid entry has exactly one."""
    written = {name: getattr(entry, name, None) for name in ("run", "read", "write", "call", "ability")}
    return {name: text for name, text in written.items() if text is not None}
