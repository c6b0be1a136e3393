"""Read Claude Code's `Bash(...)` patterns: what a deny or an ask stops, and the allowlist entry for an allow."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from contenox_render.shell.catalogue import Program, catalogue, program_for

Words = tuple[str, ...]

_PROGRAM = re.compile(r"[\w.+@-]+")
_WORD = re.compile(r"[\w.+@%/:=-]+")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_ASSIGNMENTS = re.compile(r"^(?:[A-Za-z_]\w*=\S*\s*)+")


class Stop(NamedTuple):
    """The command lines that a deny or an ask is about. In doubt, it covers more than the rule does."""

    head: str
    """How they start, with the program's folder left out."""
    is_open: bool
    """Anything may follow the head."""
    program: str = ""
    """Empty unless it names one."""
    program_glob: str = ""
    """For programs that it names with a wildcard."""
    is_whole: bool = False
    """It is about every use of its program."""
    line: str = ""
    """The whole pattern, tidied, if it names a program."""

    @property
    def start(self) -> "Start":
        """Equal for stops that overlap the same allowlist entries."""
        return self.head if self.is_open else f"{self.head} ", self.is_open


Start = tuple[str, bool]


class StopIndex:
    """Finds the stops that overlap an allowlist entry, without trying each."""

    def __init__(self, stops: Iterable[Stop]) -> None:
        self.starts = dict.fromkeys(stop.start for stop in stops)
        self._by_first_words: dict[str, list[Start]] = {}
        for start in self.starts:
            for blank in re.finditer(" ", start[0]):
                self._by_first_words.setdefault(start[0][: blank.end()], []).append(start)

    def overlapping(self, entry: Words) -> Iterator[Start]:
        """Yield the starts of the stops that match some command which begins with the entry's words."""
        for name in dict.fromkeys((entry[0], posixpath.basename(entry[0]))):
            text = " ".join((name, *entry[1:], ""))
            yield from self._by_first_words.get(text, ())
            yield from (start for length in range(len(text)) if (start := (text[:length], True)) in self.starts)


def why_dead(spec: str) -> str | None:
    """Return why a pattern matches nothing in Claude Code, or None if it can match."""
    before, mark, after = spec.partition(":*")
    return ":* counts only at the very end, and after no other *" if mark and (after or "*" in before) else None


def stop_for(spec: str) -> Stop:
    """Return what a deny or an ask with this pattern is meant to stop."""
    text = " ".join(re.sub(r":\*(?=\s|$)", " *", spec).replace(":*", "*").split())
    command = _ASSIGNMENTS.sub("", text)
    if command in ("", "*") and command != text:
        return Stop(text.partition("*")[0], "*" in text)
    # As in chmod:777, where the colon is taken for what ends a prefix.
    first, _, rest = re.sub(r"^([\w.+-]+):", r"\1 ", command).partition(" ")
    before_star, star, _ = first.partition("*")
    name = posixpath.basename(before_star)
    if star:
        folder = posixpath.basename(posixpath.dirname(before_star))
        glob = f"**/{name}*" if name else f"**/{folder}/*"
        is_named = _PROGRAM.fullmatch(name or folder.strip("."))
        program = name if _PROGRAM.fullmatch(name) and name[-1].isalnum() else ""
        return Stop(
            name or before_star, True, program, glob if is_named else "", is_whole=first == command == f"{name}*"
        )
    if not _PROGRAM.fullmatch(name):
        return Stop(command.partition("*")[0], "*" in command)
    line = f"{name} {rest}".strip()
    return Stop(line.partition("*")[0], "*" in line, name, is_whole=rest == "*", line=line)


class Prefix(NamedTuple):
    """An allowlist entry."""

    words: Words
    is_whole: bool
    """False for `go test*`, whose last word may go on."""


def prefix_for(spec: str) -> Prefix | str:
    """Return the allowlist entry for an allow, or the reason why there is none."""
    found = re.fullmatch(r"([^*]*?[^*\s])(:\*|\s+\*|(?<!:)\*)", spec.strip())
    if "*" not in spec:
        return "it allows one exact line, and an allowlist entry admits any further arguments"
    if found is None or (found[2] == "*" and not found[1][-1].isalnum()):
        return "an allowlist entry is whole words, with no wildcard among them"
    words = tuple(found[1].split())
    if any(re.search(r"(?:^|[=:])[/~]", word) and "://" not in word for word in words):
        return "it names a path of one machine"
    if "=" in words[0] or not all(map(_WORD.fullmatch, words)):
        return "an allowlist entry is plain words, with no assignment, quote or operator"
    return Prefix(words, found[2] != "*")


@cache
def _commands_by_program() -> dict[str, list[Words]]:
    commands: dict[str, list[Words]] = {}
    for words in catalogue():
        commands.setdefault(words[0], []).append(words)
    return commands


def subcommands(entry: Words) -> Iterator[Words]:
    """Yield the catalogue's subcommands of an entry, such as `git log` for `git`."""
    for words in _commands_by_program().get(entry[0], ()):
        further = words[len(entry) :]
        if further and words[: len(entry)] == entry and all(map(_SUBCOMMAND.fullmatch, words[1:])):
            yield words


def shows_tracked_files(entry: Words) -> bool:
    """Return whether an entry can print files that git holds."""
    program = program_for(entry)
    return program is not None and "tracked" in program.examples


def _can_print_any_file(program: Program) -> bool:
    return not program.builds and bool(program.examples.keys() & {"reads", "runs"})


def reads_files(entry: Words) -> bool:
    """Return whether an entry can print a file of the caller's choosing. Build and test commands do not count."""
    program = program_for(entry)
    if program is None or not _can_print_any_file(program):
        return False
    further = entry[len(program.words) :]
    if not further or further[0].startswith("-") or program.appendable:
        return True
    if program.interprets:
        return False  # It runs a script of the project.
    if any("{argv}" in example for example in program.examples.get("runs", ())) and program_for(further):
        return reads_files(further)
    has_subcommands = any(subcommands(program.words)) and _SUBCOMMAND.match(further[0])
    return not has_subcommands or any(_can_print_any_file(catalogue()[words]) for words in subcommands(entry))
