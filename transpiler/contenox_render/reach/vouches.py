"""What the user vouches for about commands and connected tools, and which connected tools to ask about."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from contenox_render.engine.evaluator import ANY, Evaluator
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Tool, pattern_tool
from contenox_render.model.policy_tests import Effect, Effects
from contenox_render.model.text import quote, toml_key
from contenox_render.runtimes.contenox.tools import MISSING_TOOLSETS, built_in_toolsets
from contenox_render.solver.tool_classes import general_tools, unnamed_tool


class Vouch(NamedTuple):
    subject: str
    """A command's words, or a tools pattern."""
    effects: frozenset[Effect]
    origin: Origin


def vouch_toml(table: str, subject: str) -> str:
    """What to put in `policy-tests.toml` to say that a command or a tool has none of the effects."""
    return f"[effects.{table}]\n{toml_key(subject)} = []"


class Vouches:
    def __init__(self, effects: Effects | None = None) -> None:
        self.commands: dict[tuple[str, ...], Vouch] = {}
        self.tools: dict[Tool, Vouch] = {}
        for words, (listed, origin) in effects.commands.items() if effects else ():
            self.commands[tuple(words.split())] = Vouch(words, frozenset(listed), origin)
        for pattern, (listed, origin) in effects.tools.items() if effects else ():
            toolset, tool = pattern_tool(pattern)
            if toolset in built_in_toolsets():
                message = f"{quote(toolset)} is built in, so what its tools do is known"
                raise Invalid(error("bad-name", origin, message, "remove this vouch", at_key=True))
            self.tools[toolset, tool] = Vouch(pattern, frozenset(listed), origin)

    def for_command(self, words: Sequence[str]) -> Vouch | None:
        """The longest that the words start with."""
        starts = (tuple(words[:length]) for length in range(len(words), 0, -1))
        return next(filter(None, map(self.commands.get, starts)), None)

    def longer_commands(self, words: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Those that start with the words, and are vouched to have some effect."""
        with_effects = (each for each, vouch in self.commands.items() if vouch.effects)
        return [each for each in with_effects if len(each) > len(words) and each[: len(words)] == words]

    def for_tool(self, tool: Tool) -> Vouch | None:
        """The most particular."""
        return next(filter(None, map(self.tools.get, (tool, (tool[0], "*"), ("*", tool[1]), ("*", "*")))), None)


def connected_tools(evaluator: Evaluator, handed: Iterable[str], vouches: Vouches) -> dict[Tool, Tool]:
    """One for each kind that the rules, the chains or the vouches tell apart, with its name in a report."""
    other_toolset, other_tool = unnamed_tool(evaluator)
    known = {*built_in_toolsets(), *MISSING_TOOLSETS}
    toolsets = [name for name in handed if name not in known and not name.startswith("!")]
    patterns = dict.fromkeys(((ANY, ANY), *((name, ANY) for name in toolsets), *vouches.tools))
    tools = (tool for within in patterns for tool in general_tools(evaluator, within) if tool[0] not in known)
    return {(s, t): (ANY if s == other_toolset else s, ANY if t == other_tool else t) for s, t in tools}
