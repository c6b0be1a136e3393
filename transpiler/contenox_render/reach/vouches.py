"""What the user vouches for about commands and connected tools, and which connected tools to ask about."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from contenox_render.engine.evaluator import ANY, Evaluator
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Tool, pattern_tool
from contenox_render.model.policy_tests import Effect, Effects
from contenox_render.model.text import quote, toml_key
from contenox_render.runtimes.contenox.tools import MISSING_TOOLSETS, built_in_toolsets
from contenox_render.shell.catalogue import Effect as CommandEffect
from contenox_render.shell.catalogue import Program, fill, program_for
from contenox_render.solver.tool_classes import general_tools, unnamed_tool

Words = tuple[str, ...]

# The catalogue's effects, the gravest first, each with the word that a vouch has for it.
_VOUCHED_AS: dict[CommandEffect, Effect] = {
    "runs": "runs",
    "reads": "reads",
    "environment": "reads",
    "tracked": "tracked",
    "writes": "writes",
    "network": "network",
}


class Vouch(NamedTuple):
    """The user's statement that a command or a connected tool has only these effects."""

    subject: str
    """A command's words, or a tools pattern."""
    effects: frozenset[Effect]
    origin: Origin


class Hidden(NamedTuple):
    """An effect that a vouch leaves out, with a command that has it."""

    effect: Effect
    argv: tuple[str, ...]


def vouch_toml(table: str, subject: str, effects: Sequence[Effect] = ()) -> str:
    """Return what to put in `policy-tests.toml` to say that a command or a tool has only these effects."""
    return f"[effects.{table}]\n{toml_key(subject)} = [{', '.join(map(quote, effects))}]"


def shown_effects(words: Words) -> dict[Effect, Words]:
    """Return the effects that no vouch can deny of a command, each with the catalogue's example.

    A build or test tool has none: it runs the project's own code, and whether to trust that is up to the user.
    """
    program = program_for(words)
    if program is None or program.builds:
        return {}
    found: dict[Effect, Words] = {}
    for effect, vouched_as in _VOUCHED_AS.items():
        for argv in examples_of(words, program, effect, file="FILE", url="https://example.com/", command=("id",)):
            found.setdefault(vouched_as, argv)
    return found


def can_vouch(words: Words) -> bool:
    """Whether an empty vouch for this command would count."""
    return not shown_effects(words)


def hidden_by(vouch: Vouch) -> Hidden | None:
    """Return what a vouch for a command wrongly leaves out, or None if the catalogue does not contradict it."""
    if "runs" in vouch.effects:
        return None
    covered = vouch.effects | ({"tracked"} if "reads" in vouch.effects else set())
    shown = shown_effects(tuple(vouch.subject.split()))
    return next((Hidden(effect, argv) for effect, argv in shown.items() if effect not in covered), None)


def examples_of(
    words: Words, program: Program, effect: CommandEffect, *, file: str, url: str, command: Words, needs: Words = ()
) -> Iterator[Words]:
    """Yield the catalogue's examples of an effect that can be made to start with the words.

    With `needs`, only those that hold one of these placeholders.
    """
    extra = words[len(program.words) :]
    for example in program.examples.get(effect, ()):
        if needs and not any(placeholder in word for word in example for placeholder in needs):
            continue
        filled = tuple(fill(example, file=file, url=url, command=command))
        if filled[: len(extra)] == extra:
            yield words + filled[len(extra) :]
        elif program.works_after(extra, effect):
            yield words + filled


class Vouches:
    """The `[effects]` of a `policy-tests.toml`, ready to look up."""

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
        """Return the vouch for the longest command that the words start with."""
        starts = (tuple(words[:length]) for length in range(len(words), 0, -1))
        return next(filter(None, map(self.commands.get, starts)), None)

    def longer_commands(self, words: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Return the longer commands that start with the words, and are vouched to have some effect."""
        with_effects = (each for each, vouch in self.commands.items() if vouch.effects)
        return [each for each in with_effects if len(each) > len(words) and each[: len(words)] == words]

    def for_tool(self, tool: Tool) -> Vouch | None:
        """Return the vouch with the most specific pattern that covers the tool."""
        return next(filter(None, map(self.tools.get, (tool, (tool[0], "*"), ("*", tool[1]), ("*", "*")))), None)


def connected_tools(evaluator: Evaluator, handed: Iterable[str], vouches: Vouches) -> dict[Tool, Tool]:
    """Return one connected tool of each kind that the rules, chains or vouches tell apart, with its name to show."""
    other_toolset, other_tool = unnamed_tool(evaluator)
    known = {*built_in_toolsets(), *MISSING_TOOLSETS}
    toolsets = [name for name in handed if name not in known and not name.startswith("!")]
    patterns = dict.fromkeys(((ANY, ANY), *((name, ANY) for name in toolsets), *vouches.tools))
    tools = (tool for within in patterns for tool in general_tools(evaluator, within) if tool[0] not in known)
    return {(s, t): (ANY if s == other_toolset else s, ANY if t == other_tool else t) for s, t in tools}
