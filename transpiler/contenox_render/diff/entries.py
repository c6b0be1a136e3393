"""Give each list entry that was added or removed, and that changes a decision, a change of its own.

Comparing rules finds one example for each rule, but a whole allowlist is one rule, and one glob can hide another.
So every edited entry is asked about here. It is left out only when it is proved to change nothing.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from contenox_render.diff.change import Change, ListEdit, looser_if
from contenox_render.engine.evaluator import Decision, Evaluator, rule_tool
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.policy import (
    NAME_OPERATORS,
    PERMISSIVENESS,
    Action,
    Call,
    Policy,
    Rule,
    Tool,
    conditions_in_words,
    is_wider,
    list_entries,
    shown_value,
    tool_name,
)
from contenox_render.model.text import dotted
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.rulebook import Conditions, Unmatched, contenders, ladder_of
from contenox_render.solver.solver import Solver
from contenox_render.solver.tool_classes import general_tools

ALLOWLIST = "command_prefix_allowlist"

_LIST_OPERATORS = (*NAME_OPERATORS, ALLOWLIST, "host")
# In these parts of an envelope, a rule is an entry even when it has no condition.
_LISTS_OF_RULES = ("tools", "always_deny", "always_allow")
_MOST_STEPS = 3_000_000
_STEPS_PER_TOOL = 20


class RuleEntry(NamedTuple):
    """One entry of a list, with the rule that it became or is a part of."""

    number: int
    rule: Rule
    when: Conditions
    """The rule's conditions, as if this entry were the only one in its list."""
    text: str = ""
    """Empty for an entry that is a whole rule."""

    @property
    def effect(self) -> object:
        return self.rule.action, rule_tool(self.rule), self.when

    def _whole_rule_in_words(self) -> str:
        if len(self.when) == 1 and self.when[0].op == "glob":
            return shown_value(self.when[0].key, self.when[0].value)
        return f"{tool_name(rule_tool(self.rule))} {conditions_in_words(self.rule)}".rstrip()

    def edit(self, added: bool) -> ListEdit:
        path = self.rule.origin.path if self.rule.origin else ()
        keys = path[2:] if path[:1] in (("envelopes",), ("agents",)) else path
        name = "tools" if self.rule.axis == "tools" else dotted(tuple(key for key in keys if isinstance(key, str)))
        return ListEdit(self.text or self._whole_rule_in_words(), added, name or "rules", self.when)


def _entries_of(number: int, rule: Rule) -> Iterator[RuleEntry]:
    lists = [each for each in rule.when if each.op in _LIST_OPERATORS]
    for listed in lists:
        for text in list_entries(listed.value):
            alone = listed._replace(value=" ".join(text.split()) if listed.op == ALLOWLIST else text)
            yield RuleEntry(number, rule, tuple(alone if each is listed else each for each in rule.when), alone.value)
    is_substitution = any(each.op == "no_command_substitution" for each in rule.when)
    if not (lists or is_substitution) and (rule.when or rule.axis in _LISTS_OF_RULES):
        yield RuleEntry(number, rule, rule.when)


def entries_only_in(policy: Policy, other: Policy) -> list[RuleEntry]:
    """Return the entries that one policy has and the other lacks. A path entry comes once for each file tool."""

    def entries(of: Policy, but_not: Policy) -> Iterator[RuleEntry]:
        shared = set(but_not.rules)
        return chain.from_iterable(_entries_of(*each) for each in enumerate(of.rules) if each[1] not in shared)

    theirs = {entry.effect for entry in entries(other, policy)}
    return [entry for entry in entries(policy, other) if entry.effect not in theirs]


def _family(entry: RuleEntry) -> object:
    """Return what the rules that one line gives to each file tool have in common."""
    tool = rule_tool(entry.rule)
    return entry.rule.action, next((axis for axis in (READ_TOOLS, WRITE_TOOLS) if tool in axis), tool), entry.when


class _Example(NamedTuple):
    call: Call
    old: Decision
    new: Decision


class _Search:
    """Looks for calls that show the effect of the entries that one side has, and the other lacks."""

    def __init__(self, old: Evaluator, new: Evaluator, added: bool, solver: Solver, known: list[_Example]) -> None:
        self.old, self.new, self.added, self.solver = old, new, added, solver
        self.own, self.other = (new, old) if added else (old, new)
        self.budget = Budget(_MOST_STEPS)
        self.known: dict[int | None, list[_Example]] = {}
        for example in known:
            self.known.setdefault((example.new if added else example.old).rule, []).append(example)

    def _shows(self, example: _Example, entry: RuleEntry, other_actions: list[Action]) -> bool:
        own, other = (example.new, example.old) if self.added else (example.old, example.new)
        return own.certain and other.certain and own.action == entry.rule.action and other.action in other_actions

    def _find(self, tool: Tool, holding: Conditions, unmatched: Unmatched) -> _Example | None:
        if (args := self.solver.find(tool, holding, unmatched, self.budget)) is None:
            return None
        call = Call(*tool, args)
        return _Example(call, self.old.decide(call), self.new.decide(call))

    def _questions(self, entry: RuleEntry, other_actions: list[Action]) -> Iterator[tuple[Tool, Conditions, Unmatched]]:
        """Yield every way in which the entry can match a call that the two sides decide differently."""
        ladder = ladder_of(self.own)
        ways = [(entry.when, Unmatched())]
        if entry.when != entry.rule.when and any(each.op == ALLOWLIST for each in entry.when):
            ways.append((entry.rule.when, Unmatched.of([_without(entry)])))  # It may count only in `a && b`.
        for holding, unmatched in ways:
            for tool in general_tools(self.other, rule_tool(entry.rule)):
                self.budget.spend(_STEPS_PER_TOOL)
                overruling = self.own.covering(tool) & ~ladder.by_action[entry.rule.action]
                for outcome, earlier in contenders(self.other, tool, holding, other_actions):
                    yield (
                        tool,
                        holding + outcome.rule.when,
                        unmatched + earlier + ladder.above(entry.number, overruling),
                    )

    def example(self, entry: RuleEntry, other_actions: list[Action]) -> _Example | None:
        """Return a call that shows the entry's effect, or None if it has none. Raises `Undecided`."""
        for known in () if entry.text else self.known.get(entry.number, ()):
            if self._shows(known, entry, other_actions):
                return known
        with suppress(Undecided):
            plainest = self._find(next(general_tools(self.other, rule_tool(entry.rule))), entry.when, Unmatched())
            if plainest and self._shows(plainest, entry, other_actions):
                return plainest
        doubt: Undecided | None = None
        for question in self._questions(entry, other_actions):
            try:
                found = self._find(*question)
            except Undecided as undecided:
                found, doubt = None, undecided
            if found and self._shows(found, entry, other_actions):
                return found
            if self.budget.left < 0:
                break
        if doubt:
            raise doubt
        return None

    def changes(self, widens: bool) -> Iterator[tuple[Change, _Example | None]]:
        named = set()
        for entry in entries_only_in(self.own.policy, self.other.policy):
            action = entry.rule.action
            others = [
                each for each in PERMISSIVENESS if each != action and is_wider(action, each) == (widens == self.added)
            ]
            if not others or _family(entry) in named:
                continue
            try:
                example = self.example(entry, others)
            except Undecided as undecided:
                named.add(_family(entry))
                yield self._doubt(entry, widens, str(undecided)), None
                continue
            if example:
                named.add(_family(entry))
                yield self._change(entry, widens, example), example

    def _change(self, entry: RuleEntry, widens: bool, example: _Example) -> Change:
        origins = self.old.origin(example.old), self.new.origin(example.new)
        change = Change(looser_if(widens), example.old.action, example.new.action, example.call, "", *origins)
        return change._replace(edit=entry.edit(self.added))

    def _doubt(self, entry: RuleEntry, widens: bool, reason: str) -> Change:
        origins = (None, entry.rule.origin) if self.added else (entry.rule.origin, None)
        edit = entry.edit(self.added)
        return edit.change("unknown", *origins)._replace(reason=reason, may_be_wider=widens)


def _without(entry: RuleEntry) -> Conditions:
    """Return the conditions of an entry's rule, with that entry taken off the allowlist."""
    return tuple(
        each._replace(value=",".join(text for text in list_entries(each.value) if text.split() != entry.text.split()))
        if each.op == ALLOWLIST
        else each
        for each in entry.rule.when
    )


def with_each_entry(changes: list[Change], old: Evaluator, new: Evaluator, solver: Solver) -> list[Change]:
    """Return the changes between two rule lists, with one for each edited entry in place of one for each rule."""
    shown = {
        at: _Example(each.call, old.decide(each.call), new.decide(each.call))
        for at, each in enumerate(changes)
        if each.call
    }
    # In a direction in which the rules have no change, it is already proved that no entry has one.
    directions = {
        each.may_be_wider if each.direction == "unknown" else each.direction == "wider"
        for each in changes
        if each.direction != "same"
    }
    searches = [_Search(old, new, added, solver, list(shown.values())) for added in (False, True)]
    found = [each for widens in sorted(directions, reverse=True) for side in searches for each in side.changes(widens)]
    told = {example[1:] for _, example in found if example}
    others = [each for at, each in enumerate(changes) if at not in shown or shown[at][1:] not in told]
    return [*(change for change, _ in found), *others]
