"""A shell call, and the four operators that look at it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from contenox_render.shell.line import ShellLine, could_spell
from contenox_render.shell.script import Command
from contenox_render.shell.wrappers import WRAPPERS
from contenox_render.targets.contenox.engine.allowlist import Allowlist, comparable_words, fields
from contenox_render.targets.contenox.engine.allowlist_misses import near_miss, quoted
from contenox_render.targets.contenox.engine.arguments import texts

__all__ = ["NO", "YES", "Allowlist", "ShellCall", "Truth", "call_for_line"]

_SHELL_ON = frozenset({"true", "1", "yes", "y", "on"})
_SUBSTITUTION_MARK = re.compile(r"`|[$<>]\(|\$\[|\$\{\}")
_CONTROL_MARK = re.compile(rf"{_SUBSTITUTION_MARK.pattern}|[;|&><\n\r]")
_CONTINUATION = re.compile(r"\\\r?\n|\x00")
_HIDDEN_MARK = re.compile(rf"{_SUBSTITUTION_MARK.pattern}|\$\{{[\s|]")
_JOINER = re.compile(r"\||&&")
_SHELL_SYNTAX = re.compile(r"""[;|&<>()`$'"\\*?\[\]{}~\n\r]|(?<!\S)#|^\s*[A-Za-z_]\w*=""")
# These run their arguments or change the shell's state, so an entry says little about what they do.
_NEVER_IN_A_CHAIN = WRAPPERS | frozenset(
    fields(
        "exec env command builtin nohup setsid timeout watch time sudo doas su find export set unset"
        " readonly local alias unalias declare typeset trap shift getopts ulimit umask"
    )
)
_COMMAND_NOT_TEXT = "`command` is not a string"


class Truth(NamedTuple):
    """Whether a condition holds. When not certain, that is a best guess."""

    holds: bool
    certain: bool


YES, NO = Truth(holds=True, certain=True), Truth(holds=False, certain=True)


def call_for_line(line: str) -> dict[str, object]:
    """The arguments that a model would send to run this line."""
    words = fields(line)
    if not words or _SHELL_SYNTAX.search(line) or words[0] == "!":
        return {"command": line, "shell": True}
    return {"command": words[0], "args": words[1:]}


class ShellCall:
    """One call's arguments. The line is parsed when an operator first needs it, and only once."""

    def __init__(self, args: Mapping[str, object]) -> None:
        self._args = args
        command, extra, shell = args.get("command", ""), args.get("args"), args.get("shell")
        self._well_typed = isinstance(command, str)
        self._command = command if isinstance(command, str) else ""
        self._extra = fields(extra) if isinstance(extra, str) else texts(extra) if isinstance(extra, list) else ()
        self._shell = shell is True or (isinstance(shell, str) and shell.lower() in _SHELL_ON)
        self._cached_parse: ShellLine | None = None

    @property
    def doubt(self) -> str | None:
        """Why the line could not be read reliably."""
        return self._parsed.doubt if self._well_typed else _COMMAND_NOT_TEXT

    def runs_any(self, names: frozenset[str]) -> Truth:
        """`command_blacklist` and `command_ask_always`."""
        leading = fields(self._command.rpartition("/")[2])
        if leading and leading[0] in names:
            return YES
        if not self._well_typed:
            return Truth(holds=False, certain=False)
        if not could_spell(self._line, names):
            return NO
        line = self._parsed
        if any(command.program in names for command in line.commands):
            return YES
        if any(command.program in names for command in line.guessed):
            return Truth(holds=True, certain=False)
        return Truth(holds=False, certain=line.complete)

    def substitutes(self) -> Truth:
        """`no_command_substitution`, which despite its name holds when there is one."""
        if any(_SUBSTITUTION_MARK.search(text) for value in self._args.values() for text in texts(value)):
            return YES
        # Without a mark, only a continued line, a NUL or bash 5.3's `${ command; }` can hide one.
        if not _HIDDEN_MARK.search(_CONTINUATION.sub("", self._line)):
            return NO
        script = self._parsed.script
        return Truth(script.substitutes, certain=script.doubt is None)

    def allowlisted(self, allowlist: Allowlist) -> Truth:
        """`command_prefix_allowlist`."""
        if not self._well_typed:
            return Truth(holds=False, certain=False)
        words = self._words
        if not self._shell and allowlist.covering(words) and not any(map(_CONTROL_MARK.search, words)):
            return self._nothing_else_runs(allowlist)
        if not _JOINER.search(_CONTINUATION.sub("", self._line)):
            return NO
        script = self._parsed.script
        holds = self._chain_obstacle() is None and all(
            allowlist.covering(comparable_words(command)) for command in script.commands
        )
        # Any doubt without one of these characters is about something that no chain may have.
        return Truth(holds, certain=script.doubt is None or not any(hint in self._line for hint in "\\\0#"))

    def allowlist_miss(self, allowlist: Allowlist) -> str | None:
        """Why the allowlist does not hold, when it came close."""
        if self.allowlisted(allowlist).holds:
            return None
        line = self._parsed
        commands = [*line.commands, *line.guessed]
        word_lists = [[word.text or "$..." for word in command.words] for command in commands if command.program]
        return near_miss(allowlist, word_lists or [self._words], self._obstacle(allowlist))

    @property
    def _words(self) -> list[str]:
        return [*fields(self._command), *self._extra]

    @property
    def _line(self) -> str:
        """Empty when the call has no line."""
        if not self._extra:
            return self._command
        return " ".join([self._command, *self._extra]) if self._shell else ""

    @property
    def _parsed(self) -> ShellLine:
        if self._cached_parse is None:
            self._cached_parse = ShellLine(self._line)
        return self._cached_parse

    def _nothing_else_runs(self, allowlist: Allowlist) -> Truth:
        line = self._parsed
        if not all(_is_cleared(command, allowlist) for command in line.commands):
            return NO
        if not all(_is_cleared(command, allowlist) for command in line.guessed):
            return Truth(holds=False, certain=False)
        return Truth(holds=True, certain=line.complete)

    def _chain_obstacle(self) -> str | None:
        """What keeps the line from being a chain that an allowlist can cover."""
        script = self._parsed.script
        if not script.parsed:
            return "the line cannot be parsed"
        if script.substitutes:
            return "the line has a substitution"
        if script.obstacle:
            return f"the line has {script.obstacle}"
        if len(script.commands) < 2:
            return "a single command sent with shell on never matches"
        for command in script.commands:
            if not all(word.literal for word in command.words):
                return "the line has an expansion, a wildcard or a backslash"
            if command.program in _NEVER_IN_A_CHAIN:
                return f"{quoted([command.program or ''])} never matches as part of a longer line"
        return None

    def _obstacle(self, allowlist: Allowlist) -> str | None:
        script = self._parsed.script
        if self._shell or not script.parsed or script.obstacle or len(script.commands) > 1:
            return self._chain_obstacle()
        for word in self._words:
            if mark := _CONTROL_MARK.search(word):
                return f"a word holds {'a backtick' if mark[0] == '`' else quoted([mark[0]])}"
        if allowlist.covering(self._words):
            return "only the program's name is compared when a word has an expansion, a wildcard or a backslash"
        return "quotes are not removed when shell is off"


def _is_cleared(command: Command, allowlist: Allowlist) -> bool:
    return command.program is None or allowlist.covering(comparable_words(command)) is not None
