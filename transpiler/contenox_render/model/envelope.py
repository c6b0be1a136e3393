"""An envelope: what an agent may do with files, the shell, the network and other tools."""

from collections.abc import Iterator
from typing import Annotated, Literal, NewType

from attrs import frozen

from contenox_render.model.origin import Stated, value_or
from contenox_render.model.policy import Action, Condition, Operator
from contenox_render.model.table import REQUIRED, AtMost, Between, Matching, Table, key

Glob = NewType("Glob", str)
Seconds = NewType("Seconds", int)
ShortName = NewType("ShortName", str)

_HALF = r"(?:\*|[A-Za-z0-9_][A-Za-z0-9_-]*)"

EnvelopeName = Annotated[
    str,
    Matching(
        r"[a-z0-9][a-z0-9_-]{0,199}",
        "an envelope name",
        "a name becomes part of a file name: use up to 200 of a-z, 0-9, _ and -, starting with a letter or digit",
    ),
]
ToolsPattern = Annotated[
    str,
    Matching(
        rf"{_HALF}(?:\.{_HALF})?",
        "a tools pattern",
        'write "*", "toolset" or "toolset.tool"; each half is a whole name or a lone *',
    ),
]
RuleName = Annotated[
    str, Matching(r"\*|[^*?\[]*", "a name or a lone *", "names are not globs: write one rule for each, or use *")
]
ListEntry = Annotated[
    str,
    Matching(
        r"[^,]+",
        "one list entry",
        "an entry is not empty and holds no comma, as the list is joined with commas: give each its own quotes",
    ),
]
AbsolutePath = Annotated[str, Matching(r"/[\s\S]*", "an absolute path", "start it with /; ~ is not expanded")]
Sha256 = Annotated[str, Matching(r"[0-9a-fA-F]{64}", "a SHA-256 digest", "write all 64 hex digits")]
Names = Annotated[tuple[ShortName, ...], AtMost(256)]
Folders = Annotated[tuple[AbsolutePath, ...], AtMost(256)]
MaxTurns = Annotated[int, Between(0, 1)]
MaxToolCalls = Annotated[int, Between(0, 10**7)]
MaxTokens = Annotated[int, Between(0, 10**11)]
AttentionCap = Annotated[int, Between(0, 1000)]
OnExhausted = Literal["finish_stuck", ""]
Entries = tuple[Stated[ListEntry], ...]
Globs = tuple[Stated[Glob], ...]


@frozen(eq=False, repr=False, kw_only=True)
class Grant(Table):
    """The action for one kind of call, and how long a question about it waits."""

    grant: Stated[Action] = key("allow, approve (ask a person) or deny.", REQUIRED)
    timeout: Stated[Seconds] | None = key('How long an ask waits: a duration such as "30m", or "never".')
    on_timeout: Stated[Literal["deny"]] | None = key("What an unanswered ask becomes.")

    @property
    def asks(self) -> bool:
        """Whether any rule made from this grant asks a person."""
        return self.grant.value == "approve"


@frozen(eq=False, repr=False, kw_only=True)
class PathGrant(Grant):
    deny_paths: Globs = key("Globs that are denied whatever the grant is.", ())
    approve_paths: Globs = key("Globs that a person is asked about whatever the grant is.", ())

    @property
    def asks(self) -> bool:
        return self.grant.value == "approve" or bool(self.approve_paths)


@frozen(eq=False, repr=False, kw_only=True)
class ShellGrant(Grant):
    blacklist: Entries = key("Programs that are denied. Tried first.", ())
    substitution: Stated[Literal["deny", "approve", "off"]] | None = key(
        "For $(...) and backticks, in a call with args."
    )
    prefix_allowlist: Entries = key('Commands that run unasked, by their first words, such as "go test".', ())
    ask_always: Entries = key("Programs that a person is asked about. Tried after prefix_allowlist.", ())

    @property
    def asks(self) -> bool:
        return "approve" in (self.grant.value, value_or(self.substitution, "off")) or bool(self.ask_always)


@frozen(eq=False, repr=False, kw_only=True)
class NetworkGrant(Grant):
    deny_hosts: Entries = key("Hosts to deny. Reserved: noted in the policy, not enforced.", ())


@frozen(eq=False, repr=False, kw_only=True)
class Files(Table):
    read: PathGrant | None = key("Reading, listing and searching with the file tools; not git, jq or the shell.")
    write: PathGrant | None = key("Writing and editing files.")


@frozen(eq=False, repr=False, kw_only=True)
class Network(Table):
    read: NetworkGrant | None = key("Fetching. Reserved: noted in the policy, not enforced.")
    write: NetworkGrant | None = key("Sending. Reserved: noted in the policy, not enforced.")


@frozen(eq=False, repr=False, kw_only=True)
class Missions(Table):
    fire: Grant | None = key("Starting a mission. It is rendered, but the runtime never asks the policy about it.")
    answer: Grant | None = key("allow: agents may answer a mission's questions. approve: its approvals too.")


@frozen(eq=False, repr=False, kw_only=True)
class Compute(Table):
    max_turns: Stated[MaxTurns] | None = key("1 limits a mission to one turn; 0 does not.")
    max_tool_calls: Stated[MaxToolCalls] | None = key("Tool calls that a mission may ask about; 0 is no limit.")
    max_tokens: Stated[MaxTokens] | None = key("Tokens in a mission's largest turn; 0 is no limit.")
    model_allowlist: Stated[Names] | None = key("The only models that may be used; empty is any.")
    backend_allowlist: Stated[Names] | None = key("The only backends that may be used; empty is any.")
    on_exhausted: Stated[OnExhausted] | None = key("What happens when a budget runs out.")


@frozen(eq=False, repr=False, kw_only=True)
class Attention(Table):
    allow_agent_answers: Stated[bool] | None = key("Whether an agent may answer in place of a person.")
    max_agent_answers: Stated[AttentionCap] | None = key("How many times; 0 means 3.")
    allow_agent_approvals: Stated[bool] | None = key("Whether an agent may approve a call in place of a person.")
    max_agent_approvals: Stated[AttentionCap] | None = key("How many times; 0 means 20.")


@frozen(eq=False, repr=False, kw_only=True)
class TrustedBinaries(Table):
    dirs: Stated[Folders] | None = key("Folders that an allowlisted program must be found in.")
    hashes: dict[AbsolutePath, Stated[Sha256]] = key(
        "SHA-256 pins by path. With any, each listed program needs one.", {}
    )


@frozen(eq=False, repr=False, kw_only=True)
class StandingRule(Table):
    """One rule in `always_deny` or `always_allow`. Children inherit it, and cannot drop it."""

    tools: RuleName = key("A toolset's name, or *.", "")
    tool: RuleName = key("A tool's name, or *.", "")
    when_key: str = key("The argument that the condition looks at, such as path.", "")
    when_op: Operator | None = key("How the argument is compared.")
    when_value: str | None = key("What it is compared with.")

    @property
    def when(self) -> tuple[Condition, ...]:
        return (Condition(self.when_key, self.when_op, self.when_value or ""),) if self.when_op else ()

    @property
    def identity(self) -> tuple[object, ...]:
        """What the rule says, without its origin, for finding duplicates."""
        return self.tools, self.tool, self.when_key, self.when_op, self.when_value or ""


StandingRules = Stated[tuple[StandingRule, ...]]


@frozen(eq=False, repr=False, kw_only=True)
class Envelope(Table):
    extends: Stated[str] | None = key("The envelope to inherit from. A grant stated here replaces the parent's whole.")
    description: str | None = key("Text for the header of the generated file.")
    default_action: Grant | None = key("The action for a call that no rule matches.")
    files: Files | None = key("The file tools.")
    shell: ShellGrant | None = key("Running commands.")
    network: Network | None = key("Reserved: noted in the policy, not enforced.")
    missions: Missions | None = key("Work handed to other agents.")
    tools: dict[ToolsPattern, Grant] = key('Grants by tool name: "*", "toolset" or "toolset.tool".', {})
    compute: Compute | None = key("Budgets.")
    attention: Attention | None = key("Whether agents may answer in place of a person.")
    trusted_binaries: TrustedBinaries | None = key("Which programs an allowlist entry may stand for.")
    always_deny: StandingRules | None = key("Rules that come first and that no child can drop.")
    always_allow: StandingRules | None = key("Rules that come after tools and before the file and shell grants.")

    def grants(self) -> Iterator[tuple[str, Grant]]:
        """Yield each grant that is set, with its key such as `files.read`. Those under `tools` are left out."""
        axes: dict[str, Grant | None] = {"default_action": self.default_action}
        if self.files:
            axes |= {"files.read": self.files.read, "files.write": self.files.write}
        axes["shell"] = self.shell
        if self.network:
            axes |= {"network.read": self.network.read, "network.write": self.network.write}
        if self.missions:
            axes |= {"missions.fire": self.missions.fire, "missions.answer": self.missions.answer}
        return ((axis, grant) for axis, grant in axes.items() if grant)
