"""Decide whether one condition of a rule holds for a call's arguments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Protocol, assert_never

from contenox_render.engine.allowlist import allowlist_of
from contenox_render.engine.arguments import texts
from contenox_render.engine.glob import glob_matcher
from contenox_render.engine.glob_syntax import as_matched
from contenox_render.engine.shell_call import NO, YES, ShellCall, Truth
from contenox_render.model.call import Condition, list_entries


class Arguments:
    """A call's arguments, with the work that its conditions share done once."""

    def __init__(self, values: Mapping[str, object], shell: ShellCall | None = None) -> None:
        """`shell` replaces contenox's reading of the command."""
        self.values = values
        self._paths: dict[str, list[str]] = {}
        self._shell = shell

    def has(self, key: str) -> bool:
        return key in self.values and self.values[key] not in ([], ())

    def paths(self, key: str) -> list[str]:
        if key not in self._paths:
            self._paths[key] = list(map(as_matched, texts(self.values[key]))) if key in self.values else []
        return self._paths[key]

    @property
    def shell(self) -> ShellCall:
        if self._shell is None:
            self._shell = ShellCall(self.values)
        return self._shell


Test = Callable[[Arguments], Truth]


@lru_cache(maxsize=4096)
def listed_names(value: str) -> frozenset[str]:
    """Return the entries of a comma-separated value, split once however many rules share it."""
    return frozenset(list_entries(value))


def _glob_test(key: str, glob: str) -> Test:
    matches = glob_matcher(glob)

    def test(arguments: Arguments) -> Truth:
        for path in arguments.paths(key):
            if matches(path):
                return YES
        return NO

    return test


def _host_test(key: str, value: str) -> Test:
    from contenox_render.engine.host import host_entries, url_is_at

    entries = host_entries(value)

    def test(arguments: Arguments) -> Truth:
        truths = [url_is_at(url, entries) for url in texts(arguments.values.get(key, ()))]
        if YES in truths:
            return YES
        return Truth(any(truth.holds for truth in truths), all(truth.certain for truth in truths))

    return test


@lru_cache(maxsize=16384)
def condition_test(condition: Condition) -> Test:
    """Return a function that tests one condition."""
    key, op, value = condition
    if op == "glob":
        return _glob_test(key, value)
    if op == "host":
        return _host_test(key, value)
    if op == "eq":
        return lambda arguments: YES if value in texts(arguments.values.get(key, ())) else NO
    if op == "no_command_substitution":
        return lambda arguments: arguments.shell.substitutes() if arguments.has(key) else NO
    if op == "command_prefix_allowlist":
        allowlist = allowlist_of(value)
        return lambda arguments: arguments.shell.allowlisted(allowlist) if arguments.has(key) else NO
    if op == "command_blacklist" or op == "command_ask_always":
        names = listed_names(value)
        return lambda arguments: arguments.shell.runs_any(names) if arguments.has(key) else NO
    assert_never(op)


def all_hold(conditions: Sequence[Condition], arguments: Arguments) -> Truth:
    """Return whether all the conditions hold for a call's arguments."""
    if len(conditions) == 1:  # As in every rule of an envelope.
        truth = condition_test(conditions[0])(arguments)
        return truth if not truth.certain else YES if truth.holds else NO
    result = YES
    for condition in conditions:
        truth = condition_test(condition)(arguments)
        if truth == NO:
            return NO
        if truth != YES:
            result = Truth(result.holds and truth.holds, certain=False)
    return result


class Conditional(Protocol):
    """A rule, as far as matching needs it."""

    @property
    def when(self) -> Sequence[Condition]: ...


def first_match(rules: Iterable[tuple[int, Conditional]], arguments: Arguments) -> tuple[int | None, bool]:
    """Return the number of the first rule whose conditions hold, if any, and whether that answer is certain."""
    certain = True
    for number, rule in rules:
        truth = all_hold(rule.when, arguments)
        if truth is not NO:
            certain = certain and truth.certain
            if truth.holds:
                return number, certain
    return None, certain
