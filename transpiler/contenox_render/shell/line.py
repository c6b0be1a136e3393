"""Find every command of a line as contenox does: those written in it, and those that its wrappers reveal."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.shell.plain import MAX_LINE_BYTES, SHELLS, WRAPPERS
from contenox_render.shell.script import Command, Script, UnparsableError, Word
from contenox_render.shell.statements import BASH_TOKEN, StatementReader
from contenox_render.shell.words import TooDeepError

_TOKEN = re.compile(r"(?>(?:\\\n|[^\s;&|()])+)")
_SPLIT_OPERATOR = re.compile(r"[$&|<>(;)\\]\\\n(?!\s)|\\\\\n")
_ORDINARY_WORD = re.compile(r"(?!in$)[\w./-]*")


def parse(text: str) -> Script:
    """Parse text as sh, else as bash. If it is too long or neither accepts it, the script is empty and not `parsed`."""
    if len(text.encode(errors="surrogatepass")) > MAX_LINE_BYTES:
        return Script(parsed=False)
    script = _parse_either_dialect(text.replace("\0", ""))
    if "\0" in text:
        script.note_doubt("a NUL character")
    if "\r" in text and ("\\\r" in text or "<<" in text):
        script.note_doubt("a carriage return after a backslash or beside a here-document")
    if text.rstrip("\0").endswith(("\\", "\\\n")):
        script.note_doubt("a backslash at its end")
    if "\\\n" in text and _splits_a_token(text):
        script.note_doubt("a backslash and line break inside an operator, a reserved word or an expansion")
    return script


def _parse_either_dialect(text: str) -> Script:
    refused = Script(parsed=False)
    for bash in (False, True):
        script = Script(obstacle="bash-only syntax" if bash else None, doubt=refused.doubt)
        try:
            StatementReader(text, script, bash=bash).read_statements()
        except UnparsableError:
            refused.doubt = script.doubt
            refused.stray_keyword |= script.stray_keyword
            continue
        except TooDeepError:
            script.note_doubt("very deeply nested expansions")
        return script
    return refused


def _splits_a_token(text: str) -> bool:
    """Return whether a backslash and line break sits inside anything but a plain word."""
    for token in _TOKEN.findall(text):
        joined = token.replace("\\\n", "")
        if "\\\n" in token.removeprefix("\\\n") and (
            BASH_TOKEN.fullmatch(joined) or not _ORDINARY_WORD.fullmatch(joined)
        ):
            return True
    return _SPLIT_OPERATOR.search(text) is not None


_XARGS_OPTIONS_WITH_VALUE = frozenset(
    {"-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"}
    | {"--arg-file", "--delimiter", "--eof", "--replace", "--max-lines", "--max-args", "--max-procs", "--max-chars"}
)
_COMMAND_FLAG = re.compile(r"-(?!-).*c", re.DOTALL)
_ECHO_FLAG = re.compile(r"-[neE]+")
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{1,2})|u([0-9A-Fa-f]{4})|(0[0-7]{0,3}|[0-7]{1,3})|([abefnrtv\\]))")
_CONTROLS = dict(zip("abefnrtv\\", "\a\b\x1b\f\n\r\t\v\\", strict=True))
# Stands for a word whose text is unknown, and is read back as one.
_UNKNOWN = "$1"


class Payload(NamedTuple):
    """Something that a command hands on to be run."""

    runs: str | Command
    """Shell text to parse, or a command whose words are already apart."""
    doubt: str | None = None
    """Why the runtime may not look at it."""


def payloads(command: Command) -> Iterator[Payload]:
    """Yield what a command runs, where contenox looks into it: `sh -c`, `eval`, `xargs`, text piped to a shell."""
    program, arguments = command.program, command.words[1:]
    if program == "xargs":
        yield from _xargs_command(arguments)
        return
    if program in SHELLS:
        yield from _shell_payload(arguments)
    elif program == "eval":
        yield _joined(arguments)
    if program in WRAPPERS:
        yield from _piped_text(command)


def _shell_payload(arguments: tuple[Word, ...]) -> Iterator[Payload]:
    doubt = None
    flagged = False
    previous = ""
    for word in arguments:
        text = word.text
        if flagged:
            if text is not None:
                yield Payload(text, doubt)
            if text is None or not text.startswith("-"):
                return
            doubt = "an option stands between a shell's `-c` and its text"
        elif text and _COMMAND_FLAG.match(text):
            flagged = True
        elif not (text and text.startswith(("-", "+"))) and not previous.endswith(("o", "O")):
            doubt = "a shell's `-c` follows an operand"
        previous = text if text and text.startswith(("-", "+")) else ""


def _xargs_command(arguments: tuple[Word, ...]) -> Iterator[Payload]:
    index = 0
    while index < len(arguments) and (option := arguments[index].text or "").startswith("-"):
        index += 2 if option in _XARGS_OPTIONS_WITH_VALUE else 1
        if option == "--":
            break
    if index < len(arguments):
        yield Payload(Command(arguments[index:]))


def may_run_its_input(command: Command) -> bool:
    """Return whether a command may be a shell that reads its standard input."""
    return command.words[0].variable is not None or (command.program in WRAPPERS and command.program != "xargs")


def _piped_text(consumer: Command) -> Iterator[Payload]:
    """Yield text that is piped to a shell. Contenox is known to follow only a pipe of two simple commands."""
    if consumer.piped_from:
        yield from printed_texts(consumer.piped_from)


def printed_texts(producer: Command, doubt: str | None = None) -> Iterator[Payload]:
    """Yield what `echo` or `printf` prints, raw and with escapes decoded."""
    for payload in _printed(producer) if producer.program in ("echo", "printf") else ():
        yield Payload(payload.runs, doubt or payload.doubt)
        if (decoded := _ESCAPE.sub(_decoded, str(payload.runs))) != payload.runs:
            yield Payload(decoded, doubt or payload.doubt)


def _printed(producer: Command) -> Iterator[Payload]:
    arguments = producer.words[1:]
    if producer.program == "echo":
        flags = next((index for index, word in enumerate(arguments) if not _ECHO_FLAG.fullmatch(word.text or "")), 0)
        yield _joined(arguments[flags:])
        operands = tuple(word for word in arguments if not (word.text or "").startswith("-"))
        if operands != arguments[flags:] and (arguments[flags].text or "").startswith("-"):
            yield Payload(_joined(operands).runs, "`echo` has an unusual option")
    elif len(arguments) == 1:
        yield _joined(arguments)
    else:
        for words in (arguments, *zip(arguments)):
            yield Payload(_joined(words).runs, "`printf` pipes a format and its arguments into a shell")


def _joined(words: tuple[Word, ...]) -> Payload:
    text = " ".join(_UNKNOWN if word.text is None else word.text for word in words)
    known = all(word.text is not None for word in words)
    return Payload(text, None if known else "text that a shell or `eval` runs holds an expansion")


def _decoded(escape: re.Match[str]) -> str:
    byte, code_point, octal, control = escape.groups()
    if control:
        return _CONTROLS[control]
    return chr(int(octal, 8) & 0xFF if octal else int(byte or code_point, 16))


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
    """Yield the command again for each literal value that the line gives to its first `$NAME` word."""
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
