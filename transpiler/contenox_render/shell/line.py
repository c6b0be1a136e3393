"""All the commands of a line: those written in it, and those that its wrappers and variables reveal."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.shell.parse import parse
from contenox_render.shell.plain import MAX_LINE_BYTES, WRAPPERS
from contenox_render.shell.script import Command, Script, Word
from contenox_render.shell.wrappers import Payload, may_run_its_input, payloads, printed_texts

_MAX_DEPTH = 4
# Variables and escapes let a line reveal far more text than it holds.
_MAX_REVEALED_CHARACTERS = 5 * MAX_LINE_BYTES
_MAX_VALUES = 8


class _Found(NamedTuple):
    command: Command
    script: Script
    position: int
    """The index in `script.commands` of the command that it is, or that it came from."""
    depth: int
    certain: bool
    may_reach_a_shell: bool
    """What it prints may, by a way that we cannot be sure the runtime follows."""


class ShellLine:
    """A line's commands, with those that the runtime surely sees kept apart from those it may."""

    def __init__(self, line: str) -> None:
        self.script = parse(line)
        self.commands: list[Command] = []
        self.guessed: list[Command] = []
        self.doubt = self.script.doubt
        self.complete = self.script.doubt is None
        """The runtime sees no command outside `commands` and `guessed`."""
        self._budget = _MAX_REVEALED_CHARACTERS
        self._revealed: set[tuple[str, bool]] = set()
        self._pending: deque[_Found] = deque()
        self._add_script(self.script, depth=0, certain=True)
        while self._pending:
            self._visit(self._pending.popleft())

    def _add_script(self, script: Script, *, depth: int, certain: bool) -> None:
        certain = certain and script.doubt is None
        may_pipe = script.intricate_pipe and any(map(may_run_its_input, script.commands))
        for position, command in enumerate(script.commands):
            self._pending.append(_Found(command, script, position, depth, certain, may_pipe))

    def _visit(self, found: _Found) -> None:
        command = found.command
        (self.commands if found.certain else self.guessed).append(command)
        if found.depth >= _MAX_DEPTH or self._budget < 0:
            return
        if command.program in WRAPPERS:
            for payload in payloads(command):
                self._reveal(payload, found)
        if found.may_reach_a_shell:
            for payload in printed_texts(command, "text may reach a shell through a longer pipe or a compound command"):
                self._reveal(payload, found)
        if found.script.assignments and (command.words[0].variable or command.program in WRAPPERS):
            for count, payload in enumerate(_with_values(found)):
                if count == _MAX_VALUES:
                    self._give_up("a variable is assigned too many times")
                    break
                self._reveal(payload, found)

    def _reveal(self, payload: Payload, source: _Found) -> None:
        runs, depth = payload.runs, source.depth + 1
        certain = source.certain and payload.doubt is None
        self.doubt = self.doubt or payload.doubt
        if isinstance(runs, Command):
            if self._afford(sum(len(word.text or "") + 1 for word in runs.words)):
                self._pending.append(source._replace(command=runs, depth=depth, certain=certain))
        elif self._afford(len(runs) + 1) and (runs, certain) not in self._revealed:
            self._revealed.add((runs, certain))
            script = parse(runs)
            if script.doubt:
                self._give_up(script.doubt)
            self._add_script(script, depth=depth, certain=certain)

    def _afford(self, characters: int) -> bool:
        self._budget -= characters
        if self._budget < 0:
            self._give_up("the line hands too much text to other shells")
        return self._budget >= 0

    def _give_up(self, doubt: str) -> None:
        self.doubt = self.doubt or doubt
        self.complete = False


def _with_values(found: _Found) -> Iterator[Payload]:
    """The command again, for each literal value that the line gives to its first `$NAME` word."""
    command, assignments = found.command, found.script.assignments
    index = next((index for index, word in enumerate(command.words) if word.variable in assignments), None)
    if index is None:
        return
    candidates = assignments[command.words[index].variable or ""]
    for value, standalone, commands_before in candidates:
        fields = (value or "").split()
        settled = (
            index == 0 and len(candidates) == len(fields) == 1 and standalone and commands_before <= found.position
        )
        doubt = None if settled else "the runtime may not follow this use of a variable"
        if index and value:
            fields = [value]
        # A value that is unknown still yields, so that the caller's count bounds the work.
        replacement = [Word(field) for field in fields] or [Word(None)]
        words = (*command.words[:index], *replacement, *command.words[index + 1 :])
        yield Payload(Command(words, command.piped_from), doubt if fields else None)
