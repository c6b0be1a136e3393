"""What a command can be made to do by the arguments that follow it. The facts are in `shipped/commands/`.

A table there is named by the command's words, and stands for those words followed by any further arguments. Its keys
are the effects, each with examples, the flags of `Program`, which are false unless stated, `doubt` and `unless`, and
two lists: `also`, of other commands that the whole table is true of, and `maybe`, of the only effects that are neither
shown nor ruled out.

    reads    prints, copies or links the content of any file that it is pointed at
    tracked  shows content that git holds
    stages   puts a file into git's index or objects
    writes   creates, changes or removes a file outside `.git`
    network  reaches another host
    runs     runs code of the caller's choosing, or of the project's; this implies the rest

An example is a list of arguments, passed with no shell. `fill` replaces its placeholders. Where a program can only be
given code in a file, the example names one such as `script.sh`. Programs and their own settings (git's configuration
and hooks, a pager, an editor) are taken to be what they seem.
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

Effect = Literal["reads", "tracked", "writes", "network", "runs", "stages"]
EFFECTS: tuple[Effect, ...] = get_args(Effect)

_END_OF_OPTIONS = ("--", "--help", "--version")


class Program(NamedTuple):
    words: tuple[str, ...]
    # For each effect that it has, argument lists to put after `words`, plainest first.
    examples: Mapping[Effect, tuple[tuple[str, ...], ...]]
    # No arguments give an effect that is not listed.
    complete: bool
    # The effects that it may have beside those listed, and why they cannot be ruled out.
    unsettled: frozenset[Effect]
    doubt: str
    # They are in doubt only where a shell runs it as a builtin.
    builtin: bool
    # Which files it writes depends on a branch, a patch or an archive, so they can be any.
    writes_anywhere: bool
    # Of what git holds, it shows only uncommitted changes.
    only_changes: bool
    # It runs the project's own code or configuration, with any target or with none.
    builds: bool
    # Its first operand is a script that it runs.
    interprets: bool
    # The examples still work after other ordinary options or operands.
    appendable: bool
    # After these options it prints no content.
    unless: tuple[str, ...]

    def works_after(self, words: Sequence[str], effect: Effect) -> bool:
        """Whether the effect's examples can follow these further words."""
        silencing = self.unless if effect in ("reads", "tracked") else ()
        options = {*words, *(f"-{letter}" for word in words if re.fullmatch(r"-[A-Za-z]+", word) for letter in word)}
        return self.appendable and options.isdisjoint((*_END_OF_OPTIONS, *silencing))


@cache
def catalogue() -> Mapping[tuple[str, ...], Program]:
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
    return Program(
        words=tuple(words.split()),
        examples={effect: tuple(map(tuple, table[effect])) for effect in EFFECTS if effect in table},
        complete=complete,
        unsettled=frozenset(() if complete else table.get("maybe", EFFECTS)),
        doubt=table.get("doubt", ""),
        builtin=table.get("builtin", False),
        writes_anywhere=table.get("writes_anywhere", False),
        unless=tuple(table.get("unless", ())),
        only_changes=table.get("only_changes", False),
        builds=table.get("builds", False),
        interprets=table.get("interprets", False),
        appendable=table.get("appendable", False),
    )


def program_for(words: Sequence[str]) -> Program | None:
    """The longest entry whose words begin `words`. A relative path such as `./ls` is not the program `ls`."""
    if not words:
        return None
    name = words[0].rpartition("/")[2] if words[0].startswith("/") else words[0]
    prefixes = ((name, *words[1:length]) for length in range(len(words), 0, -1))
    return next(filter(None, map(catalogue().get, prefixes)), None)


def fill(example: Sequence[str], *, file: str, url: str, command: Sequence[str]) -> list[str]:
    """Replace `{file}`, `{url}`, its `{host}` and `{port}`, `{command}` (a shell line) and `{argv}` (its words)."""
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
