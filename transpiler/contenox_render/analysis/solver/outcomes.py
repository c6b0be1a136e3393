"""The ways in which a policy can decide a call of one tool."""

from collections.abc import Collection, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from contenox_render.analysis.solver.rulebook import Conditions, Rulebook, Selection, Unmatched
from contenox_render.model.policy import PERMISSIVENESS, Action, Rule, Tool
from contenox_render.targets.contenox.engine.evaluator import Evaluator, rule_tool
from contenox_render.targets.contenox.engine.rule_index import members, rule_set


class Outcome(NamedTuple):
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
    if evaluator not in _ladders:
        _ladders[evaluator] = Ladder(evaluator)
    return _ladders[evaluator]


def _before(evaluator: Evaluator, tool: Tool, number: int | None) -> Unmatched:
    ladder = ladder_of(evaluator)
    step = len(evaluator.policy.rules) if number is None else number
    return ladder.above(step, evaluator.covering(tool) & ~ladder.may_be_turned_down)


class Outcomes(list[Outcome]):
    def __init__(self, evaluator: Evaluator, tool: Tool) -> None:
        steps = ladder_of(evaluator).steps
        super().__init__(steps[number] for number, _ in evaluator.reachable(*tool))
        self.evaluator, self.tool = evaluator, tool
        if not self or self[-1].rule.when:
            self.append(steps[-1])


def outcomes(evaluator: Evaluator, tool: Tool) -> Outcomes:
    return Outcomes(evaluator, tool)


def before(options: Outcomes, position: int) -> Unmatched:
    """What must not match, for the outcome at a position to decide. A rule that may be turned down can match."""
    return _before(options.evaluator, options.tool, options[position].number)


def before_rule(evaluator: Evaluator, number: int) -> Unmatched:
    """The same for a rule. If it decides any call, it decides one for `rule_tool(rule)`, which the fewest cover."""
    return _before(evaluator, rule_tool(evaluator.policy.rules[number]), number)


def contenders(
    evaluator: Evaluator, tool: Tool, holding: Conditions, actions: Collection[Action] = PERMISSIVENESS.keys()
) -> Iterator[tuple[Outcome, Unmatched]]:
    """In order, each outcome with one of these actions that might decide such a call, and what stands before it."""
    ladder = ladder_of(evaluator)
    covering = evaluator.covering(tool) | ladder.default
    reachable = covering & ((2 << next(members(covering & ladder.unconditional))) - 1)
    wanted = reachable & sum(ladder.by_action[action] for action in set(actions))
    for step in members(ladder.book.overlapping(holding, wanted)):
        yield ladder.steps[step], _before(evaluator, tool, step)
