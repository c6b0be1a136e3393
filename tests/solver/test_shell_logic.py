"""Proofs about shell rules must survive calls of every shape, and few comparisons may be left unknown."""

import random
from functools import cache

import pytest

from contenox_render.diff.change import verdict
from contenox_render.diff.rules import compare_rules
from contenox_render.engine.conditions import Arguments, all_hold
from contenox_render.engine.evaluator import rule_set
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.policy import PERMISSIVENESS, SHELL_OPERATORS, Condition
from contenox_render.solver.budget import Budget
from contenox_render.solver.solver import Solver
from shell_policies import envelope_pair, hand_written_pair, shell_arguments


class BruteForce:
    """A set of calls is an integer. Uncertain calls count too, as they are guessed."""

    def __init__(self, size):
        self.calls = [Arguments(each) for each in random.Random(1).sample(shell_arguments(), size)]
        self.holding = cache(self._holding)

    def _holding(self, condition):
        return rule_set(at for at, call in enumerate(self.calls) if all_hold([condition], call).holds)

    def by_action(self, policy):
        undecided, found = (1 << len(self.calls)) - 1, dict.fromkeys(PERMISSIVENESS, 0)
        for rule in policy.rules:
            matching = undecided
            for key, op, value in rule.when:
                in_order = ",".join(sorted(value.split(","))) if op in SHELL_OPERATORS else value
                matching &= self.holding(Condition(key, op, in_order))
            found[rule.action] |= matching
            undecided &= ~matching
        found[policy.default_action] |= undecided
        return found

    def steps(self, old, new):
        was, now = self.by_action(old), self.by_action(new)
        return {(a, b) for a in was for b in now if a != b and was[a] & now[b]}


def missed(brute_force, old, new, changes):
    def widens(step):
        return PERMISSIVENESS[step[0]] < PERMISSIVENESS[step[1]]

    reported = {widens((each.before, each.after)) for each in changes if each.before != each.after}
    return set(map(widens, brute_force.steps(old, new))) - reported


@pytest.mark.parametrize(("make", "most_unknown"), [(envelope_pair, 0), (hand_written_pair, 3)])
def test_no_proof_is_false_and_few_are_unknown(make, most_unknown):
    chance, brute_force, verdicts = random.Random(3), BruteForce(400), []
    for _ in range(80):
        old, new = make(chance)
        changes = compare_rules(old, new, Solver())
        assert not missed(brute_force, old, new, changes), [[rule.when for rule in each.rules] for each in (old, new)]
        verdicts.append(verdict(changes))
    assert all(verdicts.count(each) >= 8 for each in ("wider", "narrower", "equivalent"))
    assert verdicts.count("unknown") <= most_unknown


def allows(entries):
    return Condition("command", "command_prefix_allowlist", entries)


def runs(names):
    return Condition("command", "command_blacklist", names)


@pytest.mark.parametrize(
    ("holding", "failing", "possible"),
    [
        ([allows("ls"), allows("wc")], [], False),
        ([allows("ls"), runs("rm")], [], True),
        ([allows("ls"), runs("rm"), runs("dd")], [], False),
        ([allows("ls")], [runs("ls")], True),
        ([allows("ls"), Condition("shell", "eq", "true")], [runs("ls")], False),
        ([allows("ls,wc")], [allows("ls"), allows("wc"), runs("ls")], True),
        ([allows("ls,wc")], [allows("ls"), allows("wc"), runs("ls,wc")], False),
        ([Condition("command", "eq", "git log")], [runs("git")], False),
        ([Condition("command", "eq", "git log"), allows("git push")], [], False),
    ],
)
def test_what_the_lists_rule_out(holding, failing, possible):
    assert (Solver().find(SHELL_TOOL, holding, zip(failing), Budget()) is not None) == possible
