"""Claude Code's patterns for a command line: what one stops, and which allowlist entry stands for one."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.shell.catalogue import Program, catalogue, program_for

Words = tuple[str, ...]

_PROGRAM = re.compile(r"[\w.+@-]+")
_WORD = re.compile(r"[\w.+@%/:=-]+")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_ASSIGNMENTS = re.compile(r"^(?:[A-Za-z_]\w*=\S*\s*)+")


class Stop(NamedTuple):
    """The command lines that a deny or an ask is about. It errs towards more."""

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

    def overlaps(self, entry: Words) -> bool:
        """Whether it stops a command that starts with the entry's words."""
        spellings = (" ".join((name, *entry[1:], "")) for name in {entry[0], posixpath.basename(entry[0])})
        head = self.head if self.is_open else f"{self.head} "
        return any(head.startswith(text) or (self.is_open and text.startswith(head)) for text in spellings)


def why_dead(spec: str) -> str | None:
    before, mark, after = spec.partition(":*")
    return ":* counts only at the very end, and after no other *" if mark and (after or "*" in before) else None


def stop_for(spec: str) -> Stop:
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
    return Stop(line.partition("*")[0], "*" in line, name, is_whole=rest == "*")


class Prefix(NamedTuple):
    words: Words
    is_whole: bool
    """False for `go test*`, whose last word may go on."""


def prefix_for(spec: str) -> Prefix | str:
    """The allowlist entry for an allow, or why there is none."""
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


def subcommands(entry: Words) -> Iterator[Words]:
    """The known commands that start with an entry's words, and go on with names alone."""
    for words in catalogue():
        further = words[len(entry) :]
        if further and words[: len(entry)] == entry and all(map(_SUBCOMMAND.fullmatch, words[1:])):
            yield words


def shows_tracked_files(entry: Words) -> bool:
    program = program_for(entry)
    return program is not None and "tracked" in program.examples


def _can_print_any_file(program: Program) -> bool:
    return not program.builds and bool(program.examples.keys() & {"reads", "runs"})


def reads_files(entry: Words) -> bool:
    """Whether it is known to print a file of the caller's choosing. Build and test commands do not count."""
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
