"""Express a deny on some uses of a program, such as `git push *`, without denying the whole program."""

import re
from collections.abc import Callable
from typing import NamedTuple

from contenox_render.importing.claude_code.command_rules import Stop, Words
from contenox_render.importing.draft import HOME_FOLDER
from contenox_render.model.credentials import command_credential_spans
from contenox_render.shell.catalogue import catalogue

_PLAIN_WORD = re.compile(r"[\w.+@%/:=~-]+")
_NAME = re.compile(r"[A-Za-z][\w:-]{2,}")
_TELLING_FRAGMENT = re.compile(r"[\w.-]{4,}")
# A prefix is made of whole words. These are the longer words that a final * stands for in practice.
_ENDINGS = {
    "git push --force": ("-with-lease", "-if-includes"),
    "git push --force-with-lease": (),
    "git push -f": ("u", "v", "q"),
    "git reset --hard": (),
    "git commit --no-verify": (),
    "git commit --amend": (),
    "docker rm": ("i",),
    "podman rm": ("i",),
}


class CommandDeny(NamedTuple):
    """The standing denies that cover one rule. With neither prefixes nor a glob, no plain command can match it."""

    prefixes: tuple[Words, ...] = ()
    """Commands that start with these words are denied."""
    argument_glob: str = ""
    """Any command with such an argument is denied."""
    is_exact: bool = False
    """It denies what the rule does, and no more."""
    misses_longer_words: bool = False
    """The rule ends inside a word, and only the known spellings of that word are denied."""


def _writable_words(text: str) -> Words:
    """The first words that a list can hold, up to a quote, a variable, a home folder or a credential."""
    secrets = command_credential_spans(text)
    words: list[str] = []
    for word in (text[: secrets[0][0]].rpartition(" ")[0] if secrets else text).split():
        if not _PLAIN_WORD.fullmatch(word) or re.search(HOME_FOLDER, word):
            break
        words.append(word)
    return tuple(words)


def _with_open_word(words: Words, is_rare: Callable[[str], bool]) -> CommandDeny | None:
    """For a rule such as `git push*`, whose last word may go on."""
    *start, last = words
    if (endings := _ENDINGS.get(" ".join(words))) is not None:
        longer = tuple((*start, last + ending) for ending in endings)
    elif words in catalogue() and _NAME.fullmatch(last):
        longer = tuple(each for each in catalogue() if list(each[:-1]) == start and each[-1].startswith(last))
    elif _NAME.fullmatch(last) and is_rare(glob := f"{last}?*"):
        return CommandDeny((words,), glob)
    else:
        return None
    return CommandDeny(tuple(dict.fromkeys((words, *longer))), misses_longer_words=True)


def _by_argument(line: str, is_rare: Callable[[str], bool]) -> CommandDeny | None:
    """For a rule such as `cat *.env*`, which fixes nothing but the program and a part of one later word."""
    last = next(word for word in reversed(line.split()) if word != "*")
    fragment = last.strip("*")
    if line.startswith(last) or not _TELLING_FRAGMENT.fullmatch(fragment) or command_credential_spans(line):
        return None
    glob = "**/*" * last.startswith("*") + fragment + "*" * last.endswith("*")
    return CommandDeny(argument_glob=glob) if is_rare(glob) else None


def command_deny(stop: Stop, is_rare: Callable[[str], bool]) -> CommandDeny | None:
    """Return the narrowest standing denies for a stop, or None if only the blacklist can cover it.

    `is_rare` tells whether a glob matches no everyday argument, and so may be denied for every command.
    """
    if stop.is_whole or stop.program_glob or not stop.program:
        return None
    if re.search(r"[;|&]", stop.line) and not re.search("[\"']", stop.line):
        return CommandDeny()  # Claude Code splits a line at these marks before it tries a deny.
    words = _writable_words(stop.head)
    is_all_written = list(words) == stop.head.split()
    if is_all_written and stop.is_open and not stop.head.endswith(" ") and len(words) > 1:
        if deny := _with_open_word(words, is_rare):
            return deny
        words, is_all_written = words[:-1], False
    if len(words) > 1:
        return CommandDeny((words,), is_exact=is_all_written and stop.line == f"{stop.head}*")
    return _by_argument(stop.line, is_rare) if stop.is_open else None
