"""Shell text as contenox's parser leaves it: its commands, their words, and any doubt about them."""

from typing import NamedTuple

from contenox_render.shell.plain import base_name


class UnparsableError(Exception):
    """The runtime's parser refuses the text in this dialect."""


class Word(NamedTuple):
    """One word of a command, as contenox reads it."""

    text: str | None
    """Without quotes and backslashes; None when the word holds an expansion."""
    literal: bool = False
    """No shell could read it as anything but `text`."""
    variable: str | None = None
    """NAME, when the whole word is `$NAME` or `${NAME}`, quoted or not."""


class Command:
    """A simple command. It has at least one word."""

    def __init__(self, words: tuple[Word, ...], piped_from: "Command | None" = None) -> None:
        self.words = words
        self.piped_from = piped_from
        """The first stage of its pipe, when that is two simple commands and this is the second."""

    @property
    def program(self) -> str | None:
        """The base name of the first word, when that is known."""
        name = self.words[0].text
        return base_name(name) if name else None


class Assignment(NamedTuple):
    """A value that the line gives to a variable; None if it cannot be known."""

    value: str | None
    standalone: bool
    """It is a statement of its own, not the environment of a command."""
    commands_before: int


class Script:
    """The commands and assignments of some shell text, and what keeps it from being a plain chain."""

    def __init__(self, *, parsed: bool = True, obstacle: str | None = None, doubt: str | None = None) -> None:
        self.commands: list[Command] = []
        self.assignments: dict[str, list[Assignment]] = {}
        self.substitutes = False
        self.parsed = parsed
        self.stray_keyword = False
        """It was refused for a reserved word out of place, which some versions of the parser take for a command."""
        self.intricate_pipe = False
        """It has a pipe that is not just two simple commands joined by `|`."""
        self.obstacle = obstacle
        """The first thing that keeps it from being one chain of simple commands, such as "a redirect"."""
        self.doubt = doubt
        """Why the runtime may read it otherwise. Every other field is then a guess."""

    def note_obstacle(self, obstacle: str) -> None:
        self.obstacle = self.obstacle or obstacle

    def note_doubt(self, construct: str) -> None:
        self.doubt = self.doubt or f"the line has {construct}"
