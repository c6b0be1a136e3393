"""Pick a few tools that stand for all others, so that a proof need not try every name."""

from collections.abc import Iterator
from itertools import count

from contenox_render.engine.evaluator import ANY, Evaluator
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.policy import Tool

# Always told apart, and tried first, as they make the most telling examples.
EVERYDAY_TOOLS = (READ_TOOLS[0], WRITE_TOOLS[0], SHELL_TOOL, *READ_TOOLS[1:], *WRITE_TOOLS[1:])


def _unused(name: str, used: set[str]) -> str:
    return next(each for number in count() if (each := f"{name}{number or ''}") not in used)


def unnamed_tool(*evaluators: Evaluator) -> Tool:
    """Return a toolset and a tool that no rule names."""
    named = [tool for each in evaluators for tool in each.indexes_by_tool]
    return _unused("other_toolset", {each[0] for each in named}), _unused("other_tool", {each[1] for each in named})


def common_tool(first: Tool, second: Tool) -> Tool | None:
    """Return the pattern for the tools that both patterns cover, if there are any."""
    if any(ANY not in names and names[0] != names[1] for names in zip(first, second, strict=True)):
        return None
    return filled(first, second)


def filled(pattern: Tool, other: Tool) -> Tool:
    """Return the pattern with each wildcard replaced from `other`."""
    return other[0] if pattern[0] == ANY else pattern[0], other[1] if pattern[1] == ANY else pattern[1]


def general_tools(evaluator: Evaluator, within: Tool = (ANY, ANY)) -> Iterator[Tool]:
    """Return tools such that, whatever call within the pattern a rule decides, it decides the same for one of them.

    That is the most general tool that the rule covers, since no other rule is added on the way there. So a toolset
    that one rule names is never tried with a tool that another names.
    """
    named = sorted(dict.fromkeys((*EVERYDAY_TOOLS, *evaluator.indexes_by_tool, within)), key=lambda t: t.count(ANY))
    unnamed = unnamed_tool(evaluator)
    patterns = filter(None, (common_tool(tool, within) for tool in named))
    return iter(dict.fromkeys(filled(pattern, unnamed) for pattern in patterns))


def tool_classes(*evaluators: Evaluator, within: Tool = (ANY, ANY)) -> Iterator[Tool]:
    """Yield one of each group of tools that the policies treat alike: every `set.*` times every `*.tool`.

    To ask whether a rule can decide some call, `general_tools` is enough.
    """
    named = dict.fromkeys((*EVERYDAY_TOOLS, *(tool for each in evaluators for tool in each.indexes_by_tool)))
    other_toolset, other_tool = unnamed_tool(*evaluators)
    in_any_toolset = [tool for toolset, tool in named if toolset == ANY and tool != ANY] + [other_tool]
    toolsets = [*dict.fromkeys(toolset for toolset, _ in named if toolset != ANY), other_toolset]
    exact = [tool for tool in named if ANY not in tool]
    yield from (tool for tool in exact if common_tool(tool, within))
    for toolset in toolsets if within[0] == ANY else [within[0]]:
        tools = in_any_toolset if within[1] == ANY else [within[1]]
        yield from ((toolset, tool) for tool in tools if (toolset, tool) not in named)
