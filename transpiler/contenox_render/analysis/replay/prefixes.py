"""What a call is about, in the words that an allowlist entry would use."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import takewhile

from contenox_render.model.credentials import holds_credential
from contenox_render.model.policy import Call
from contenox_render.shell.catalogue import catalogue, program_for
from contenox_render.shell.line import ShellLine
from contenox_render.shell.plain import base_name
from contenox_render.targets.contenox.engine.allowlist import fields
from contenox_render.targets.contenox.engine.arguments import texts

Words = tuple[str, ...]

_PROGRAM = re.compile(r"[\w./+-]{1,100}")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9]{0,19}(?:[:_-][a-z0-9]{1,20}){0,3}")
_MOST_WORDS = 4


def written_words(call: Call) -> list[str]:
    """Of a shell call, split at blanks alone."""
    command, extra = call.args.get("command"), call.args.get("args") or ()
    words = fields(command) if isinstance(command, str) else []
    return [*words, *(fields(extra) if isinstance(extra, str) else texts(extra))] if words else []


@cache
def _programs_with_subcommands() -> frozenset[str]:
    return frozenset(words[0] for words in catalogue() if words[1:] and _SUBCOMMAND.fullmatch(words[1]))


def lacks_its_subcommand(prefix: Words) -> bool:
    """As `git` does. Such an entry would allow every subcommand on the strength of a few."""
    program = program_for(prefix)
    return len(prefix) == 1 and prefix[0] in _programs_with_subcommands() and not (program and program.builds)


@lru_cache(maxsize=4096)
def _prefix(words: Words) -> Words:
    if not _PROGRAM.fullmatch(words[0]) or holds_credential(words[0]):
        return ()
    words = (base_name(words[0]) if words[0].startswith("/") else words[0], *words[1:])
    program = program_for(words)
    known = program.words if program else words[:1]
    if program and "runs" not in program.examples and words[0] not in _programs_with_subcommands():
        return known  # What follows `ls` or `mkdir` is an operand.
    more = takewhile(lambda word: _SUBCOMMAND.fullmatch(word) and not holds_credential(word), words[len(known) :])
    return *known, *more


def command_prefix(words: Sequence[str]) -> Words:
    """The program and its subcommand words. Nothing, if the first word is no plain name."""
    return _prefix(tuple(words[:_MOST_WORDS])) if words else ()


def every_command(call: Call) -> Iterator[Words]:
    """The words of each command that a shell call may run, also in a chain or behind a wrapper."""
    words = written_words(call)
    line = ShellLine(" ".join(words))
    spoken = ([word.text or "" for word in command.words] for command in (*line.commands, *line.guessed))
    for each in (words, *spoken):
        if each:
            yield base_name(each[0]) if each[0].startswith("/") else each[0], *each[1:]
