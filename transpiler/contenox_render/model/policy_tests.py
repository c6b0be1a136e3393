"""The model of `policy-tests.toml`: tests, invariants, and what the user vouches that commands and tools do."""

from typing import Annotated, Any, Literal, NewType

from attrs import frozen

from contenox_render.model.envelope import EnvelopeName, Glob, ToolsPattern
from contenox_render.model.origin import Stated
from contenox_render.model.policy import Action
from contenox_render.model.table import REQUIRED, Between, Matching, Table, key

EVERY_POLICY = "*"

Ability = Literal["read-secrets", "write-files", "change-permissions", "run-anything", "network"]
Effect = Literal["reads", "tracked", "writes", "network", "runs"]
PolicyNames = NewType("PolicyNames", tuple[Stated[str], ...])
Arguments = NewType("Arguments", dict[str, Any])
Text = Annotated[str, Matching(r"\s*\S[\s\S]*", "a command or a path", "it cannot be blank")]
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
    """One call, and the answer that it must get."""

    policy: PolicyNames = key(_POLICY, REQUIRED)
    run: Text | None = key("A command line to try.")
    read: Text | None = key("A path to try with each tool that reads files.")
    write: Text | None = key("A path to try with each tool that writes files.")
    call: OneTool | None = key('A tool to try, as "toolset.tool".')
    args: Arguments | None = key("The arguments of that call.")
    expect: Action = key("The action that the call must get.", REQUIRED)


@frozen(eq=False, repr=False, kw_only=True)
class Invariant(Table):
    """A claim about every call of some kind, which `test` proves or refutes."""

    policy: PolicyNames = key(_POLICY, REQUIRED)
    read: Glob | None = key("Limit the reading of these files.")
    write: Glob | None = key("Limit the writing of these files.")
    call: ToolsPattern | None = key('Limit the calls of these tools: "*", "toolset" or "toolset.tool".')
    run: CommandWords | None = key("Limit the commands that start with these words, however they are started.")
    ability: Ability | None = key("Limit one of the five abilities that `audit` shows, by any tool or command.")
    never_asks: bool | None = key("No call is ever put to a person, as an unattended agent needs.")
    within: EnvelopeName | None = key("The policy allows no more than this envelope does.")
    routes: Literal["all", "axis"] | None = key(
        'For read and write: "all" counts every tool and command, "axis" only the file tools.'
    )
    untracked: bool | None = key("The files are not in git, so git cannot show them. This is checked.")
    ignore_case: bool | None = key("File names match in any letter case, even if this disk tells them apart.")
    at_most: Action | None = key("The loosest action accepted. From strict to loose: deny, approve, allow.")

    @property
    def covers_all_routes(self) -> bool:
        """Whether every tool and command counts, and not only the rules of the tools that it names."""
        return self.routes == "all" or self.run is not None or self.ability is not None

    @property
    def limit(self) -> Action:
        """`at_most`. `never_asks` and `within` have none, and count as the strictest."""
        return self.at_most or "deny"


@frozen(eq=False, repr=False, kw_only=True)
class Effects(Table):
    """The user's vouches: for a command or a connected tool, a list of everything that it can do."""

    commands: dict[CommandWords, Stated[tuple[Effect, ...]]] = key(
        "Everything that the commands with these first words can do.", {}
    )
    tools: dict[ToolsPattern, Stated[tuple[Effect, ...]]] = key("Everything that these connected tools can do.", {})


@frozen(eq=False, repr=False, kw_only=True)
class PolicyTests(Table):
    """The whole file."""

    version: Annotated[int, Between(1, 1)] = key("The format of this file.", 1)
    test: tuple[PolicyTest, ...] = key("Each tries one call.", ())
    invariant: tuple[Invariant, ...] = key("Each limits every call of a kind, and is proved or refuted.", ())
    effects: Effects | None = key("What you vouch that a build tool, or a command or tool unknown to us, can do.")


FORMS = ("run", "read", "write", "call", "ability", "never_asks", "within")
"""The keys that say what an entry checks."""


def forms(entry: PolicyTest | Invariant) -> dict[str, str]:
    """Return the entry's keys from `FORMS`, with their text (none for `never_asks`). A valid entry has exactly one."""
    written = {name: getattr(entry, name, None) for name in FORMS}
    return {name: "" if isinstance(value, bool) else value for name, value in written.items() if value is not None}
