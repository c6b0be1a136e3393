"""The commands and tools that people kept approving, and never refused."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from contenox_render.analysis.replay.prefixes import Words, every_command, lacks_its_subcommand
from contenox_render.analysis.replay.questions import Questions
from contenox_render.analysis.replay.tally import PastCall
from contenox_render.model.credentials import holds_credential
from contenox_render.model.policy import WILDCARDS, Tool
from contenox_render.targets.contenox.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.targets.contenox.history_rows import UNKNOWN_TOOLSET
from contenox_render.targets.contenox.tools import MISSING_TOOLSETS, built_in_tools, built_in_toolsets

FEWEST_APPROVALS = 3
_LONGEST_PREFIX = 8


class Candidate(NamedTuple):
    tool: Tool
    prefix: Words
    """Of a command; empty for any other tool."""
    approvals: int

    @property
    def entry(self) -> str:
        return " ".join(self.prefix) or ".".join(self.tool)

    @property
    def setting(self) -> Literal["shell.prefix_allowlist", "tools"]:
        return "shell.prefix_allowlist" if self.prefix else "tools"


def _prefixes(approvals: Counter[Words], refused: set[Words]) -> Iterator[Candidate]:
    """Longest first. What is too rare to stand alone counts towards the words that it shares with others."""
    left = approvals.copy()
    for length in range(max(map(len, left), default=0), 0, -1):
        for prefix in [each for each in left if len(each) == length and each not in refused]:
            if left[prefix] < FEWEST_APPROVALS:
                left[prefix[:-1]] += left[prefix]
            elif not lacks_its_subcommand(prefix):
                yield Candidate(SHELL_TOOL, prefix, left[prefix])


def _has_no_axis(tool: Tool) -> bool:
    is_connected = tool[0] not in (*built_in_toolsets(), *MISSING_TOOLSETS, UNKNOWN_TOOLSET)
    if set(tool) & set(WILDCARDS):  # A model may send any name, and an entry for this one would allow every tool.
        return False
    return (is_connected or tool in built_in_tools()) and tool not in (*READ_TOOLS, *WRITE_TOOLS, SHELL_TOOL)


def candidates(questions: Questions, refused: Sequence[PastCall]) -> list[Candidate]:
    """The most approved first."""
    refused_tools: set[Tool] = set()
    refused_prefixes: set[Words] = set()
    for call in (each.call for each in refused):
        refused_tools.add((call.tools, call.tool))
        for words in every_command(call) if call[:2] == SHELL_TOOL else ():
            refused_prefixes.update(words[:length] for length in range(1, _LONGEST_PREFIX))
    commands: Counter[Words] = Counter()
    found = []
    for (tool, prefix), calls in questions.by_subject.items():
        approvals = sum(each.approved for each in calls)
        was_refused = tool in refused_tools or (UNKNOWN_TOOLSET, tool[1]) in refused_tools
        if prefix:
            commands[prefix] = approvals
        elif approvals >= FEWEST_APPROVALS and _has_no_axis(tool) and not was_refused:
            found.append(Candidate(tool, (), approvals))
    found += _prefixes(commands, refused_prefixes)
    showable = (each for each in found if not holds_credential(each.entry))
    return sorted(showable, key=lambda each: (-each.approvals, each.entry))
