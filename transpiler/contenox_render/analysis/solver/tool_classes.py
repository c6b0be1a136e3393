"""One tool for each group of tools that some policies treat alike."""

from collections.abc import Iterator
from itertools import count

from contenox_render.model.policy import Tool
from contenox_render.targets.contenox.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.targets.contenox.engine.evaluator import ANY, Evaluator

# Always told apart, and tried first, as they make the most telling examples.
EVERYDAY_TOOLS = (READ_TOOLS[0], WRITE_TOOLS[0], SHELL_TOOL, *READ_TOOLS[1:], *WRITE_TOOLS[1:])


def _unused(name: str, used: set[str]) -> str:
    return next(each for number in count() if (each := f"{name}{number or ''}") not in used)


def tool_classes(*evaluators: Evaluator, within: Tool = (ANY, ANY)) -> Iterator[Tool]:
    """Each named tool, and one unused name to stand for all the others."""
    named = dict.fromkeys((*EVERYDAY_TOOLS, *(tool for each in evaluators for tool in each.indexes_by_tool)))
    other_toolset = _unused("other_toolset", {toolset for toolset, _ in named})
    other_tool = _unused("other_tool", {tool for _, tool in named})
    in_any_toolset = [tool for toolset, tool in named if toolset == ANY and tool != ANY] + [other_tool]
    toolsets = [*dict.fromkeys(toolset for toolset, _ in named if toolset != ANY), other_toolset]
    exact = [tool for tool in named if ANY not in tool]
    yield from (tool for tool in exact if within[0] in (ANY, tool[0]) and within[1] in (ANY, tool[1]))
    for toolset in toolsets if within[0] == ANY else [within[0]]:
        tools = in_any_toolset if within[1] == ANY else [within[1]]
        yield from ((toolset, tool) for tool in tools if (toolset, tool) not in named)
