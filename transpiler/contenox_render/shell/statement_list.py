"""A list of statements while it is read: the whole text, or one substitution."""

from contenox_render.shell.outline import PLACEHOLDER
from contenox_render.shell.script import Command, Script

OPENERS = {"if", "while", "until", "{", "("}
DIVIDERS = {"then", "elif", "else", "do"}
CLOSERS = {"fi", "done", "esac", "}", ")"}
PIPES = {"|", "|&"}
JOINERS = {"&&", "||", *PIPES}

_CLOSER_OF = {"if": "fi", "while": "done", "until": "done", "for": "done", "case": "esac", "{": "}"}
_BLOCK_OF = {"then": "fi", "elif": "fi", "do": "done", **{closer: closer for closer in _CLOSER_OF.values()}}


class StatementList:
    def __init__(self) -> None:
        self.outline: list[str] = []
        self.compound = False
        self.open_subshells = 0
        self.prefix: str | None = None
        """A `!`, `time` or function header that still lacks its command."""
        self.commands: dict[int, Command] = {}
        """By their place in the outline."""
        self.stray_keyword = False
        self._open_blocks: list[str] = []

    @property
    def last(self) -> str:
        return self.outline[-1] if self.outline else ";"

    @property
    def after_command(self) -> bool:
        return self.last == PLACEHOLDER or self.last in CLOSERS

    def add_reserved(self, *tokens: str) -> None:
        self._track_blocks(tokens[0].split()[0])
        self.outline += tokens
        self.compound = True
        self.prefix = None

    def _track_blocks(self, token: str) -> None:
        if token in _CLOSER_OF:
            self._open_blocks.append(_CLOSER_OF[token])
        elif token in _BLOCK_OF:
            self.stray_keyword |= self._open_blocks[-1:] != [_BLOCK_OF[token]]
            if token in CLOSERS:
                del self._open_blocks[-1:]
        # Some versions of the runtime's parser take it for a command wherever it does not fit, even inside an `if`.
        self.stray_keyword |= token == "else"

    def note_pipes(self, script: Script) -> None:
        """Which command feeds which. The runtime follows text through the simplest pipes, and maybe through others."""
        pipes = {at for at, token in enumerate(self.outline) if token in PIPES}
        for at in pipes:
            is_alone = self.outline[at] == "|" and pipes.isdisjoint((at - 2, at + 2))
            if is_alone and at - 1 in self.commands and at + 1 in self.commands:
                self.commands[at + 1].piped_from = self.commands[at - 1]
            else:
                script.intricate_pipe = True
