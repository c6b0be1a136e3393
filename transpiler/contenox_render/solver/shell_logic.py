"""Prove that no shell call meets some conditions. Only these facts are used, which hold for any line, however odd:

- A call has one set of names, and a list of names holds when it has one of them.
- A call has some word lists, at least one, and an allowlist holds when it covers them all.
- Where an allowlist holds, the names are the programs of those word lists, and one more: the word after the last `/`.
  One word list may escape being named: the command split on white space, when the line reads otherwise or not at all.
"""

from collections.abc import Iterable, Sequence

from contenox_render.engine.allowlist import allowlist_of
from contenox_render.engine.shell_call import (
    NEVER_IN_A_CHAIN,
    is_switched_on,
    leading_name,
)
from contenox_render.model.policy import NAME_OPERATORS, Condition, list_entries
from contenox_render.shell.plain import base_name, plain_words

Words = tuple[str, ...]


def _names(conditions: Iterable[Condition]) -> list[list[str]]:
    """Return the lists of names, less entries with a `/`: a program's name is what follows the last one."""
    lists = (list_entries(each.value) for each in conditions if each.op in NAME_OPERATORS)
    return [[name for name in names if "/" not in name or name == "/"] for names in lists]


def _allowlists(conditions: Iterable[Condition]) -> list[tuple[Words, ...]]:
    return [allowlist_of(each.value).entries for each in conditions if each.op == "command_prefix_allowlist"]


def _uncovered(entries: Iterable[Words], by: Iterable[Words]) -> set[Words]:
    known = set(by)
    return {entry for entry in entries if not any(entry[:length] in known for length in range(1, len(entry) + 1))}


def _fixed(conditions: Iterable[Condition], key: str) -> str | None:
    return next((each.value for each in conditions if each.key == key and each.op == "eq"), None)


def program_of(entry: Words) -> str:
    return base_name(entry[0])


class ShellQuestion:
    """A question about a shell call: the conditions that must hold, and those that must fail."""

    def __init__(self, holding: Sequence[Condition], failing: Sequence[Condition]) -> None:
        self.must_substitute, self.must_not_substitute = (
            any(each.op == "no_command_substitution" for each in side) for side in (holding, failing)
        )
        self.banned = {name for names in _names(failing) for name in names}
        self.name_lists = [[name for name in names if name not in self.banned] for names in _names(holding)]
        """The call needs a name of each."""
        allowlists = _allowlists(holding)
        self.is_allowlisted = bool(allowlists)
        listed = dict.fromkeys(entry for entries in allowlists for entry in entries)
        outside = set().union(*(_uncovered(listed, entries) for entries in allowlists))
        self.entries = [entry for entry in listed if entry not in outside]
        """Each word list of the call starts with one, and none is harder for another allowlist to cover."""
        self.escapes = [_uncovered(self.entries, entries) for entries in _allowlists(failing)]
        """The call needs an entry of each."""
        self.command, self.is_chain = _fixed(holding, "command"), is_switched_on(_fixed(holding, "shell"))

    def nameable(self, *, in_a_chain: bool) -> list[Words]:
        """Return the entries that can be commands of the line."""
        entries = (entry for entry in self.entries if program_of(entry) not in self.banned)
        return [entry for entry in entries if not (in_a_chain and entry[0] in NEVER_IN_A_CHAIN)]

    def is_impossible(self) -> bool:
        if (self.must_substitute and self.must_not_substitute) or not all(self.name_lists):
            return True
        words = plain_words(self.command or "")
        if words and (leading_name(" ".join(words)) in self.banned or self._rules_out_command(words)):
            return True
        return self.is_allowlisted and (self._lacks_entries() or self._lacks_names())

    def _rules_out_command(self, words: list[str]) -> bool:
        """Whether no entry agrees with a fixed `command`, whose words begin the call's first command."""
        program = base_name(words[0]) if words[0].startswith("/") else words[0]
        start = (program, *words[1:])
        entries = self.nameable(in_a_chain=True) if self.is_chain else self.entries
        agrees = any(entry[: len(start)] == start[: len(entry)] for entry in entries)
        return self.is_allowlisted and not agrees and not words[0].endswith("/")

    def _lacks_entries(self) -> bool:
        named = set(self.nameable(in_a_chain=self.is_chain))
        unmet = [each for each in self.escapes if named.isdisjoint(each)]
        if self.is_chain:
            return not named or bool(unmet)
        return not set(self.entries).intersection(*unmet)

    def _lacks_names(self) -> bool:
        programs = set(map(program_of, self.nameable(in_a_chain=self.is_chain)))
        unmet = [set(names) for names in self.name_lists if programs.isdisjoint(names)]
        if plain_words(self.command or "") and (leading := leading_name(self.command or "")):
            return any(leading not in names for names in unmet)
        return bool(unmet) and not set.intersection(*unmet)
