"""Find the pairs of an old and a new rule that treat one call differently.

Each pair is blamed on one of its two rules, and each rule needs only its best example in each direction. So a rule
meets the others only until one gives an example, and never those that their order or their ends rule out.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from contenox_render.engine.evaluator import ANY, Evaluator, members, rule_set, rule_tool
from contenox_render.model.policy import PERMISSIVENESS, Call, Rule, Tool
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.rulebook import Outcome, ladder_of
from contenox_render.solver.solver import Args, Solver
from contenox_render.solver.tool_classes import EVERYDAY_TOOLS, common_tool, filled, unnamed_tool

_MOST_EXAMPLES_TRIED = 4
_FEW_PARTNERS = 8


class Disagreement(NamedTuple):
    """Two rules that decide one call differently. With no `args`, such a call could not be ruled out."""

    old: Outcome
    new: Outcome
    tool: Tool
    args: Args | None
    doubt: str = ""

    @property
    def rank(self) -> tuple[int, ...]:
        """Lower is a better example: a real call, one that needs few conditions at once, and the largest step."""
        was, now = self.old.rule, self.new.rule
        step = abs(PERMISSIVENESS[was.action] - PERMISSIVENESS[now.action])
        return self.args is None, "shell" in (self.args or ()), len(was.when) + len(now.when), -step, *self.place

    @property
    def place(self) -> tuple[int, ...]:
        tool = EVERYDAY_TOOLS.index(self.tool) if self.tool in EVERYDAY_TOOLS else len(EVERYDAY_TOOLS)
        return tool, self.old.number is None, self.old.number or 0, self.new.number is None, self.new.number or 0


class _Kind(NamedTuple):
    """What matters of a rule when it is paired, but for its tool and the values of its conditions."""

    blame: tuple[bool, bool, bool]
    """The higher is to blame: a rule that is gone or new, then one with conditions, then any but the default."""
    level: int
    wait: tuple[int, str]
    conditions: int


def _effect(rule: Rule) -> tuple[object, ...]:
    return rule.action, rule.timeout_s, rule.on_timeout


class _Side:
    def __init__(self, evaluator: Evaluator, other: Evaluator) -> None:
        self.evaluator, self.ladder = evaluator, ladder_of(evaluator)
        theirs = [rule for _, rule in ladder_of(other).steps]
        shared = {(rule_tool(rule), rule.when, _effect(rule)) for rule in theirs}
        firsts = {(rule_tool(rule), rule.when): step for step, rule in reversed(list(enumerate(theirs)))}
        self.twins = [firsts.get((rule_tool(rule), rule.when), len(theirs) - 1) for _, rule in self.ladder.steps]
        """For each step, the last of the other side's that can decide its calls: the first that matches the same."""
        self.kinds: list[_Kind] = []
        self.of_kind: dict[_Kind, int] = {}
        for step, (number, rule) in enumerate(self.ladder.steps):
            blame = (rule_tool(rule), rule.when, _effect(rule)) not in shared, bool(rule.when), number is not None
            kind = _Kind(blame, PERMISSIVENESS[rule.action], (rule.timeout_s, rule.on_timeout), len(rule.when))
            self.kinds.append(kind)
            self.of_kind[kind] = self.of_kind.get(kind, 0) | 1 << step
        self._by_name: tuple[dict[str, int], dict[str, int]] = {}, {}
        for pattern in evaluator.indexes_by_tool:
            for name, sets in zip(pattern, self._by_name, strict=True):
                sets[name] = sets.get(name, 0) | evaluator.written_for(pattern)

    def sharing_a_tool(self, pattern: Tool) -> int:
        found = self.ladder.default - 1
        for name, sets in zip(pattern, self._by_name, strict=True):
            if name != ANY:
                found &= sets.get(name, 0) | sets.get(ANY, 0)
        return found | self.ladder.default

    def last_step_for(self, pattern: Tool) -> int:
        """Return the last step that can decide a call of these tools."""
        return next(members((self.evaluator.covering(pattern) | self.ladder.default) & self.ladder.unconditional))


class Comparison:
    """Compares two policies' rules. After `run`, `best` has an example for each cause and direction.

    `cause` says which rules count as one. With `only_wider`, calls that get a stricter action are not looked for.
    """

    def __init__(
        self,
        old: Evaluator,
        new: Evaluator,
        solver: Solver,
        cause: Callable[[Outcome], object],
        only_wider: bool = False,
    ) -> None:
        self._old, self._new = _Side(old, new), _Side(new, old)
        self._solver, self._cause, self._budget = solver, cause, Budget()
        self._unnamed, self._only_wider = unnamed_tool(old, new), only_wider
        self.best: dict[object, Disagreement] = {}
        self.tool = self._unnamed
        """The tool last asked about."""

    def run(self) -> None:
        """Fill `best`. Raises `Undecided` when the budget is used up."""
        for side, other in ((self._old, self._new), (self._new, self._old)):
            leaving: dict[int, list[int]] = {}
            for step, twin in enumerate(other.twins):
                leaving.setdefault(twin, []).append(step)
            remaining = 2 * other.ladder.default - 1
            for step, (_, rule) in enumerate(side.ladder.steps):
                pattern = rule_tool(rule)
                if step <= side.last_step_for(pattern):
                    last = min(side.twins[step], other.last_step_for(pattern))
                    self._examine(side, step, remaining & ((2 << last) - 1) & other.sharing_a_tool(pattern))
                remaining &= ~rule_set(leaving.get(step, ()))

    def _examine(self, side: _Side, step: int, partners: int) -> None:
        """Find this rule's examples among the pairs for which it is to blame."""
        is_old, own, outcome = side is self._old, side.kinds[step], side.ladder.steps[step]
        other = self._new if is_old else self._old
        groups: dict[tuple[int, bool], list[_Kind]] = {}
        for kind, steps in other.of_kind.items():
            differs = (kind.level, kind.wait) != (own.level, own.wait)
            is_blamed = own.blame > kind.blame or (own.blame == kind.blame and (is_old or not own.conditions))
            if differs and is_blamed and steps & partners:
                rise = (kind.level > own.level) - (kind.level < own.level)
                shares_blame = own.blame == kind.blame and not own.conditions
                direction = rise if is_old else -rise
                if direction >= 0 or not self._only_wider:  # With the same action, the wait may have changed.
                    groups.setdefault((direction, shares_blame), []).append(kind)
        partners = other.ladder.book.overlapping(outcome.rule.when, partners) if groups else 0
        if outcome.rule.when and partners.bit_count() > _FEW_PARTNERS:
            partners &= (2 << self._last_to_decide(outcome.rule, other)) - 1
        for (direction, shares_blame), kinds in groups.items():
            kinds.sort(key=lambda kind: (kind.conditions, -abs(kind.level - own.level)))
            others = (each for kind in kinds for each in members(other.of_kind[kind] & partners))
            if found := self._best_of((step, each) if is_old else (each, step) for each in others):
                both = self._cause(found.old), self._cause(found.new)
                key = direction, both if shares_blame else (is_old, self._cause(outcome))
                self.best[key] = min(self.best.get(key, found), found, key=lambda each: each.rank)

    def _last_to_decide(self, rule: Rule, other: _Side) -> int:
        """Return the other side's last step that can decide this rule's calls, even if that is only a respelling."""
        tool = filled(rule_tool(rule), self._unnamed)
        with suppress(Undecided):
            args = self._solver.find(tool, rule.when, (), self._budget)
            taker = None if args is None else other.evaluator.decide(Call(*tool, args)).rule
            if taker is not None:
                escaping = self._solver.find(tool, rule.when, [other.ladder.book.rules[taker]], self._budget)
                if escaping is None:
                    return taker
        return len(other.ladder.steps)

    def _best_of(self, pairs: Iterable[tuple[int, int]]) -> Disagreement | None:
        doubts: list[Disagreement] = []
        examples: list[Disagreement] = []
        for example in islice(self._examples(pairs, doubts), _MOST_EXAMPLES_TRIED):
            examples.append(example)
            if "shell" not in (example.args or ()):
                break
        return min(examples or doubts, key=lambda each: each.rank, default=None)

    def _examples(self, pairs: Iterable[tuple[int, int]], doubts: list[Disagreement]) -> Iterator[Disagreement]:
        for old, new in pairs:
            was, now = self._old.ladder.steps[old], self._new.ladder.steps[new]
            pattern = filled(rule_tool(was.rule), rule_tool(now.rule))
            # If the two decide one call of any tool, they do for the most general, which the fewest rules cover.
            general = self._ask(old, new, filled(pattern, self._unnamed))
            if general and general.args is None:
                doubts.append(general)
            elif general:
                everyday = (self._ask(old, new, tool) for tool in EVERYDAY_TOOLS if common_tool(pattern, tool))
                yield next((each for each in everyday if each and each.args is not None), general)

    def _ask(self, old: int, new: int, tool: Tool) -> Disagreement | None:
        self.tool = tool
        was, now = self._old.ladder.steps[old], self._new.ladder.steps[new]
        earlier = self._old.ladder.above(old, self._old.evaluator.covering(tool))
        earlier += self._new.ladder.above(new, self._new.evaluator.covering(tool))
        try:
            args = self._solver.find(tool, was.rule.when + now.rule.when, earlier, self._budget)
        except Undecided as undecided:
            if self._budget.left < 0:
                raise
            return Disagreement(was, now, tool, None, str(undecided))
        return None if args is None else Disagreement(was, now, tool, args)
