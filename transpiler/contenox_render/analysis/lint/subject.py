"""What a lint rule looks at."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.analysis.solver.solver import Conditions, Solver
from contenox_render.model.config import Reading
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import Call, Condition, Policy, Rule, Tool, list_entries
from contenox_render.model.secret import Secret
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.evaluator import ANY, Evaluator


class Use(NamedTuple):
    """One condition of one rule, in one policy."""

    name: str
    evaluator: Evaluator
    number: int
    rule: Rule
    condition: Condition

    @property
    def origin(self) -> Origin:
        """Of the condition's value."""
        origin = self.rule.origin
        assert origin, "only rules without a condition are built in"
        if origin.path[0] == "rules":
            return origin.child("when", self.rule.when.index(self.condition), "value")
        return origin.child("when_value") if self.rule.axis in ("always_deny", "always_allow") else origin

    @property
    def entries(self) -> Sequence[Stated[str]]:
        """Of a comma-separated value."""
        return self.rule.entries or [Stated(entry, self.origin) for entry in list_entries(self.condition.value)]


def distinct_policies(build: Build) -> dict[str, Evaluator]:
    """Each policy in force once, under the first name that has it. Envelopes come before agents."""
    first: dict[Policy, str] = {}
    for name in (*build.envelopes, *build.enforced_names):
        first.setdefault(build.enforced_policy(name), name)
    return {name: Evaluator(policy) for policy, name in first.items()}


class Subject:
    def __init__(
        self,
        policies: Mapping[str, Evaluator],
        *,
        build: Build | None = None,
        other_reading: Build | None = None,
        secrets: Sequence[Secret] = (),
        shipped: bool = False,
    ) -> None:
        self.policies, self.build, self.secrets, self.shipped = policies, build, secrets, shipped
        self.builds: dict[Reading, Build] = {each.reading: each for each in (build, other_reading) if each}
        self.solver = Solver()

    def concerns(self, origin: Origin | None) -> bool:
        return origin is not None and (self.shipped or origin.by_user)

    @cached_property
    def _uses(self) -> list[Use]:
        return [
            Use(name, evaluator, number, rule, condition)
            for name, evaluator in self.policies.items()
            for number, rule in enumerate(evaluator.policy.rules)
            if rule.when and self.concerns(rule.origin)
            for condition in rule.when
        ]

    def use(self, name: str, number: int, condition: Condition) -> Use:
        return Use(name, self.policies[name], number, self.policies[name].policy.rules[number], condition)

    def uses(self, *ops: str) -> Iterator[Use]:
        """In every policy, for a finding that depends on the rules around it."""
        return (use for use in self._uses if use.condition.op in ops)

    def written(self, *ops: str) -> Iterator[Use]:
        """Once for each place where a condition is written."""
        return iter({use.origin: use for use in reversed(list(self.uses(*ops)))}.values())

    def example(self, tool: Tool, holding: Conditions, unmatched: Sequence[Conditions]) -> Call | None:
        """A call, if one is found. A finding needs its proof, so doubt is silence."""
        with suppress(Undecided):
            if (args := self.solver.find(tool, holding, unmatched, Budget())) is not None:
                return Call(tool[0].replace(ANY, "any_toolset"), tool[1].replace(ANY, "any_tool"), args)
        return None
