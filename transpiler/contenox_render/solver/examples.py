"""Make up realistic paths and shell calls. Trying these first answers most questions without a search."""

import shlex
import string
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, permutations, product

from contenox_render.engine.glob_syntax import STAR, Pattern, clean, sample_patterns
from contenox_render.model.policy import SHELL_OPERATORS, Condition
from contenox_render.shell.plain import WRAPPERS
from contenox_render.solver.shell_logic import ShellQuestion, Words, program_of

EVERYDAY_PATHS = ("README.md", "src/main.py", "notes.txt")
PROJECT_FOLDER = "/home/user/project"

_MOST_PATTERNS = 64
_LETTERS = string.ascii_lowercase + string.digits + string.ascii_uppercase + "_-"


def example_of(pattern: Pattern, folder: str = "", word: str = "") -> str:
    """Return a path for a pattern. `folder` goes where the first `**` is, and `word` in place of each star."""
    path = ""
    for number, prefix in enumerate(pattern.prefixes):
        path += (f"{prefix}/" if prefix else "") + (folder.lstrip("/" if prefix else "") if number == 0 else "")
    if pattern.prefixes and not pattern.tail:
        return clean(path + "notes.txt")
    for token in pattern.tail or ():
        if token is STAR:
            path += word or ("" if path[-1:].isalnum() else "example")
        elif isinstance(token, str):
            path += token
        else:
            path += next(filter(token.holds, _LETTERS), token.ranges[0][0])
    return clean(path)


@lru_cache(maxsize=16384)
def _examples(glob: str) -> tuple[str, ...]:
    patterns = sample_patterns(glob)[:_MOST_PATTERNS]
    fillings = (("", ""), ("src/", ""), ("", "-old"), (f"{PROJECT_FOLDER}/", ""))
    return tuple(dict.fromkeys(example_of(pattern, *filling) for filling in fillings for pattern in patterns))


def example_paths(globs: Sequence[str]) -> Iterator[str]:
    """Yield paths that are likely to match all the globs. The caller must check them."""
    if not globs:
        yield from EVERYDAY_PATHS
    for glob in globs:
        yield from _examples(glob)
    for outer, inner in islice(permutations(globs, 2), 6):
        for folder in _examples(outer)[:4]:
            yield from (clean(f"{folder.rpartition('/')[0] or '.'}/{name}") for name in _examples(inner)[:4])


EVERYDAY_COMMANDS = (("make", "install"), ("curl", "example.com"), ("some-program", "--help"))

Args = dict[str, object]

_MOST_TRIED = 6
_SUBSTITUTION = "$(id)"


def _openings(question: ShellQuestion) -> list[Words]:
    """Return the words that a call could start with, likeliest first."""
    names = dict.fromkeys(name for names in question.name_lists for name in names)
    if not question.is_allowlisted:
        commands: list[Words] = [(name,) for name in names] or [("echo",), *EVERYDAY_COMMANDS]
        return commands[:_MOST_TRIED]

    def faults(entry: Words) -> tuple[int, bool, bool]:
        caught = sum(entry not in each for each in question.escapes)
        return caught, program_of(entry) in question.banned, program_of(entry) not in names

    return sorted(question.entries, key=faults)[:_MOST_TRIED]


def _team(question: ShellQuestion, entries: Sequence[Words]) -> list[Words]:
    """Return a few entries that together miss each failing allowlist and have a name of each list, if they can."""
    named = ({entry for entry in entries if program_of(entry) in names} for names in map(set, question.name_lists))
    team: list[Words] = []
    for needed in (*question.escapes, *named):
        if needed.isdisjoint(team):
            team += [entry for entry in entries if entry in needed][:1]
    return [entry for entry in entries if entry in team] or list(entries[:1])


def _lines(question: ShellQuestion) -> Iterator[str]:
    """Yield texts to try as `command`."""
    starts = [" ".join(words) for words in _openings(question)]
    yield from starts
    if not question.is_allowlisted:
        named = [shlex.quote(names[0]) for names in question.name_lists]
        yield f"{' && '.join(named or starts[:1])} > out"
        return
    if chain := [" ".join(words) for words in _team(question, question.nameable(in_a_chain=True))]:
        yield " && ".join(chain * 2 if len(chain) == 1 else chain)
    named_entries = question.nameable(in_a_chain=False)
    wrappers = [entry for entry in named_entries if entry in (("xargs",), ("eval",))]
    for inner in _team(question, named_entries)[:2]:
        yield from (" ".join((*wrapper, *inner)) for wrapper in wrappers if inner[0] not in WRAPPERS)
        # Split on white space, this starts with one entry. Parsed, it starts with the other.
        yield from (f"/'/{start} '/{' '.join(inner)}" for start in starts)


def _endings(question: ShellQuestion) -> list[str]:
    """Return endings that fool a list of names, which takes the word after the last `/` for the program."""
    programs = set(map(program_of, question.nameable(in_a_chain=False)))
    lists = sorted(question.name_lists, key=lambda names: not programs.isdisjoint(names))
    names = sorted(lists[0], key=lambda name: sum(name not in each for each in lists))[:2] if lists else []
    endings = [f" ./{name}" for name in names] or [" a/b"]
    return ["", *endings, *(f"{ending} '" for ending in endings if question.is_allowlisted and question.banned)]


def _trimmings(question: ShellQuestion) -> list[Args]:
    """Return the other arguments to try with each `command`."""
    extras: list[Args] = [{}, {"args": ["x"]}]
    if question.must_substitute:
        extras = [{"args": [f"'{_SUBSTITUTION}'"]}, *({"cwd": _SUBSTITUTION} | each for each in extras)]
    return [shell | extra for extra in extras for shell in ({"shell": True}, {})]


def _ordinary_calls(question: ShellQuestion) -> Iterator[Args]:
    for extra in [[_SUBSTITUTION]] if question.must_substitute else [[], ["x"]]:
        for program, *rest in _openings(question):
            yield {"command": program, "args": [*rest, *extra]}


def _odd_calls(question: ShellQuestion) -> Iterator[Args]:
    for ending, line, trimming in product(_endings(question), _lines(question), _trimmings(question)):
        yield {"command": line + ending} | trimming


def _respelt(call: Args, command: str, fixed: bool) -> Iterator[Args]:
    """Yield the call, changed so that `command` is this text, or the same once it is cleaned as a path."""
    line, extra = str(call["command"]), call.get("args")
    rest = extra if isinstance(extra, list) else []
    yield call | {"command": command}
    yield call | {"command": command, "args": [*line.split()[len(command.split()) :], *rest]}
    yield call | {"command": command, "args": [*line.split()[1:], "&&", line, *rest], "shell": True}
    yield call | {"command": command, "args": ["&&", line, *rest], "shell": True}
    if not fixed:
        yield call
        climb = f"{line} a/" + "../" * (line.count("/") + 1)
        yield from (call | {"command": climb + command + ending} for ending in ("", "/."))


def _merged(call: Args, plain: Args, holding: Sequence[Condition], failing: Sequence[Condition]) -> Iterator[Args]:
    """Yield the call with the values that the other operators need, and in spellings that avoid forbidden ones."""
    fillers: Args = {"shell": False, "args": ["x"]}
    call = {each.key: fillers.get(each.key, "x") for each in holding} | call
    fixed = any(each.key == "command" and each.op == "eq" for each in holding)
    for each in _respelt(call, str(plain["command"]), fixed) if "command" in plain else [call]:
        wanted, tried = plain.get("args"), each.get("args")
        merged = each | plain | {"command": each["command"]}
        if isinstance(wanted, list) and isinstance(tried, list):
            merged["args"] = [*(word for word in tried if word != "x"), *wanted]
        yield merged
        if any(condition.op not in SHELL_OPERATORS for condition in failing):
            switched = {"shell": "yes"} if merged.get("shell") is True else {}
            yield merged | switched | ({} if fixed else {"command": f" {merged['command']}"})


def candidate_calls(holding: Sequence[Condition], failing: Sequence[Condition], plain: Args) -> Iterator[Args]:
    """Yield shell calls to try, ordinary ones first. `plain` has values for the conditions on other arguments."""
    # A condition on a key that the call need not have can also be dodged by leaving that key out.
    keys = {"command", *(each.key for each in holding)}
    sides = dict.fromkeys((tuple(failing), tuple(each for each in failing if each.key in keys)))
    questions = [ShellQuestion(holding, side) for side in sides]
    for calls in (_ordinary_calls, _odd_calls):
        for question in (each for each in questions if not each.is_impossible()):
            for call in calls(question):
                yield from _merged(call, plain, holding, failing)
    if not any(each.key == "command" for each in holding):
        yield {each.key: [_SUBSTITUTION] if each.key == "args" else _SUBSTITUTION for each in holding} | plain
