"""`shadowed-rule`: a rule that never applies, because an earlier one with another action matches its calls."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from contenox_render.engine.calls import call_in_words, short_form_calls
from contenox_render.engine.evaluator import Evaluator, rule_tool
from contenox_render.lint.finding import Finding, finding, place_of
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Related
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PARTICIPLES, Call, Rule, is_wider
from contenox_render.model.text import quote
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.rulebook import before_rule, contenders

CODE: Code = "shadowed-rule"

_LISTS = [(key,) for key in ("deny_paths", "approve_paths", "prefix_allowlist", "ask_always")]


class _Taken(NamedTuple):
    dead: Rule
    by: Rule
    call: Call
    rest: Rule | None = None
    """The rule that takes the last of its calls, where that is another, with the dead rule's own action."""


def _may_decide(subject: Subject, evaluator: Evaluator, number: int) -> bool:
    rule = evaluator.policy.rules[number]
    try:
        return subject.solver.find(rule_tool(rule), rule.when, before_rule(evaluator, number), Budget()) is not None
    except Undecided:
        return True


def _takers(subject: Subject, evaluator: Evaluator, number: int) -> Iterator[tuple[Rule, Call]]:
    """The last first: it is the one that leaves nothing over, while an early one may take only a few calls."""
    rule = evaluator.policy.rules[number]
    options = contenders(evaluator, rule_tool(rule), rule.when)
    earlier = list(takewhile(lambda option: option[0].number is not None and option[0].number < number, options))
    for (_, taker), unmatched in reversed(earlier):
        if not evaluator.may_turn_down(taker) and (
            call := subject.example(rule_tool(rule), rule.when + taker.when, unmatched)
        ):
            yield taker, call


def _taken(subject: Subject, evaluator: Evaluator, numbers: list[int]) -> _Taken | None:
    """For an entry's rules, one for each tool, if none of them ever decides."""
    if any(_may_decide(subject, evaluator, number) for number in numbers):
        return None
    for number in numbers:
        rule, rest = evaluator.policy.rules[number], None
        for taker, call in _takers(subject, evaluator, number):
            # A file grant has to state an action in order to hold its lists, which then come before it.
            if rest and not rule.when and rule.axis in ("files.read", "files.write"):
                break
            if taker.action != rule.action:
                return _Taken(rule, taker, call, rest)
            rest = rest or taker
    return None


def _place(rule: Rule) -> str:
    return rule.origin.place() if rule.origin else "a built-in rule"


def _finding(origin: Origin, name: str, taken: _Taken, what: str = "this rule") -> Finding:
    dead, by, call, rest = taken
    example = f"{call_in_words(call)} is {PARTICIPLES[by.action]} by {_place(by)}, not {PARTICIPLES[dead.action]}"
    if rest:
        message = f"{what} never applies: under {name}, {_place(rest)} comes first with the same action, but {example}"
    else:
        message = f"{what} never applies: under {name}, an earlier rule matches all its calls, so {example}"
    first = (rest or by).origin
    related = [Related(first, "this comes first")] if first and first != origin else []
    # The entries of one list that one rule takes have one cause.
    around = origin._replace(path=origin.path[:-1]) if origin.path[-2:-1] in _LISTS else origin
    cause = place_of(around), place_of(first)
    help = f"narrow the earlier rule, or remove {what}"
    return finding(CODE, origin, message, help, cause=cause, opens=is_wider(by.action, dead.action), related=related)


def _dead_rules(subject: Subject) -> Iterator[Finding]:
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


def _blacklisted_entries(subject: Subject) -> Iterator[Finding]:
    for use in subject.written("command_prefix_allowlist", "command_ask_always"):
        for entry, origin in use.entries:
            (call,) = short_form_calls("run", entry)
            decision = use.evaluator.decide(call)
            by = use.evaluator.rule(decision)
            blacklists = by is not None and any(each.op == "command_blacklist" for each in by.when)
            if by and blacklists and by.action != use.rule.action and (decision.rule or 0) < use.number:
                yield _finding(origin, use.name, _Taken(use.rule, by, call), f"the entry {quote(entry)}")


def check(subject: Subject) -> Iterator[Finding]:
    yield from _dead_rules(subject)
    yield from _blacklisted_entries(subject)
