"""Decide a call: the first matching rule wins. An index narrows down which rules are worth trying.

In the index, a set of rules is an integer, with bit N for rule N.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from contenox_render.engine.allowlist import allowlist_of
from contenox_render.engine.arguments import texts
from contenox_render.engine.conditions import Arguments, first_match, listed_names
from contenox_render.engine.glob import glob_pieces
from contenox_render.model.origin import Origin
from contenox_render.model.policy import WILDCARDS, Action, Call, Policy, Rule, Tool

if TYPE_CHECKING:
    from contenox_render.model.policy import Condition

Source = tuple[str, str]
"""An operator, or `shell` for any shell operator, and the key that it reads."""


def rule_set(numbers: Iterable[int]) -> int:
    """Return the set that holds these rule numbers."""
    found = 0
    for number in numbers:
        found |= 1 << number
    return found


def members(rules: int) -> Iterator[int]:
    """Yield the numbers in a set of rules, lowest first."""
    while rules:
        lowest = rules & -rules
        yield lowest.bit_length() - 1
        rules ^= lowest


def _clues(condition: Condition) -> tuple[Source, Sequence[Sequence[str]]] | None:
    """Return where to look, and lists of texts: a call that meets the condition holds all the texts of one list."""
    key, op, value = condition
    if op == "glob":
        return (op, key), glob_pieces(value)
    if op == "eq":
        return (op, key), [[value]]
    if op == "host":
        return (op, key), [[host] for host in listed_names(value.lower())]
    if op == "command_prefix_allowlist":
        return ("shell", ""), allowlist_of(value).entries
    if op == "command_blacklist" or op == "command_ask_always":
        return ("shell", ""), [[name] for name in listed_names(value)]
    return None


def _text(source: Source, arguments: Arguments) -> str | None:
    """Return the text to look for clues in, or None if it is so unusual that any condition on it may hold."""
    kind, key = source
    if kind == "shell":
        return arguments.shell.spelling
    text = " ".join(arguments.paths(key) if kind == "glob" else texts(arguments.values.get(key, ())))
    if kind != "host":
        return text
    return text.lower() if text.isascii() and text.isprintable() and not set(text) & set("%[]") else None


class _Pieces:
    """Finds the rules whose rarest clue occurs in a text."""

    def __init__(self, wanted: list[tuple[int, Sequence[str]]]) -> None:
        self.everything = rule_set({number for number, _ in wanted})
        self._rules: dict[str, list[int]] = {}
        uses = Counter(piece for _, pieces in wanted for piece in pieces)
        for number, pieces in wanted:
            rarest = min(pieces, key=lambda piece: (uses[piece], -len(piece)), default="")
            self._rules.setdefault(rarest, []).append(number)
        self._lengths = {len(piece) for piece in self._rules}

    def found_in(self, text: str) -> int:
        if len(self._rules) < 4 * len(text) * len(self._lengths):
            found = {piece for piece in self._rules if piece in text}
        else:
            found = {text[at : at + length] for length in self._lengths for at in range(len(text) + 1)}
        return rule_set(number for piece in found for number in self._rules.get(piece, ()))


class RuleIndex:
    """Rules out most rules of a large policy by the text that a matching call must hold."""

    def __init__(self, rules: Sequence[Sequence[Condition]]) -> None:
        self._always = 0
        wanted: dict[Source, list[tuple[int, Sequence[str]]]] = {}
        uses = Counter(condition for conditions in rules for condition in conditions)
        for number, conditions in enumerate(rules):
            # All of a rule's conditions must hold, so the rarest will do.
            if clues := next(filter(None, map(_clues, sorted(conditions, key=uses.__getitem__))), None):
                wanted.setdefault(clues[0], []).extend((number, pieces) for pieces in clues[1])
                self._always |= (not clues[1]) << number
            else:
                self._always |= 1 << number
        self._sources = {source: _Pieces(each) for source, each in wanted.items()}

    def may_match(self, arguments: Arguments) -> int:
        """Return the set of rules that may match. The others surely do not."""
        found = self._always
        for source, pieces in self._sources.items():
            text = _text(source, arguments)
            found |= pieces.everything if text is None else pieces.found_in(text)
        return found


ANY = "*"
# Up to this many rules, trying each is quicker than building an index.
_FEW_RULES = 100


class Decision(NamedTuple):
    """What a policy does with a call. If not `certain`, it is a best guess at what contenox does."""

    action: Action
    rule: int | None
    """Its index; None when the default action decides."""
    certain: bool


def rule_tool(rule: Rule) -> Tool:
    """Return a rule's tool, with `*` for a wildcard. As a call, `*` stands for a tool that no rule names."""
    return ANY if rule.tools in WILDCARDS else rule.tools, ANY if rule.tool in WILDCARDS else rule.tool


class Evaluator:
    """Decides calls by one policy."""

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
        """Return the set of rules whose `rule_tool` is exactly this."""
        if pattern not in self._sets and pattern in self.indexes_by_tool:
            self._sets[pattern] = rule_set(self.indexes_by_tool[pattern])
        return self._sets.get(pattern, 0)

    def covering(self, tool: Tool) -> int:
        """Return the set of rules that apply to a tool."""
        return sum(map(self.written_for, {tool, (tool[0], ANY), (ANY, tool[1]), (ANY, ANY)}))

    def reachable(self, tools: str, tool: str) -> list[tuple[int, Rule]]:
        """Return the rules for a tool, in order, up to the first that has no condition."""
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
        """Return what the policy does with a call, and by which rule."""
        arguments = Arguments(call.args)
        index, certain = first_match(self._worth_trying(call, arguments), arguments)
        return Decision(
            self.policy.default_action if index is None else self.policy.rules[index].action, index, certain
        )

    def rule(self, decision: Decision) -> Rule | None:
        """Return the rule that made a decision, or None for the default action."""
        return None if decision.rule is None else self.policy.rules[decision.rule]

    def origin(self, decision: Decision) -> Origin | None:
        """Return where the deciding rule, or the default action, was written."""
        rule = self.rule(decision)
        return rule.origin if rule else self.policy.default_origin

    def may_turn_down(self, rule: Rule) -> bool:
        """Return whether `trusted_binaries` can pass a call that matches this rule on to the later ones."""
        checked = any(each.value for each in (self.policy.trusted_binaries or {}).values())
        return checked and rule.action == "allow" and any(each.op == "command_prefix_allowlist" for each in rule.when)

    def depends_on_trusted_binaries(self, decision: Decision) -> bool:
        """Return whether an allow holds only if contenox finds the program among `trusted_binaries`."""
        rule = self.rule(decision)
        return rule is not None and self.may_turn_down(rule)
