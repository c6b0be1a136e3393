"""What one command makes another shell or program run: `sh -c`, `xargs`, `eval` and piped text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.shell.plain import SHELLS, WRAPPERS
from contenox_render.shell.script import Command, Word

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
    runs: str | Command
    """Shell text to parse, or a command whose words are already apart."""
    doubt: str | None = None
    """Why the runtime may not look at it."""


def payloads(command: Command) -> Iterator[Payload]:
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
    return command.words[0].variable is not None or (command.program in WRAPPERS and command.program != "xargs")


def _piped_text(consumer: Command) -> Iterator[Payload]:
    """Only in a pipe of two simple commands do we know that the runtime follows it."""
    if consumer.piped_from:
        yield from printed_texts(consumer.piped_from)


def printed_texts(producer: Command, doubt: str | None = None) -> Iterator[Payload]:
    """What `echo` or `printf` prints, raw and with escapes decoded."""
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
