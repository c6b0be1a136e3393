"""All that another agent tool needs of one policy, in a form that a cache can hold."""

from typing import Any, NamedTuple

from contenox_render.engine.evaluator import Decision, Evaluator
from contenox_render.model.policy import PERMISSIVENESS, Action, Call, Condition, Policy, Rule

Placed = tuple[str, str]
"""A value, and the file and line that state it."""


class Ruling(NamedTuple):
    action: Action
    why: str


def strictest(*rulings: Ruling) -> Ruling:
    """Of equals, the first."""
    return min(rulings, key=lambda ruling: PERMISSIVENESS[ruling.action])


class PortablePolicy(NamedTuple):
    name: str
    evaluator: Evaluator
    rule_places: list[str]
    default_place: str
    has_trusted_binaries: bool
    network_read: tuple[Action, str] | None
    deny_hosts: list[Placed]
    workspace: str
    home: str
    source_paths: list[str]
    """The real files and folders that the policy is made from, or by."""
    cache_folder: str

    def by_rule(self, number: int) -> Ruling:
        return Ruling(self.evaluator.policy.rules[number].action, f"the rule at {self.rule_places[number]}")

    def ruling(self, decision: Decision) -> Ruling:
        """A best guess is at best put to a person."""
        if decision.rule is None:
            found = Ruling(decision.action, f"no rule matches, so default_action at {self.default_place}")
        else:
            found = self.by_rule(decision.rule)
        return found if decision.certain else strictest(found, Ruling("approve", "the call cannot be read reliably"))

    def judge(self, call: Call) -> Ruling:
        return self.ruling(self.evaluator.decide(call))

    def packed(self) -> tuple[Any, ...]:
        policy = self.evaluator.policy
        rules = [(rule.tools, rule.tool, rule.action, tuple(map(tuple, rule.when))) for rule in policy.rules]
        return self.name, (rules, policy.default_action), *self[2:]


def unpacked(packed: tuple[Any, ...]) -> PortablePolicy:
    name, (written, default_action), *others = packed
    rules = tuple(Rule(tools, tool, action, tuple(map(Condition._make, when))) for tools, tool, action, when in written)
    return PortablePolicy(name, Evaluator(Policy(rules=rules, default_action=default_action)), *others)
