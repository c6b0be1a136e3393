"""What the shell operators' lists rule out, and calls to try for what they do not.

These operators are too rich to search, so a verdict rests on one of the two, or is unknown.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, islice

from contenox_render.model.policy import NAME_OPERATORS, Condition, list_entries
from contenox_render.targets.contenox.engine.shell_call import Allowlist

EVERYDAY_COMMANDS = (("make", "install"), ("curl", "example.com"), ("some-program", "--help"))

Words = tuple[str, ...]
Args = dict[str, object]

_MOST_TRIED = 12


@lru_cache(maxsize=4096)
def _allowlist_entries(value: str) -> tuple[Words, ...]:
    return Allowlist(value).entries


def _names(conditions: Sequence[Condition]) -> list[list[str]]:
    """A program's name is what follows the last `/`, so an entry that holds one never matches."""
    lists = (list_entries(each.value) for each in conditions if each.op in NAME_OPERATORS)
    return [[name for name in names if "/" not in name or name == "/"] for names in lists]


def _allowlists(conditions: Sequence[Condition]) -> list[tuple[Words, ...]]:
    return [_allowlist_entries(each.value) for each in conditions if each.op == "command_prefix_allowlist"]


def _substitutes(conditions: Sequence[Condition]) -> bool:
    return any(each.op == "no_command_substitution" for each in conditions)


def _uncovered(entries: Sequence[Words], by: Sequence[Words]) -> list[Words]:
    known = set(by)
    return [entry for entry in entries if not any(entry[:length] in known for length in range(1, len(entry) + 1))]


def _free_names(holding: Sequence[Condition], failing: Sequence[Condition]) -> list[list[str]]:
    banned = {name for names in _names(failing) for name in names}
    return [[name for name in names if name not in banned] for names in _names(holding)]


def is_impossible(holding: Sequence[Condition], failing: Sequence[Condition]) -> bool:
    """For conditions whose keys the call has. An allowlist holds whenever one that it covers does."""
    if _substitutes(holding) and _substitutes(failing):
        return True
    if not all(_free_names(holding, failing)):
        return True
    others = [(), *_allowlists(failing)]
    return any(not _uncovered(entries, other) for entries in _allowlists(holding) for other in others)


def _openings(holding: Sequence[Condition], failing: Sequence[Condition]) -> list[Words]:
    """The words that a call could start with, likeliest first."""
    names = [name for names in _free_names(holding, failing) for name in names]
    allowlists = _allowlists(holding)
    if not allowlists:
        return [(name,) for name in names[:_MOST_TRIED]] or [("echo",), *EVERYDAY_COMMANDS]
    entries = list(dict.fromkeys(entry for each in allowlists for entry in each))
    for each in allowlists:
        outside = set(_uncovered(entries, each))
        entries = [entry for entry in entries if entry not in outside]
    escapes = [set(_uncovered(entries, other)) for other in _allowlists(failing)]
    banned = {name for each in _names(failing) for name in each}
    entries.sort(
        key=lambda entry: (sum(entry not in each for each in escapes), entry[0] in banned, entry[0] not in names)
    )
    each_escape = [next(entry for entry in entries if entry in each) for each in escapes if each]
    return list(dict.fromkeys((*entries[:_MOST_TRIED], *each_escape)))


def candidate_calls(holding: Sequence[Condition], failing: Sequence[Condition]) -> Iterator[Args]:
    """Ordinary calls first, then those that lean on the runtime's oddities."""
    openings, free_names = _openings(holding, failing), _free_names(holding, failing)
    extras: list[list[str]] = [["$(id)"]] if _substitutes(holding) else [[], ["x"]]
    for extra in extras:
        for program, *rest in openings:
            yield {"command": program, "args": [*rest, *extra]}
    if not any(each.key == "command" for each in holding):
        yield {"args": extras[-1]}

    starts = [" ".join(words) for words in openings]
    named = [names[0] for names in free_names if names]
    lines = [*starts, *(f"{start} > out" for start in starts), *(f"{start} && {start}" for start in starts)]
    lines += [" && ".join(pair) for pair in islice(combinations(starts, 2), 200)] + [" && ".join(starts)]
    lines += [f"{' && '.join(named)} > out", " && ".join(f"'{name}'" for name in named)] if named else []
    # What follows the last / of the command text is taken for the program, even if it is an argument.
    endings = ["", " a/b", *(f" ./{name}" for name in named)]
    for ending in endings:
        for line in lines:
            for extra in [["'$(id)'"], *extras] if _substitutes(holding) else extras:
                yield {"command": line + ending, **({"args": extra} if extra else {}), "shell": True}
                yield {"command": line + ending, "args": extra}
