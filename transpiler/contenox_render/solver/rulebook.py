"""Index a long list of rules, and list the ways in which they can decide a call of one tool."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from contenox_render.engine.conditions import Arguments, all_hold
from contenox_render.engine.evaluator import Evaluator, RuleIndex, members, rule_set, rule_tool
from contenox_render.engine.glob import common_start, glob_ends
from contenox_render.engine.glob_syntax import as_matched
from contenox_render.engine.shell_call import NO
from contenox_render.model.policy import PERMISSIVENESS, Action, Condition, Rule, Tool, list_entries

Conditions = tuple[Condition, ...]


def _ends(condition: Condition) -> dict[tuple[str, str], str]:
    """Return what the key's value must start with, and, written backwards, what it or its host must end with."""
    key, op, value = condition
    # A list meets each condition with a different element.
    if key == "args" or op not in ("glob", "eq", "host"):
        return {}
    if op == "host":
        return {(key, "host"): common_start([host[::-1] for host in list_entries(value.lower())])}
    start, end = glob_ends(value) if op == "glob" else (as_matched(value),) * 2
    return {(key, "start"): start, (key, "end"): end[::-1]}


class _Starts:
    """The rules that need one text to start in a certain way."""

    def __init__(self, rules: dict[str, list[int]]) -> None:
        self._rules, self._sorted = rules, sorted(rules)
        self._all = rule_set(number for numbers in rules.values() for number in numbers)
        self.clashing = lru_cache(maxsize=64)(self._clashing)

    def _clashing(self, start: str) -> int:
        agreeing = [start[:length] for length in range(1, len(start))]
        at = bisect_left(self._sorted, start)
        while at < len(self._sorted) and self._sorted[at].startswith(start):
            agreeing.append(self._sorted[at])
            at += 1
        return self._all & ~rule_set(number for each in agreeing for number in self._rules.get(each, ()))


class Rulebook:
    """The conditions of each rule. Its indexes are built when first asked, so a short list never needs them."""

    def __init__(self, rules: Sequence[Conditions]) -> None:
        self.rules = rules

    @cached_property
    def index(self) -> RuleIndex:
        return RuleIndex(self.rules)

    @cached_property
    def _numbers(self) -> dict[Conditions, list[int]]:
        numbers: dict[Conditions, list[int]] = {}
        for number, conditions in enumerate(self.rules):
            numbers.setdefault(conditions, []).append(number)
        return numbers

    @cached_property
    def _unconditional(self) -> int:
        return rule_set(self._numbers.get((), ()))

    @cached_property
    def _starts(self) -> dict[tuple[str, str], _Starts]:
        found: dict[tuple[str, str], dict[str, list[int]]] = {}
        for conditions, numbers in self._numbers.items():
            for side, start in {side: start for each in conditions for side, start in _ends(each).items()}.items():
                if start:
                    found.setdefault(side, {}).setdefault(start, []).extend(numbers)
        return {side: _Starts(rules) for side, rules in found.items()}

    @cached_property
    def by_key(self) -> dict[str, int]:
        """The rules that look at each key."""
        found: dict[str, int] = {}
        for number, conditions in enumerate(self.rules):
            for condition in conditions:
                found[condition.key] = found.get(condition.key, 0) | 1 << number
        return found

    def implied_by(self, holding: Conditions) -> int:
        """Return rules that match whenever these conditions hold. There may be others."""
        parts = {holding, *zip(holding)} - {()}
        return self._unconditional | rule_set(number for part in parts for number in self._numbers.get(part, ()))

    def overlapping(self, holding: Conditions, among: int) -> int:
        """Return the rules of `among` that may match while these conditions hold."""
        for side, start in (pair for condition in holding for pair in _ends(condition).items()) if among else ():
            if start and side in self._starts:
                among &= ~self._starts[side].clashing(start)
        return among


class Selection(NamedTuple):
    """Some rules of a rulebook, as a set of bits."""

    book: Rulebook
    rules: int


class Unmatched:
    """Rules that must not match, as a view: nothing is copied. Iterating gives the conditions of each."""

    def __init__(self, *selections: Selection) -> None:
        self.selections = selections

    @classmethod
    def of(cls, rules: Sequence[Conditions]) -> "Unmatched":
        return cls(Selection(Rulebook(rules), (1 << len(rules)) - 1))

    def blind_to(self, key: str) -> "Unmatched":
        """Return these rules less those that look at a key."""
        return Unmatched(*(Selection(book, rules & ~book.by_key.get(key, 0)) for book, rules in self.selections))

    def __add__(self, other: "Unmatched") -> "Unmatched":
        return Unmatched(*self.selections, *other.selections)

    def __len__(self) -> int:
        return sum(rules.bit_count() for _, rules in self.selections)

    def __iter__(self) -> Iterator[Conditions]:
        return (book.rules[number] for book, rules in self.selections for number in members(rules))

    def rules_out(self, holding: Conditions) -> bool:
        return any(book.implied_by(holding) & rules for book, rules in self.selections)

    def overlapping(self, holding: Conditions) -> "Unmatched":
        return Unmatched(*(Selection(book, book.overlapping(holding, rules)) for book, rules in self.selections))

    def met_by(self, arguments: Arguments) -> Iterator[Conditions]:
        """Yield the rules that match the arguments, or may."""
        likely = (Selection(book, rules & book.index.may_match(arguments)) for book, rules in self.selections)
        return (conditions for conditions in Unmatched(*likely) if all_hold(conditions, arguments) != NO)


class Outcome(NamedTuple):
    """A rule that can decide a call, with its index in the policy."""

    number: int | None
    """None for the default action, which stands last as a rule for every call."""
    rule: Rule


class Ladder:
    """A policy's rules and then its default action, with the sets of them that questions need."""

    def __init__(self, evaluator: Evaluator) -> None:
        policy = evaluator.policy
        default = Outcome(None, Rule("*", "*", policy.default_action, origin=policy.default_origin))
        self.steps = [*(Outcome(*each) for each in enumerate(policy.rules)), default]
        self.default = 1 << len(policy.rules)
        self.book = Rulebook([rule.when for _, rule in self.steps])
        self.by_action = {
            action: rule_set(at for at, (_, rule) in enumerate(self.steps) if rule.action == action)
            for action in PERMISSIVENESS
        }
        self.unconditional = rule_set(at for at, (_, rule) in enumerate(self.steps) if not rule.when)
        self.may_be_turned_down = rule_set(at for at, rule in enumerate(policy.rules) if evaluator.may_turn_down(rule))

    def above(self, step: int, among: int) -> Unmatched:
        return Unmatched(Selection(self.book, among & ((1 << step) - 1)))


_ladders: WeakKeyDictionary[Evaluator, Ladder] = WeakKeyDictionary()


def ladder_of(evaluator: Evaluator) -> Ladder:
    """Return the evaluator's ladder, which is built once."""
    if evaluator not in _ladders:
        _ladders[evaluator] = Ladder(evaluator)
    return _ladders[evaluator]


def _before(evaluator: Evaluator, tool: Tool, number: int | None) -> Unmatched:
    ladder = ladder_of(evaluator)
    step = len(evaluator.policy.rules) if number is None else number
    return ladder.above(step, evaluator.covering(tool) & ~ladder.may_be_turned_down)


class Outcomes(list[Outcome]):
    """The rules that can decide one tool's calls, in order. The last has no condition."""

    def __init__(self, evaluator: Evaluator, tool: Tool) -> None:
        steps = ladder_of(evaluator).steps
        super().__init__(steps[number] for number, _ in evaluator.reachable(*tool))
        self.evaluator, self.tool = evaluator, tool
        if not self or self[-1].rule.when:
            self.append(steps[-1])


def outcomes(evaluator: Evaluator, tool: Tool) -> Outcomes:
    """Return the rules that can decide a tool's calls, in order."""
    return Outcomes(evaluator, tool)


def before(options: Outcomes, position: int) -> Unmatched:
    """Return the rules that must not match for the outcome at a position to decide.

    A rule that `trusted_binaries` may turn down is left out, as a call can match it and still go on.
    """
    return _before(options.evaluator, options.tool, options[position].number)


def before_rule(evaluator: Evaluator, number: int) -> Unmatched:
    """Return the rules that must not match for a rule to decide a call of the most general tool that it covers."""
    return _before(evaluator, rule_tool(evaluator.policy.rules[number]), number)


def contenders(
    evaluator: Evaluator, tool: Tool, holding: Conditions, actions: Collection[Action] = PERMISSIVENESS.keys()
) -> Iterator[tuple[Outcome, Unmatched]]:
    """Yield each outcome with one of these actions that might decide such a call, with the rules before it."""
    ladder = ladder_of(evaluator)
    covering = evaluator.covering(tool) | ladder.default
    reachable = covering & ((2 << next(members(covering & ladder.unconditional))) - 1)
    wanted = reachable & sum(ladder.by_action[action] for action in set(actions))
    for step in members(ladder.book.overlapping(holding, wanted)):
        yield ladder.steps[step], _before(evaluator, tool, step)
