"""A false "nothing got wider" is the worst bug that there can be, so brute force looks for one."""

import random
from itertools import product

import pytest

from contenox_render.analysis.diff.change import verdict
from contenox_render.analysis.diff.rules import compare_rules
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.policy import Call, is_wider
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from reference import SHORT_PATHS, policy, random_glob, rule

ACTIONS = ("allow", "approve", "deny")
PROGRAMS = ("ls", "rm", "git")


def file_rule(chance):
    when = [("path", "glob", random_glob(chance, 4))] if chance.random() < 0.8 else []
    if chance.random() < 0.3:
        when.append(
            chance.choice([("mode", "eq", "1"), ("mode", "eq", "2"), ("path", "eq", "a"), ("path", "glob", "a*")])
        )
    return rule(chance.choice(ACTIONS), *when, tools=chance.choice(("t", "t", "*")), tool=chance.choice(("x", "*", "")))


def shell_rule(chance):
    names = ",".join(chance.sample(PROGRAMS, chance.randint(1, 2)))
    entries = ",".join(chance.sample((*PROGRAMS, "git log", "git push"), chance.randint(1, 3)))
    conditions = [
        [("command", "command_blacklist", names)],
        [("command", "command_ask_always", names)],
        [("command", "command_prefix_allowlist", entries)],
        [("args", "no_command_substitution", "")],
    ]
    return rule(chance.choice(ACTIONS), *chance.choice(conditions), tools="local_shell")


def host_rule(chance):
    hosts = ",".join(chance.sample(("a.test", "b.a.test", "test", "c.test", "10.0.0.1", "0.1"), chance.randint(1, 2)))
    return rule(chance.choice(ACTIONS), ("url", "host", hosts), tools="web")


def file_calls():
    paths = [*(path for path in SHORT_PATHS if len(path) <= 3), "./a", "a/b/a", "xx/ab"]
    everything = [{}, *({"path": path} for path in paths)]
    tools = (("t", "x"), ("t", "y"), ("u", "x"), ("u", "y"))
    return [
        Call(*tool, args | mode) for tool in tools for args in everything for mode in ({}, {"mode": "1"}, {"mode": "2"})
    ]


def shell_calls():
    simple = (*PROGRAMS, "git log", "git push", "cat", "ls ./rm", "git a/b", "ls '$(x)'")
    lines = [*simple, *(f"{a} {joiner} {b}" for a, b in product(simple, repeat=2) for joiner in ("&&", ";"))]
    shapes = list(product(({}, {"args": ["x"]}, {"args": ["$(x)"]}), ({}, {"shell": True})))
    return [Call("local_shell", "local_shell", {"command": line, **a, **b}) for line in lines for a, b in shapes]


def host_calls():
    hosts = ("a.test", "b.a.test", "z.a.test", "z.b.a.test", "test", "c.test", "z.test", "10.0.0.1", "z.0.1", "z")
    return [Call("web", "get", {"url": f"https://{host}/"}) for host in hosts]


def edited(chance, rules, make):
    rules = list(rules)
    at, edit = chance.randrange(len(rules)), chance.choice(("drop", "add", "move", "replace", "action"))
    if edit == "action":
        rules[at] = rules[at] | {"action": chance.choice(ACTIONS)}
        return rules
    taken = rules.pop(at) if edit != "add" else None
    if edit != "drop":
        rules.insert(chance.randint(0, len(rules)), taken if edit == "move" else make(chance))
    return rules


@pytest.mark.parametrize(
    ("make", "calls", "pairs", "most_unknown"),
    [(file_rule, file_calls, 200, 2), (shell_rule, shell_calls, 60, 6), (host_rule, host_calls, 200, 0)],
)
def test_brute_force_finds_nothing_that_was_missed(make, calls, pairs, most_unknown):
    chance, calls, verdicts = random.Random(7), calls(), []
    for _ in range(pairs):
        rules, default = [make(chance) for _ in range(chance.randint(1, 5))], chance.choice(ACTIONS)
        edit = edited(chance, rules, make)
        old, new = (Evaluator(policy(*each, default_action=default)) for each in (rules, edit))
        changes = compare_rules(old.policy, new.policy, Solver())
        verdicts.append(verdict(changes))
        for change in changes:
            if change.call:
                assert (old.decide(change.call).action, new.decide(change.call).action) == (change.before, change.after)
        if verdicts[-1] in ("narrower", "equivalent"):
            for call in calls:
                was, now = old.decide(call).action, new.decide(call).action
                assert not is_wider(now, was), (rules, edit, call)
                assert was == now or verdicts[-1] == "narrower", (rules, edit, call)
    assert all(verdicts.count(each) >= 5 for each in ("wider", "narrower", "equivalent"))
    assert verdicts.count("unknown") <= most_unknown


def test_two_allowlists_joined_into_one_allow_a_chain_across_them():
    def allow(entries):
        return rule("allow", ("command", "command_prefix_allowlist", entries), tools="local_shell")

    (change,) = compare_rules(policy(allow("ls"), allow("wc")), policy(allow("ls,wc")), Solver())
    assert (change.direction, change.call.args["command"]) == ("wider", "ls && wc")


def test_what_cannot_be_settled_is_unknown_and_names_the_rules():
    both = (("command", "command_prefix_allowlist", "ls"), ("command", "command_prefix_allowlist", "wc"))
    changes = compare_rules(policy(), policy(rule("allow", *both, tools="local_shell")), Solver())
    assert verdict(changes) == "unknown"
    assert "starts with ls and starts with wc" in changes[0].reason


def test_a_changed_wait_is_listed_and_does_not_count():
    changes = compare_rules(policy(rule("approve", timeout_s=60)), policy(rule("approve", timeout_s=-1)), Solver())
    assert [(each.direction, each.before, each.after) for each in changes] == [("same", "1m", "never")]
    assert verdict(changes) == "equivalent"
