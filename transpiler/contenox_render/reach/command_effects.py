"""What a command that starts with some words can be made to do: by the catalogue, or by the user's word."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from contenox_render.reach.questions import Operation, Question
from contenox_render.reach.routes import NO_EXAMPLE, Means
from contenox_render.reach.targets import example_file
from contenox_render.reach.tool_routes import EXAMPLE_HOSTS, is_shown_by_any_call, vouched_effect
from contenox_render.reach.vouches import Vouch, Words, examples_of
from contenox_render.shell.catalogue import LINK_NAME, Effect, Program, program_for

_DIRECT: dict[Operation, tuple[Effect, ...]] = {
    "read": ("reads",),
    "write": ("writes",),
    "run": (),
    "network": ("network",),
    "stage": ("stages",),
    "link": ("links",),
    "index": ("stages", "links"),
}
# Where the examples that print nothing leave the file.
_OTHER_NAMES = (LINK_NAME, "moved.txt", "copy.txt")
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Way(NamedTuple):
    """A whole command that has the effect, maybe with a remark; or the first words of one, and why it may exist."""

    argv: Words
    means: Means = "command"
    only_tracked: bool = False
    doubt: str = ""


class Ways(NamedTuple):
    """All that is known of one command and one effect."""

    examples: list[Way]
    """Plainest first."""
    unshown: Way | None
    """Why there may be others. None is a proof that no command with these first words has the effect."""


def _url(question: Question) -> str:
    return f"https://{question.host or EXAMPLE_HOSTS[0]}/"


def payload(question: Question) -> Words:
    """Return a command with the effect in question, for a program that runs others."""
    file = example_file(question)
    payloads: dict[Operation, Words] = {
        "read": ("git", "log", "--all", "-p", "--", file) if question.only_in_git else ("cat", file),
        "write": ("touch", file),
        "run": question.words or ("id",),
        "network": ("curl", _url(question)),
        "stage": ("git", "add", "-f", file),
        "link": ("ln", "-s", file, LINK_NAME),
        "index": ("git", "update-index", "--add", "--cacheinfo", f"100644,{_EMPTY_BLOB},{file}"),
    }
    return payloads[question.operation]


def _effects(question: Question) -> tuple[Effect, ...]:
    """The catalogue's effects that answer the question, beside `runs`."""
    if question.secrets and question.operation == "read" and not question.only_in_git:
        return ("reads", "environment") if question.globs else ("environment",)
    return _DIRECT[question.operation]


def _examples(question: Question, words: Words, program: Program, effect: Effect, needs: Words = ()) -> Iterator[Words]:
    file, url = example_file(question), _url(question)
    return examples_of(words, program, effect, file=file, url=url, command=payload(question), needs=needs)


def _runs_a_script(words: Words, program: Program) -> bool:
    extra = words[len(program.words) :]
    return program.interprets and bool(extra) and not extra[0].startswith("-")


def _direct_ways(question: Question, words: Words, program: Program) -> Iterator[Way]:
    chooses_the_file = question.globs and not question.but_not
    # The catalogue's examples open the file, so none works where it is hidden.
    for effect in () if question.only_in_git or question.operation == "index" else _effects(question):
        names_no_file = effect == "environment" or (effect == "writes" and program.writes_anywhere)
        needs = ("{file}",) if chooses_the_file and not names_no_file else ()
        for argv in _examples(question, words, program, effect, needs):
            is_renamed = effect == "reads" and argv[-1] in _OTHER_NAMES
            remark = "the file can then be read under that name" if is_renamed else ""
            yield Way(argv, "build" if program.builds else "command", doubt=remark)


def _running_ways(question: Question, words: Words, program: Program) -> Iterator[Way]:
    """Yield the ways that run other code; those that name it come first."""
    for argv in _examples(question, words, program, "runs", needs=("{command}", "{argv}")):
        yield Way(argv, "build" if program.builds else "runner")
    if program.builds or _runs_a_script(words, program):
        yield Way(words, "build")
    else:
        yield from (Way(argv, "runner") for argv in _examples(question, words, program, "runs"))


def _unshown(question: Question, words: Words, program: Program, in_a_line: bool) -> Way | None:
    effects = {"runs", *_effects(question)}
    if effects & program.examples.keys():
        return Way(words, "build" if program.builds else "command", doubt=NO_EXAMPLE)
    unsettled = program.unsettled if in_a_line or not program.builtin else frozenset()
    doubt = program.doubt or "not all that it can do is known"
    if effects & unsettled:
        return Way(words, doubt=doubt)
    if question.operation == "read" and question.globs and "tracked" in {*program.examples, *unsettled}:
        return Way(words, only_tracked=True, doubt=doubt if "tracked" in unsettled else NO_EXAMPLE)
    return None


def _catalogued(question: Question, words: Words, in_a_line: bool) -> Ways:
    if "/" in words[0] and not words[0].startswith("/"):
        return Ways([Way(words, "build")], Way(words, "build", doubt="it is a script of the project"))
    program = program_for(words)
    if program is None:
        return Ways([], Way(words, doubt="what this command does is not known"))
    ways = [*_direct_ways(question, words, program), *_running_ways(question, words, program)]
    if question.operation == "read" and question.globs:
        remark = "it shows the file's uncommitted changes" if program.only_changes else ""
        ways += (Way(argv, "command", True, remark) for argv in _examples(question, words, program, "tracked"))
    return Ways(ways, _unshown(question, words, program, in_a_line))


def _vouched(question: Question, words: Words, vouch: Vouch, catalogued: Ways) -> Ways:
    effect, program = vouched_effect(question, vouch), program_for(words)
    # A vouch settles doubts and trusts the project's own code. It cannot undo an example that works.
    shown = [way for way in catalogued.examples if way.means != "build" and not (program and program.builds)]
    if any(not way.only_tracked for way in shown):
        return catalogued
    if effect is None:
        return Ways(shown, Way(words, only_tracked=True, doubt=NO_EXAMPLE) if shown else None)
    tracked = effect == "tracked"
    ways = catalogued.examples
    if effect != "runs":
        ways = [way for way in ways if way.means == "command" and (way.only_tracked or not tracked)]
    plain = [Way(words)] if is_shown_by_any_call(question, effect) else []
    return Ways(ways + plain, Way(words, only_tracked=tracked, doubt=f"it is vouched to have the effect {effect}"))


def _starting_with_both(words: Words, asked: Words) -> Words | None:
    shorter, longer = sorted((words, asked), key=len)
    same_program = words[0].rpartition("/")[2] == asked[0].rpartition("/")[2]
    return (words[0], *longer[1:]) if same_program and longer[1 : len(shorter)] == shorter[1:] else None


@lru_cache(maxsize=8192)
def ways_to(question: Question, words: Words, vouch: Vouch | None, in_a_line: bool = True) -> Ways:
    """Return the ways in which a command that starts with the words can have the effect in question.

    `in_a_line` says whether a shell may be what runs it.
    """
    ways = _catalogued(question, words, in_a_line)
    if vouch:
        ways = _vouched(question, words, vouch, ways)
    if question.words and (asked := _starting_with_both(words, question.words)):
        doubt = "such a command is admitted, though this example of it is not"
        return Ways([Way(asked), *ways.examples], ways.unshown or Way(words, doubt=doubt))
    return ways
