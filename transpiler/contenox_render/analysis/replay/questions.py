"""The questions that a policy would put about past calls, beside those that were put at the time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from contenox_render.analysis.replay.prefixes import Words, command_prefix, written_words
from contenox_render.analysis.replay.tally import PastCall
from contenox_render.model.policy import Call, Tool
from contenox_render.model.text import clip
from contenox_render.targets.contenox.axes import SHELL_TOOL
from contenox_render.targets.contenox.history_rows import UNKNOWN_TOOLSET
from contenox_render.targets.contenox.tool_access import ToolAccess
from contenox_render.targets.contenox.tool_checks import refusal

_CHECKED_BEFORE_THE_POLICY = (SHELL_TOOL[0], "native-ssh")


def stopped_by(accesses: Sequence[ToolAccess], call: Call) -> str | None:
    """The setting that, in every chain, turns this call down before anyone can be asked."""
    if call.tools not in _CHECKED_BEFORE_THE_POLICY:
        return None
    keys = [refusal(access, call) for access in accesses]
    return keys[0] if keys and all(keys) else None


class Questions:
    def __init__(self, calls: Iterable[PastCall], accesses: Sequence[ToolAccess]) -> None:
        self.before = self.saved = self.added = 0
        self.by_subject: dict[tuple[Tool, Words], list[PastCall]] = {}
        """The calls that would be asked about, by their tool and, for a command, its prefix."""
        self._spared: dict[PastCall, int] = {}
        for each in calls:
            self.before += each.asked
            if each.decision.action != "approve":
                self.saved += each.asked
                continue
            call = each.call
            if each.failed_unasked and stopped_by(accesses, call):
                self._spared[each] = each.failed_unasked
            if asks := self.about(each):
                self.added += asks - each.asked
                prefix = command_prefix(written_words(call)) if call[:2] == SHELL_TOOL else ()
                self.by_subject.setdefault(((call.tools, call.tool), prefix), []).append(each)

    @property
    def now(self) -> int:
        return self.before - self.saved + self.added

    def about(self, call: PastCall) -> int:
        """How often the policy would ask: not the times that the tool stopped the call first, and still would."""
        return call.count - self._spared.get(call, 0)

    def under(self, tool: Tool, prefix: Words) -> Iterator[PastCall]:
        """Those that an entry for this tool or prefix could save. A chain may hold the prefix anywhere."""
        for (their_tool, theirs), calls in self.by_subject.items():
            if their_tool == tool and theirs[: len(prefix)] == prefix:
                yield from calls
            elif their_tool == tool:
                yield from (each for each in calls if b"|" in each.packed or b"&" in each.packed)

    def most_asked(self) -> list[tuple[str, int]]:
        counts: Counter[str] = Counter()
        for ((toolset, tool), prefix), calls in self.by_subject.items():
            name = tool if toolset == UNKNOWN_TOOLSET else f"{toolset}.{tool}"
            counts[" ".join(_headline(prefix)) or clip(name)] += sum(map(self.about, calls))
        return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _headline(prefix: Words) -> Words:
    """`git push` for `git push origin main`, but `python3 -m pytest` whole."""
    return prefix[:3] if prefix[1:2] == ("-m",) else prefix[:2]
