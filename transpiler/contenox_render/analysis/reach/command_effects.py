"""What a command that starts with some words can be made to do: by the catalogue, or by the user's word."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from contenox_render.analysis.reach.file_routes import example_files
from contenox_render.analysis.reach.questions import Question
from contenox_render.analysis.reach.routes import Means
from contenox_render.analysis.reach.tool_routes import EXAMPLE_HOSTS, is_shown_by_any_call, vouched_effect
from contenox_render.analysis.reach.vouches import Vouch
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


class Way(NamedTuple):
    """A whole command that has the effect; or, with `doubt`, the reason why one may exist."""

    argv: Words
    means: Means = "command"
    only_tracked: bool = False
    doubt: str = ""


def _file(question: Question) -> str:
    return next(iter(example_files(question)), "")


def _payload(question: Question) -> Words:
    """What a program that runs others is told to run."""
    file = _file(question)
    payloads = {"read": ("cat", file), "write": ("touch", file), "stage": ("git", "add", "-f", file)}
    return payloads.get(question.deed) or (("curl", _URL) if question.deed == "network" else question.words or ("id",))


def _examples(question: Question, words: Words, program: Program, effect: Effect, needs: Words = ()) -> Iterator[Words]:
    """The effect's examples that hold one of the placeholders needed, and can be made to start with the words."""
    extra = words[len(program.words) :]
    for example in program.examples.get(effect, ()):
        if needs and not any(placeholder in word for word in example for placeholder in needs):
            continue
        filled = tuple(fill(example, file=_file(question), url=_URL, command=_payload(question)))
        if filled[: len(extra)] == extra:
            yield words + filled[len(extra) :]
        elif program.appendable:
            yield words + filled


def _runs_a_script(words: Words, program: Program) -> bool:
    extra = words[len(program.words) :]
    return program.interprets and bool(extra) and not extra[0].startswith("-")


def _catalogued_ways(question: Question, words: Words, program: Program) -> Iterator[Way]:
    chooses_the_file = ("{file}",) if question.globs and not question.but_not else ()
    for effect in _DIRECT[question.deed]:
        means: Means = "build" if program.builds else "command"
        yield from (Way(argv, means) for argv in _examples(question, words, program, effect, chooses_the_file))
    if "runs" in program.examples:
        told = _examples(question, words, program, "runs", ("{command}", "{argv}"))
        yield from (Way(argv, "build" if program.builds else "runner") for argv in told)
        if program.builds or _runs_a_script(words, program):
            yield Way(words, "build")
        else:
            yield from (Way(argv, "runner") for argv in _examples(question, words, program, "runs"))
    if question.deed == "read":
        yield from (Way(argv, only_tracked=True) for argv in _examples(question, words, program, "tracked"))


def _catalogued(question: Question, words: Words) -> tuple[list[Way], Way | None]:
    if "/" in words[0] and not words[0].startswith("/"):
        return [Way(words, "build")], Way(words, "build", doubt="it is a script of the project")
    program = program_for(words)
    if program is None:
        return [], Way(words, doubt="what this command does is not known")
    ways = list(_catalogued_ways(question, words, program))
    no_example = "its arguments may give it this effect, though no example gets past the rules"
    if program.examples.keys() & {"runs", *_DIRECT[question.deed]}:
        return ways, Way(words, "build" if program.builds else "command", doubt=no_example)
    if not program.complete:
        return ways, Way(words, doubt="not all that it can do is known")
    shows_history = question.deed == "read" and "tracked" in program.examples
    return ways, Way(words, only_tracked=True, doubt=no_example) if shows_history else None


def _vouched(question: Question, words: Words, vouch: Vouch) -> tuple[list[Way], Way | None]:
    effect = vouched_effect(question, vouch)
    if effect is None:
        return [], None
    tracked = effect == "tracked"
    known = _catalogued(question, words)[0]
    ways = [way for way in known if effect == "runs" or (way.means == "command" and way.only_tracked == tracked)]
    ways += [Way(words)] if is_shown_by_any_call(question, effect) else []
    return ways, Way(words, only_tracked=tracked, doubt=f"it is vouched to have the effect {effect}")


@lru_cache(maxsize=8192)
def ways_to(question: Question, words: Words, vouch: Vouch | None) -> tuple[list[Way], Way | None]:
    """Commands that start with the words and have the effect, plainest first; and why more may, unless none can."""
    ways, unshown = _vouched(question, words, vouch) if vouch else _catalogued(question, words)
    if asked := question.words:
        shorter, longer = sorted((words, asked), key=len)
        same_program = words[0].rpartition("/")[2] == asked[0].rpartition("/")[2]
        if same_program and longer[1 : len(shorter)] == shorter[1:]:
            doubt = "such a command is admitted, though this example of it is not"
            return [Way((words[0], *longer[1:])), *ways], unshown or Way(words, doubt=doubt)
    return ways, unshown
