"""The ways to start contenox 1.0.0, how each is told its policy, and where it looks that name up.

`exec` imports this module before any work, so it imports nothing.
"""

RUN_FLAG, SESSION_FLAG = "--policy", "--hitl-policy"
UNGATED_FLAG = "--auto"
FALLBACK_POLICY = "default"
"""What decides in a run whose name only the workspace has."""

LOOKUP_ORDER = (("own", "hand-written"), ("home", "hand-written"), ("own", "generated"), ("home", "generated"))
"""The first file of the name wins. An entry point's own folder is home's, unless it reads the workspace."""


class EntryPoint:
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
        """It takes its agent's chain from home, where a run takes it from the workspace."""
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
    """`arguments` are the words after the program."""
    return next((each for each in ENTRY_POINTS if arguments[: len(each.words)] == each.words), None)


def overriding_flag(arguments: list[str]) -> str | None:
    """The first option that would name another policy, or do without one."""
    previous = ""
    for word in arguments:
        # Straight after an option, `--` may be that option's value, and then it ends nothing.
        if word == "--" and (not previous.startswith("-") or (previous.startswith("--") and "=" in previous)):
            return None
        if (flag := word.partition("=")[0]) in (RUN_FLAG, SESSION_FLAG, UNGATED_FLAG):
            return flag
        previous = word
    return None


def with_policy(arguments: list[str], entry_point: EntryPoint, name: str) -> list[str]:
    """The flag comes first, where no word of the user's can make a prompt or a value of it."""
    return [*entry_point.words, entry_point.policy_flag, name, *arguments[len(entry_point.words) :]]
