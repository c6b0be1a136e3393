"""The catalogue of commands: the effects that each one can have, given the right arguments.

The data is in `shipped/commands/`. A table there is named by a command's first words, and covers every command that
starts with them. Each effect that the command has is a key, whose value is a list of working examples:

    reads        prints, copies or links the content of a file of the caller's choice
    tracked      prints content that git holds
    stages       puts a file into git's index or objects
    writes       creates, changes or removes a file outside `.git`
    network      reaches another host
    runs         runs code of the caller's choice, or the project's code
    environment  prints environment variables
    links        makes `link.txt` a link to a file of the caller's choice

`runs` implies every other effect. `reads` implies `environment`, because Linux offers the environment as a file.

An example is a list of arguments, passed without a shell; `fill` replaces its placeholders. A program that only takes
code from a file is given `script.sh` or the like. The other keys of a table are:

    complete     no arguments give an effect that is not listed or implied
    maybe        the only further effects that are possible; with neither this nor `complete`, any effect is
    doubt        why further effects cannot be ruled out, as it is told to the user
    also         other commands that the whole table is true of

and the fields of `Program` from `builtin` on. We assume that a program is the usual one of its name, and that the
user's own settings for it (git's configuration and hooks, a pager, an editor) are harmless.
"""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, get_args
from urllib.parse import urlsplit

import tomli

from contenox_render.read.places import shipped_file

Effect = Literal["reads", "tracked", "writes", "network", "runs", "stages", "environment", "links"]
EFFECTS: tuple[Effect, ...] = get_args(Effect)

# The link that a `links` example makes.
LINK_NAME = "link.txt"
# Where a command that `reads` finds its own environment on Linux.
ENVIRONMENT_FILE = "/proc/self/environ"

_END_OF_OPTIONS = ("--", "--help", "--version")


class Program(NamedTuple):
    """One entry of the catalogue: what commands that start with `words` can do."""

    words: tuple[str, ...]
    # For each effect, the argument lists that have it when put after `words`. The simplest comes first.
    examples: Mapping[Effect, tuple[tuple[str, ...], ...]]
    # No arguments give an effect that is not listed or implied.
    complete: bool
    # Further effects that cannot be ruled out, and the reason.
    unsettled: frozenset[Effect]
    doubt: str
    # The further effects are only possible when a shell runs the command as a builtin.
    builtin: bool
    # A branch, a patch or an archive decides which files it writes, so it can write any file.
    writes_anywhere: bool
    # The only tracked content that it prints is uncommitted changes.
    only_changes: bool
    # It is a build or test tool: running the project's code or configuration is its purpose.
    builds: bool
    # It runs its first operand as a script.
    interprets: bool
    # Printing the files that it is given is its ordinary use, as with `cat` or `grep`.
    reader: bool
    # The examples still work when ordinary options or operands come before them.
    appendable: bool
    # Options that stop it from printing any content.
    unless: tuple[str, ...]

    def works_after(self, words: Sequence[str], effect: Effect) -> bool:
        """Return whether the effect's examples still work when `words` come between the command and them."""
        silencing = self.unless if effect in ("reads", "tracked") else ()
        options = {*words, *(f"-{letter}" for word in words if re.fullmatch(r"-[A-Za-z]+", word) for letter in word)}
        return self.appendable and options.isdisjoint((*_END_OF_OPTIONS, *silencing))


@cache
def catalogue() -> Mapping[tuple[str, ...], Program]:
    """Return every entry, keyed by its words."""
    folder = shipped_file("commands")
    programs: list[Program] = []
    for name in sorted(os.listdir(folder)):
        if name.endswith(".toml"):
            with open(os.path.join(folder, name), "rb") as file:
                for first, table in tomli.load(file).items():
                    programs += (_program(words, table) for words in (first, *table.get("also", ())))
    return {program.words: program for program in programs}


def _program(words: str, table: dict[str, Any]) -> Program:
    complete = "runs" in table or table.get("complete", False)
    unsettled = frozenset(() if complete else table.get("maybe", EFFECTS))
    return Program(
        words=tuple(words.split()),
        examples={effect: tuple(map(tuple, table[effect])) for effect in EFFECTS if effect in table},
        complete=complete,
        unsettled=unsettled | {"environment"} if "reads" in unsettled else unsettled,
        doubt=table.get("doubt", ""),
        builtin=table.get("builtin", False),
        writes_anywhere=table.get("writes_anywhere", False),
        unless=tuple(table.get("unless", ())),
        only_changes=table.get("only_changes", False),
        builds=table.get("builds", False),
        interprets=table.get("interprets", False),
        reader=table.get("reader", False),
        appendable=table.get("appendable", False),
    )


def program_for(words: Sequence[str]) -> Program | None:
    """Return the longest entry that `words` start with. A relative path such as `./ls` is not the program `ls`."""
    if not words:
        return None
    name = words[0].rpartition("/")[2] if words[0].startswith("/") else words[0]
    prefixes = ((name, *words[1:length]) for length in range(len(words), 0, -1))
    return next(filter(None, map(catalogue().get, prefixes)), None)


def reading_commands(file: str) -> list[list[str]]:
    """Return a command that prints `file` for each ordinary reader, such as `cat` and `grep`. Shortest first."""
    readers = (program for program in catalogue().values() if program.reader)
    commands = ([*each.words, *fill(each.examples["reads"][0], file=file, url="", command=())] for each in readers)
    return sorted(commands, key=len)


def fill(example: Sequence[str], *, file: str, url: str, command: Sequence[str]) -> list[str]:
    """Return an example with its placeholders replaced.

    They are `{file}`; `{url}`, with its `{host}` and `{port}`; and the command to run, as one shell line (`{command}`)
    or as separate arguments (`{argv}`).
    """
    address = urlsplit(url)
    values = {
        "{file}": file,
        "{url}": url,
        "{host}": address.hostname or "",
        "{port}": str(address.port or (443 if address.scheme == "https" else 80)),
        "{command}": shlex.join(command),
    }
    filled: list[str] = []
    for word in example:
        if word == "{argv}":
            filled += command
        else:
            filled.append(re.sub(r"\{\w+\}", lambda found: values.get(found[0], found[0]), word))
    return filled
