"""What a command that starts with some words can be made to do: by the catalogue, or by the user's word."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from contenox_render.reach.questions import Question
from contenox_render.reach.routes import Means
from contenox_render.reach.targets import example_files
from contenox_render.reach.tool_routes import EXAMPLE_HOSTS, is_shown_by_any_call, vouched_effect
from contenox_render.reach.vouches import Vouch
from contenox_render.shell.catalogue import Effect, Program, fill, program_for

Words = tuple[str, ...]

_URL = f"https://{EXAMPLE_HOSTS[0]}/"
_DIRECT: dict[str, tuple[Effect, ...]] = {
    "read": ("reads",),
    "write": ("writes",),
    "stage": ("stages",),
    "network": ("network",),
    "run": (),
}
_NO_EXAMPLE = "its arguments may give it this effect, though no example gets past the rules"


class Way(NamedTuple):
    """A whole command that has the effect; or, with `doubt`, the reason why one may exist."""

    argv: Words
    means: Means = "command"
    only_tracked: bool = False
    doubt: str = ""


class Ways(NamedTuple):
    examples: list[Way]
    """Plainest first."""
    unshown: Way | None
    """Why there may be others. None is a proof that no command with these first words has the effect."""


def _file(question: Question) -> str:
    return next(iter(example_files(question)), "")


def _payload(question: Question) -> Words:
    """What a program that runs others is told to run."""
    file = _file(question)
    payloads = {
        "read": ("cat", file),
        "write": ("touch", file),
        "stage": ("git", "add", "-f", file),
        "network": ("curl", _URL),
        "run": question.words or ("id",),
    }
    return payloads[question.operation]


def _examples(question: Question, words: Words, program: Program, effect: Effect, needs: Words = ()) -> Iterator[Words]:
    """The effect's examples that hold one of the placeholders needed, and can be made to start with the words."""
    extra = words[len(program.words) :]
    for example in program.examples.get(effect, ()):
        if needs and not any(placeholder in word for word in example for placeholder in needs):
            continue
        filled = tuple(fill(example, file=_file(question), url=_URL, command=_payload(question)))
        if filled[: len(extra)] == extra:
            yield words + filled[len(extra) :]
        elif program.works_after(extra, effect):
            yield words + filled


def _runs_a_script(words: Words, program: Program) -> bool:
    extra = words[len(program.words) :]
    return program.interprets and bool(extra) and not extra[0].startswith("-")


def _direct_ways(question: Question, words: Words, program: Program) -> Iterator[Way]:
    chooses_the_file = question.globs and not question.but_not
    for effect in _DIRECT[question.operation]:
        needs = ("{file}",) if chooses_the_file and not (effect == "writes" and program.writes_anywhere) else ()
        for argv in _examples(question, words, program, effect, needs):
            yield Way(argv, "build" if program.builds else "command")


def _running_ways(question: Question, words: Words, program: Program) -> Iterator[Way]:
    """Those that name what is run come first."""
    for argv in _examples(question, words, program, "runs", needs=("{command}", "{argv}")):
        yield Way(argv, "build" if program.builds else "runner")
    if program.builds or _runs_a_script(words, program):
        yield Way(words, "build")
    else:
        yield from (Way(argv, "runner") for argv in _examples(question, words, program, "runs"))


def _unshown(question: Question, words: Words, program: Program, in_a_line: bool) -> Way | None:
    effects = {"runs", *_DIRECT[question.operation]}
    if effects & program.examples.keys():
        return Way(words, "build" if program.builds else "command", doubt=_NO_EXAMPLE)
    unsettled = program.unsettled if in_a_line or not program.builtin else frozenset()
    doubt = program.doubt or "not all that it can do is known"
    if effects & unsettled:
        return Way(words, doubt=doubt)
    if question.operation == "read" and "tracked" in {*program.examples, *unsettled}:
        return Way(words, only_tracked=True, doubt=doubt if "tracked" in unsettled else _NO_EXAMPLE)
    return None


def _catalogued(question: Question, words: Words, in_a_line: bool) -> Ways:
    if "/" in words[0] and not words[0].startswith("/"):
        return Ways([Way(words, "build")], Way(words, "build", doubt="it is a script of the project"))
    program = program_for(words)
    if program is None:
        return Ways([], Way(words, doubt="what this command does is not known"))
    ways = [*_direct_ways(question, words, program), *_running_ways(question, words, program)]
    if question.operation == "read":
        ways += (Way(argv, only_tracked=True) for argv in _examples(question, words, program, "tracked"))
    return Ways(ways, _unshown(question, words, program, in_a_line))


def _vouched(question: Question, words: Words, vouch: Vouch, catalogued: Ways) -> Ways:
    effect = vouched_effect(question, vouch)
    if effect is None:
        # A vouch has no word for staging, so it does not say that `git add` stages nothing.
        staging = (
            [way for way in catalogued.examples if way.means == "command"] if question.operation == "stage" else []
        )
        return Ways(staging, catalogued.unshown if staging else None)
    tracked = effect == "tracked"
    ways = catalogued.examples
    if effect != "runs":
        ways = [way for way in ways if way.means == "command" and way.only_tracked == tracked]
    plain = [Way(words)] if is_shown_by_any_call(question, effect) else []
    return Ways(ways + plain, Way(words, only_tracked=tracked, doubt=f"it is vouched to have the effect {effect}"))


def _starting_with_both(words: Words, asked: Words) -> Words | None:
    shorter, longer = sorted((words, asked), key=len)
    same_program = words[0].rpartition("/")[2] == asked[0].rpartition("/")[2]
    return (words[0], *longer[1:]) if same_program and longer[1 : len(shorter)] == shorter[1:] else None


@lru_cache(maxsize=8192)
def ways_to(question: Question, words: Words, vouch: Vouch | None, in_a_line: bool = True) -> Ways:
    """For the commands that start with the words. `in_a_line` says whether a shell may be what runs them."""
    ways = _catalogued(question, words, in_a_line)
    if vouch:
        ways = _vouched(question, words, vouch, ways)
    if question.words and (asked := _starting_with_both(words, question.words)):
        doubt = "such a command is admitted, though this example of it is not"
        return Ways([Way(asked), *ways.examples], ways.unshown or Way(words, doubt=doubt))
    return ways
