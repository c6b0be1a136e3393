"""The connected tools to ask about: there is no list of them, so one stands for each kind."""

from collections.abc import Iterable

from contenox_render.analysis.reach.vouches import Vouches
from contenox_render.analysis.solver.tool_classes import general_tools, unnamed_tool
from contenox_render.model.policy import Tool
from contenox_render.targets.contenox.engine.evaluator import ANY, Evaluator
from contenox_render.targets.contenox.tools import MISSING_TOOLSETS, built_in_toolsets


def connected_tools(evaluator: Evaluator, handed: Iterable[str], vouches: Vouches) -> dict[Tool, Tool]:
    """One for each kind that the rules, the chains or the vouches tell apart, with its name in a report."""
    other_toolset, other_tool = unnamed_tool(evaluator)
    known = {*built_in_toolsets(), *MISSING_TOOLSETS}
    toolsets = [name for name in handed if name not in known and not name.startswith("!")]
    patterns = dict.fromkeys(((ANY, ANY), *((name, ANY) for name in toolsets), *vouches.tools))
    tools = (tool for within in patterns for tool in general_tools(evaluator, within) if tool[0] not in known)
    return {(s, t): (ANY if s == other_toolset else s, ANY if t == other_tool else t) for s, t in tools}
