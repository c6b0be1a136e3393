"""A rule that never decides, because an earlier rule with another action takes its calls."""

from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.analysis.lint.subject import Subject
from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Call, Rule, is_wider
from contenox_render.model.text import quote
from contenox_render.model.wording import PARTICIPLES
from contenox_render.targets.contenox.engine.calls import call_in_words, short_form_calls
from contenox_render.targets.contenox.engine.evaluator import Evaluator, rule_tool

CODE: Code = "shadowed-rule"


class _Taken(NamedTuple):
    dead: Rule
    by: Rule
    call: Call


def _earlier(evaluator: Evaluator, number: int) -> list[Rule]:
    """A wildcard rule that decides any call decides one for a tool that no other rule names."""
    return [rule for index, rule in evaluator.reachable(*rule_tool(evaluator.policy.rules[number])) if index < number]


def _may_decide(subject: Subject, evaluator: Evaluator, number: int) -> bool:
    rule = evaluator.policy.rules[number]
    try:
        earlier = (each.when for each in _earlier(evaluator, number))
        return subject.solver.find(rule_tool(rule), rule.when, earlier, Budget()) is not None
    except Undecided:
        return True


def _taken(subject: Subject, evaluator: Evaluator, numbers: list[int]) -> _Taken | None:
    """For an entry's rules, one for each tool, if none of them ever decides."""
    if any(_may_decide(subject, evaluator, number) for number in numbers):
        return None
    for number in numbers:
        rule, earlier = evaluator.policy.rules[number], _earlier(evaluator, number)
        for position, taker in enumerate(earlier):
            unmatched = [each.when for each in earlier[:position]]
            if taker.action != rule.action and (
                call := subject.example(rule_tool(rule), rule.when + taker.when, unmatched)
            ):
                return _Taken(rule, taker, call)
    return None


def _finding(origin: Origin, name: str, taken: _Taken, what: str = "this rule") -> Diagnostic:
    dead, by, call = taken
    place = by.origin.place() if by.origin else "a built-in rule"
    message = (
        f"{what} never decides: under {name}, {call_in_words(call)} is {PARTICIPLES[by.action]} "
        f"by {place}, which comes first, not {PARTICIPLES[dead.action]}"
    )
    return warning(CODE, origin, message, f"narrow the earlier rule, or remove {what}")


def _dead_rules(subject: Subject) -> Iterator[Diagnostic]:
    dead: dict[Origin, tuple[str, _Taken]] = {}
    alive: set[Origin] = set()
    for name, evaluator in subject.policies.items():
        rules = evaluator.policy.rules
        entries: dict[Origin, list[int]] = {}
        for number, rule in enumerate(rules):
            if rule.origin and (subject.concerns(rule.origin) or (rule.entries and rule.action != "allow")):
                entries.setdefault(rule.origin, []).append(number)
        for origin, numbers in entries.items():
            taken = _taken(subject, evaluator, numbers)
            if taken is None:
                alive.add(origin)
            elif subject.concerns(origin):
                dead.setdefault(origin, (name, taken))
                # A child may well overrule what it inherits. It is a fault where it loses a protection.
                if origin.envelope == name or (taken.dead.when and is_wider(taken.by.action, taken.dead.action)):
                    yield _finding(origin, name, taken)
            elif is_wider(taken.by.action, taken.dead.action) and taken.by.origin and taken.by.origin.by_user:
                yield _finding(taken.by.origin, name, taken, f"the inherited rule at {origin.place()}")
    yield from (_finding(origin, *found) for origin, found in dead.items() if origin not in alive)


def _blacklisted_entries(subject: Subject) -> Iterator[Diagnostic]:
    for use in subject.written("command_prefix_allowlist", "command_ask_always"):
        for entry, origin in use.entries:
            (call,) = short_form_calls("run", entry)
            decision = use.evaluator.decide(call)
            by = use.evaluator.rule(decision)
            blacklists = by is not None and any(each.op == "command_blacklist" for each in by.when)
            if by and blacklists and by.action != use.rule.action and (decision.rule or 0) < use.number:
                yield _finding(origin, use.name, _Taken(use.rule, by, call), f"the entry {quote(entry)}")


def check(subject: Subject) -> Iterator[Diagnostic]:
    yield from _dead_rules(subject)
    yield from _blacklisted_entries(subject)
