"""Group the past calls that a policy would ask about, in the words that an allowlist entry would use."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import takewhile

from contenox_render.engine.allowlist import fields
from contenox_render.engine.arguments import texts
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.credentials import holds_credential
from contenox_render.model.policy import Call, Tool
from contenox_render.model.text import clip
from contenox_render.replay.tally import PastCall
from contenox_render.runtimes.contenox.history import UNKNOWN_TOOLSET
from contenox_render.runtimes.contenox.tool_access import ToolAccess
from contenox_render.runtimes.contenox.tool_checks import refusal
from contenox_render.shell.catalogue import catalogue, program_for
from contenox_render.shell.line import ShellLine
from contenox_render.shell.plain import base_name

Words = tuple[str, ...]

_PROGRAM = re.compile(r"[\w./+-]{1,100}")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9]{0,19}(?:[:_-][a-z0-9]{1,20}){0,3}")
_MOST_WORDS = 4


def written_words(call: Call) -> list[str]:
    """Return the words of a shell call, split at blanks alone."""
    command, extra = call.args.get("command"), call.args.get("args") or ()
    words = fields(command) if isinstance(command, str) else []
    return [*words, *(fields(extra) if isinstance(extra, str) else texts(extra))] if words else []


@cache
def _programs_with_subcommands() -> frozenset[str]:
    return frozenset(words[0] for words in catalogue() if words[1:] and _SUBCOMMAND.fullmatch(words[1]))


def lacks_its_subcommand(prefix: Words) -> bool:
    """Return whether a prefix is a bare program such as `git`, whose entry would allow every subcommand."""
    program = program_for(prefix)
    return len(prefix) == 1 and prefix[0] in _programs_with_subcommands() and not (program and program.builds)


@lru_cache(maxsize=4096)
def _prefix(words: Words) -> Words:
    if not _PROGRAM.fullmatch(words[0]) or holds_credential(words[0]):
        return ()
    words = (base_name(words[0]) if words[0].startswith("/") else words[0], *words[1:])
    program = program_for(words)
    known = program.words if program else words[:1]
    if program and "runs" not in program.examples and words[0] not in _programs_with_subcommands():
        return known  # What follows `ls` or `mkdir` is an operand.
    more = takewhile(lambda word: _SUBCOMMAND.fullmatch(word) and not holds_credential(word), words[len(known) :])
    return *known, *more


def command_prefix(words: Sequence[str]) -> Words:
    """Return the program and its subcommand words; nothing if the first word is no plain name."""
    return _prefix(tuple(words[:_MOST_WORDS])) if words else ()


def every_command(call: Call) -> Iterator[Words]:
    """Yield the words of each command that a shell call may run, also in a chain or behind a wrapper."""
    words = written_words(call)
    line = ShellLine(" ".join(words))
    spoken = ([word.text or "" for word in command.words] for command in (*line.commands, *line.guessed))
    for each in (words, *spoken):
        if each:
            yield base_name(each[0]) if each[0].startswith("/") else each[0], *each[1:]


_CHECKED_BEFORE_THE_POLICY = (SHELL_TOOL[0], "native-ssh")


def stopped_by(accesses: Sequence[ToolAccess], call: Call) -> str | None:
    """Return the `tools_policies` setting that refuses this call in every chain, before anyone can be asked."""
    if call.tools not in _CHECKED_BEFORE_THE_POLICY:
        return None
    keys = [refusal(access, call) for access in accesses]
    return keys[0] if keys and all(keys) else None


Topic = tuple[Tool, Words]
"""A tool and, for a command, its first words."""


def _topics(past: PastCall) -> list[Topic]:
    """What a call is asked about or denied for. A logged line can have several commands that are."""
    call = past.call
    if call[:2] != SHELL_TOOL:
        return [((call.tools, call.tool), ())]
    commands = past.logged.commands if past.logged else [written_words(call)]
    return [(SHELL_TOOL, prefix) for prefix in dict.fromkeys(map(command_prefix, commands))] or [(SHELL_TOOL, ())]


def _headline(past: PastCall) -> str:
    """`git push` for `git push origin main`, but `python3 -m pytest` whole."""
    (toolset, tool), prefix = _topics(past)[0]
    if prefix:
        return " ".join(prefix[:3] if prefix[1:2] == ("-m",) else prefix[:2])
    if past.logged and (toolset, tool) == SHELL_TOOL:  # No command is the cause: a redirect is, say.
        return clip(past.logged.ruling.why)
    return clip(tool if toolset == UNKNOWN_TOOLSET else f"{toolset}.{tool}")


def most_frequent(calls: Iterable[PastCall], times: Callable[[PastCall], int]) -> list[tuple[str, int]]:
    """Group calls by their command's first words or by their tool, and return the counts, highest first."""
    counts: Counter[str] = Counter()
    for each in calls:
        counts[_headline(each)] += times(each)
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


class Questions:
    """The past calls that the policy would ask about, and how their number compares with what was asked then."""

    def __init__(self, calls: Iterable[PastCall], accesses: Sequence[ToolAccess]) -> None:
        self.before = self.saved = self.added = 0
        self.calls: list[PastCall] = []
        self.by_topic: dict[Topic, list[PastCall]] = {}
        self._spared: dict[PastCall, int] = {}
        for each in calls:
            self.before += each.asked
            if each.decision.action != "approve":
                self.saved += each.asked
                continue
            if each.failed_unasked and stopped_by(accesses, each.call):
                self._spared[each] = each.failed_unasked
            if asks := self.about(each):
                self.added += asks - each.asked
                self.calls.append(each)
                for topic in _topics(each):
                    self.by_topic.setdefault(topic, []).append(each)

    @property
    def now(self) -> int:
        return self.before - self.saved + self.added

    def about(self, call: PastCall) -> int:
        """Return how often the policy would ask about a call, leaving out the times that the tool refuses it first."""
        return call.count - self._spared.get(call, 0)

    def under(self, tool: Tool, prefix: Words) -> list[PastCall]:
        """Return the calls that allowing this tool or prefix could save. A chain may hold the prefix anywhere."""
        found: list[PastCall] = []
        for (their_tool, theirs), calls in self.by_topic.items():
            if their_tool == tool and theirs[: len(prefix)] == prefix:
                found += calls
            elif their_tool == tool:
                found += (each for each in calls if not each.logged and (b"|" in each.packed or b"&" in each.packed))
        return list(dict.fromkeys(found))
