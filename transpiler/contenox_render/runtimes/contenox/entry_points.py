"""The ways to start contenox 1.0.0, how each is told its policy, and where it looks that name up.

An unchanged `exec` imports this module, so it imports nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

RUN_FLAG, SESSION_FLAG = "--policy", "--hitl-policy"
REFUSED_OPTIONS = {
    **dict.fromkeys((RUN_FLAG, SESSION_FLAG), "would replace the policy that exec installs"),
    "--auto": "lets every call skip the policy",
    "--oracle-policy": "runs the oracle under a policy that was not tested",
    **dict.fromkeys(
        ("--data-dir", "--chain"), "loads the agent's tools and their limits from files that were not tested"
    ),
    **dict.fromkeys(("--db", "--workspace-id"), "loads settings and approvals from another place"),
}
"""The options that `exec` refuses, each with what it would do."""
REFUSED_VARIABLES = {
    **dict.fromkeys(
        ("CONTENOX_ACP_CHAIN_PATH", "CONTENOX_ACPX_CHAIN_PATH", "CONTENOX_ACP_FIM_CHAIN_PATH"),
        REFUSED_OPTIONS["--chain"],
    ),
    "CONTENOX_ACP_DB": REFUSED_OPTIONS["--db"],
}
FALLBACK_POLICY = "default"
"""The policy that decides in a run whose policy only the workspace has."""

LOOKUP_ORDER = (("own", "hand-written"), ("home", "hand-written"), ("own", "generated"), ("home", "generated"))
"""The first file of the name wins. An entry point's own folder is home's, unless it reads the workspace."""


class EntryPoint:
    """A subcommand that runs an agent."""

    def __init__(
        self, words: str, policy_flag: str = "", *, reads_workspace: bool = False, starts_missions: bool = False
    ) -> None:
        self.words, self.policy_flag = words.split(), policy_flag
        self.reads_workspace, self.starts_missions = reads_workspace, starts_missions

    @property
    def name(self) -> str:
        return " ".join(self.words)

    @property
    def is_session(self) -> bool:
        """Whether it serves a client, such as an editor. A session takes its agent's tools from home."""
        return self.policy_flag == SESSION_FLAG


PLAIN_RUN = EntryPoint("run", RUN_FLAG)
ENTRY_POINTS = (
    PLAIN_RUN,
    EntryPoint("mission fire", RUN_FLAG),
    EntryPoint("acp", SESSION_FLAG, starts_missions=True),
    EntryPoint("acpx", SESSION_FLAG),
    EntryPoint("beam", SESSION_FLAG, starts_missions=True),
    EntryPoint("serve", SESSION_FLAG, starts_missions=True),
    EntryPoint("chat", reads_workspace=True),
    EntryPoint("events dispatch", reads_workspace=True),
)


def entry_point_of(arguments: list[str]) -> EntryPoint | None:
    """Return the entry point that the words after the program name, if any."""
    return next((each for each in ENTRY_POINTS if arguments[: len(each.words)] == each.words), None)


def option_words(arguments: list[str]) -> "Iterator[str]":
    """Yield the words that a program may take as options: those before the `--` that ends them."""
    previous = ""
    for word in arguments:
        # Straight after an option, `--` may be that option's value, and then it ends nothing.
        if word == "--" and (not previous.startswith("-") or (previous.startswith("--") and "=" in previous)):
            return
        yield word
        previous = word


def refused_option(arguments: list[str], refused: "Container[str]" = REFUSED_OPTIONS) -> str | None:
    """Return the first of the refused options among a program's arguments."""
    return next((name for word in option_words(arguments) if (name := word.partition("=")[0]) in refused), None)


def with_policy(arguments: list[str], entry_point: EntryPoint, name: str) -> list[str]:
    """Add the flag that names a policy. It goes first, so that no word of the user's can take it as a value."""
    return [*entry_point.words, entry_point.policy_flag, name, *arguments[len(entry_point.words) :]]
