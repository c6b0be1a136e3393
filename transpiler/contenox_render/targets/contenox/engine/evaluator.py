"""The first matching rule decides."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from contenox_render.model.origin import Origin
from contenox_render.model.policy import WILDCARDS, Action, Call, Policy, Rule, Tool
from contenox_render.targets.contenox.engine.conditions import Arguments, all_hold
from contenox_render.targets.contenox.engine.rule_index import RuleIndex, members, rule_set
from contenox_render.targets.contenox.engine.shell_call import NO

ANY = "*"
# Up to this many rules, trying each is quicker than building an index.
_FEW_RULES = 100


class Decision(NamedTuple):
    action: Action
    rule: int | None
    """Its index; None when the default action decides."""
    certain: bool


def rule_tool(rule: Rule) -> Tool:
    """With one spelling for a wildcard. As a call, it stands for any tool that no rule names."""
    return ANY if rule.tools in WILDCARDS else rule.tools, ANY if rule.tool in WILDCARDS else rule.tool


class Evaluator:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.indexes_by_tool: dict[Tool, list[int]] = {}
        for index, rule in enumerate(policy.rules):
            self.indexes_by_tool.setdefault(rule_tool(rule), []).append(index)
        self._toolsets = {toolset for toolset, _ in self.indexes_by_tool}
        self._tools = {tool for _, tool in self.indexes_by_tool}
        self._reachable: dict[Tool, list[tuple[int, Rule]]] = {}
        self._sets: dict[Tool, int] = {}

    def written_for(self, pattern: Tool) -> int:
        """The set of rules with just this `rule_tool`."""
        if pattern not in self._sets and pattern in self.indexes_by_tool:
            self._sets[pattern] = rule_set(self.indexes_by_tool[pattern])
        return self._sets.get(pattern, 0)

    def covering(self, tool: Tool) -> int:
        """The set of rules for a tool."""
        return sum(map(self.written_for, {tool, (tool[0], ANY), (ANY, tool[1]), (ANY, ANY)}))

    def reachable(self, tools: str, tool: str) -> list[tuple[int, Rule]]:
        """The rules for a tool, in order, up to the first that has no condition."""
        # Names that no rule mentions share one entry, so a stream of calls cannot grow the cache.
        key = tools if tools in self._toolsets else ANY, tool if tool in self._tools else ANY
        if key not in self._reachable:
            found = self._reachable[key] = []
            for index in members(self.covering(key)):
                found.append((index, self.policy.rules[index]))
                if not found[-1][1].when:
                    break
        return self._reachable[key]

    @cached_property
    def _index(self) -> RuleIndex:
        return RuleIndex([rule.when for rule in self.policy.rules])

    def _worth_trying(self, call: Call, arguments: Arguments) -> Iterable[tuple[int, Rule]]:
        rules = self.policy.rules
        if len(rules) <= _FEW_RULES:
            return self.reachable(call.tools, call.tool)
        likely = self.covering((call.tools, call.tool)) & self._index.may_match(arguments)
        return ((index, rules[index]) for index in members(likely))

    def decide(self, call: Call) -> Decision:
        arguments, certain = Arguments(call.args), True
        for index, rule in self._worth_trying(call, arguments):
            truth = all_hold(rule.when, arguments)
            if truth is not NO:
                certain = certain and truth.certain
                if truth.holds:
                    return Decision(rule.action, index, certain)
        return Decision(self.policy.default_action, None, certain)

    def rule(self, decision: Decision) -> Rule | None:
        return None if decision.rule is None else self.policy.rules[decision.rule]

    def origin(self, decision: Decision) -> Origin | None:
        rule = self.rule(decision)
        return rule.origin if rule else self.policy.default_origin

    def may_turn_down(self, rule: Rule) -> bool:
        """Whether `trusted_binaries` can send a call that matches this rule on to the later ones."""
        checked = any(each.value for each in (self.policy.trusted_binaries or {}).values())
        return checked and rule.action == "allow" and any(each.op == "command_prefix_allowlist" for each in rule.when)

    def depends_on_trusted_binaries(self, decision: Decision) -> bool:
        rule = self.rule(decision)
        return rule is not None and self.may_turn_down(rule)
