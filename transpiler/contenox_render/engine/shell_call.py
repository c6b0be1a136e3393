"""A shell call, and the four operators that look at it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from contenox_render.engine.allowlist import Allowlist, comparable_words, fields, near_miss, quoted
from contenox_render.engine.arguments import texts
from contenox_render.shell.plain import PLAIN_CHARACTERS, WRAPPERS, base_name, could_spell, plain_words

if TYPE_CHECKING:
    from contenox_render.shell.line import ShellLine
    from contenox_render.shell.script import Command

__all__ = ["NO", "YES", "Allowlist", "ShellCall", "Truth", "call_for_line"]

_SHELL_ON = frozenset({"true", "1", "yes", "y", "on"})
_SUBSTITUTION_MARKS = ("`", "$(", "<(", ">(", "$[", "${}")
_CONTROL_MARKS = (*_SUBSTITUTION_MARKS, *";|&><\n\r")
_PLAIN_WITH_OPERATORS = PLAIN_CHARACTERS | frozenset(";|&><")
# Left to `re` to compile on first use: a call of plain words needs none of them.
_CONTINUATION = r"\\\r?\n|\x00"
_SHELL_SYNTAX = r"""[;|&<>()`$'"\\*?\[\]{}~\n\r]|(?<!\S)#|^\s*[A-Za-z_]\w*="""
_ODD_SPACE = r"[^\S \t\r\n]"
# These run their arguments or change the shell's state, so an entry says little about what they do.
NEVER_IN_A_CHAIN = WRAPPERS | frozenset(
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
    """Return the arguments that a model would send to run this line."""
    words = fields(line)
    has_syntax = plain_words(line) is None and (re.search(_SHELL_SYNTAX, line) or re.search(_ODD_SPACE, line))
    if not words or has_syntax or words[0] == "!":
        return {"command": line, "shell": True}
    return {"command": words[0], "args": words[1:]}


def is_switched_on(shell: object) -> bool:
    """Return whether contenox takes this value of the `shell` argument for true."""
    return shell is True or (isinstance(shell, str) and shell.lower() in _SHELL_ON)


def leading_name(command: str) -> str | None:
    """Return what contenox takes for the program: the first word after the last `/`, even in an argument."""
    return next(iter(fields(command.rpartition("/")[2])), None)


def _first_mark(text: str, marks: tuple[str, ...]) -> str | None:
    return None if PLAIN_CHARACTERS.issuperset(text) else next((mark for mark in marks if mark in text), None)


class ShellCall:
    """One call's arguments. The line is parsed when an operator first needs it, and only once."""

    def __init__(self, args: Mapping[str, object]) -> None:
        self._args = args
        command, extra = args.get("command", ""), args.get("args")
        self._well_typed = isinstance(command, str)
        self._command = command if isinstance(command, str) else ""
        self._extra = fields(extra) if isinstance(extra, str) else texts(extra) if isinstance(extra, list) else ()
        self._shell = is_switched_on(args.get("shell"))
        self._words = [*fields(self._command), *self._extra]
        self._text = " ".join([self._command, *self._extra])
        self._line = self._text if self._shell or not self._extra else ""
        """Empty when the call has no line."""
        self._plain = plain_words(self._line)
        self._leading = leading_name(self._command)
        split = f"{self._line or self._command} {extra if isinstance(extra, str) else ''}"
        self._odd_space = not split.isprintable() and re.search(_ODD_SPACE, split) is not None
        self._cached_parse: ShellLine | None = None

    @property
    def doubt(self) -> str | None:
        """Why the call could not be read reliably."""
        if not self._well_typed:
            return _COMMAND_NOT_TEXT
        if self._odd_space:
            return "the line has white space other than spaces, tabs and line breaks"
        doubt = self._parsed.doubt if self._plain is None else None
        return doubt or ("`command` is blank or ends in `/`" if self._names_no_program else None)

    @property
    def spelling(self) -> str | None:
        """Text that holds every word that a list can find in this call. None if quoting might hide one."""
        is_plain = self._well_typed and self._leading and _PLAIN_WITH_OPERATORS.issuperset(self._text)
        return self._text if is_plain else None

    def runs_any(self, names: frozenset[str]) -> Truth:
        """Return whether the call runs one of these programs, for `command_blacklist` and `command_ask_always`."""
        if not self._well_typed:
            return Truth(holds=False, certain=False)
        leads = self._leading in names
        if leads and not self._odd_space:
            return YES
        in_line = self._line_runs_any(names)
        if in_line == YES and not self._program_is_unclear:
            return YES
        if self._odd_space and could_spell(self._text, names):
            return Truth(leads or in_line.holds, certain=False)
        if self._names_no_program and not names.isdisjoint(self._possible_names):
            guess = base_name(self._words[0]) if self._words else None
            return Truth(guess in names or in_line.holds, certain=False)
        return in_line

    def substitutes(self) -> Truth:
        """Return whether the call has a substitution. Despite its name, `no_command_substitution` holds if it does."""
        if any(_first_mark(text, _SUBSTITUTION_MARKS) for value in self._args.values() for text in texts(value)):
            return YES
        if self._plain is not None:
            return NO
        # Without a mark, only a continued line, a NUL or bash 5.3's `${ command; }` can hide one.
        joined = re.sub(_CONTINUATION, "", self._line)
        if not _first_mark(joined, _SUBSTITUTION_MARKS) and not re.search(r"\$\{[\s|]", joined):
            return NO
        script = self._parsed.script
        return Truth(script.substitutes, certain=script.doubt is None)

    def allowlisted(self, allowlist: Allowlist) -> Truth:
        """Return whether the entries cover the call, for `command_prefix_allowlist`."""
        if not self._well_typed:
            return Truth(holds=False, certain=False)
        truth = self._allowlisted_as_written(allowlist)
        if (self._odd_space or self._program_is_unclear) and could_spell(self._text, allowlist.programs):
            return Truth(truth.holds, certain=False)
        return truth

    def allowlist_miss(self, allowlist: Allowlist, listed: str = "allowlisted") -> str | None:
        """Return why a list of prefixes does not match, if it came close. `listed` says what being on it means."""
        if self.allowlisted(allowlist).holds:
            return None
        line = self._parsed
        commands = [*line.commands, *line.guessed]
        word_lists = [[word.text or "$..." for word in command.words] for command in commands if command.program]
        return near_miss(allowlist, word_lists or [self._words], self._obstacle(allowlist), listed)

    @property
    def _parsed(self) -> ShellLine:
        if self._cached_parse is None:
            from contenox_render.shell.line import ShellLine

            self._cached_parse = ShellLine(self._line)
        return self._cached_parse

    @property
    def _names_no_program(self) -> bool:
        return self._leading is None or self._program_is_unclear

    @property
    def _program_is_unclear(self) -> bool:
        return not fields(self._command) or self._words[0].endswith("/")

    @property
    def _possible_names(self) -> list[str]:
        """When no word follows the last `/`, the runtime may take any other, or what Go calls such a path."""
        return ["/", ".", *fields(self._text.replace("/", " "))]

    def _line_runs_any(self, names: frozenset[str]) -> Truth:
        if self._plain is not None:
            return YES if self._plain and base_name(self._plain[0]) in names else NO
        if not could_spell(self._line, names):
            return NO
        line = self._parsed
        if any(command.program in names for command in line.commands):
            return YES
        if any(command.program in names for command in line.guessed):
            return Truth(holds=True, certain=False)
        return Truth(holds=False, certain=line.complete)

    def _allowlisted_as_written(self, allowlist: Allowlist) -> Truth:
        words = self._words
        if not self._shell and allowlist.covering(words) and not _first_mark(" ".join(words), _CONTROL_MARKS):
            return YES if self._plain is not None else self._nothing_else_runs(allowlist)
        if self._plain is not None or not re.search(r"\||&&", re.sub(_CONTINUATION, "", self._line)):
            return NO
        script = self._parsed.script
        holds = self._chain_obstacle() is None and all(
            allowlist.covering(comparable_words(command)) for command in script.commands
        )
        # Other doubts are about something that no chain may have.
        may_be_a_chain = script.stray_keyword or any(hint in self._line for hint in "\\\0#")
        return Truth(holds, certain=script.doubt is None or not may_be_a_chain)

    def _nothing_else_runs(self, allowlist: Allowlist) -> Truth:
        line = self._parsed
        if not all(_is_cleared(command, allowlist) for command in line.commands):
            return NO
        if not all(_is_cleared(command, allowlist) for command in line.guessed):
            return Truth(holds=False, certain=False)
        return Truth(holds=True, certain=line.complete)

    def _chain_obstacle(self) -> str | None:
        """Return what keeps the line from being a chain that an allowlist can cover."""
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
            if command.program in NEVER_IN_A_CHAIN:
                return f"{quoted([command.program or ''])} never matches as part of a longer line"
        return None

    def _obstacle(self, allowlist: Allowlist) -> str | None:
        script = self._parsed.script
        if self._shell or not script.parsed or script.obstacle or len(script.commands) > 1:
            return self._chain_obstacle()
        for word in self._words:
            if mark := _first_mark(word, _CONTROL_MARKS):
                return f"a word holds {'a backtick' if mark == '`' else quoted([mark])}"
        if allowlist.covering(self._words):
            return "only the program's name is compared when a word has an expansion, a wildcard or a backslash"
        return "quotes are not removed when shell is off"


def _is_cleared(command: Command, allowlist: Allowlist) -> bool:
    return command.program is None or allowlist.covering(comparable_words(command)) is not None
