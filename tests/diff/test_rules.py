"""A false "nothing got wider" is the worst bug that there can be, so brute force looks for one."""

import random

import pytest

from contenox_render.diff.change import verdict
from contenox_render.diff.rules import compare_rules
from contenox_render.engine.evaluator import Evaluator
from contenox_render.model.policy import Call, is_wider
from contenox_render.solver.solver import Solver
from reference import SHORT_PATHS, policy, random_glob, rule
from shell_policies import edited

ACTIONS = ("allow", "approve", "deny")


def file_rule(chance):
    when = [("path", "glob", random_glob(chance, 4))] if chance.random() < 0.8 else []
    if chance.random() < 0.3:
        when.append(
            chance.choice([("mode", "eq", "1"), ("mode", "eq", "2"), ("path", "eq", "a"), ("path", "glob", "a*")])
        )
    return rule(chance.choice(ACTIONS), *when, tools=chance.choice(("t", "t", "*")), tool=chance.choice(("x", "*", "")))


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


def host_calls():
    hosts = ("a.test", "b.a.test", "z.a.test", "z.b.a.test", "test", "c.test", "z.test", "10.0.0.1", "z.0.1", "z")
    return [Call("web", "get", {"url": f"https://{host}/"}) for host in hosts]


@pytest.mark.parametrize(
    ("make", "calls", "pairs", "most_unknown"),
    [(file_rule, file_calls, 120, 2), (host_rule, host_calls, 200, 0)],
)
def test_brute_force_finds_nothing_that_was_missed(make, calls, pairs, most_unknown):
    chance, calls, verdicts = random.Random(7), calls(), []
    for _ in range(pairs):
        rules, default = [make(chance) for _ in range(chance.randint(1, 5))], chance.choice(ACTIONS)
        edit = edited(chance, rules, make)
        old, new = (Evaluator(policy(*each, default_action=default)) for each in (rules, edit))
        changes = compare_rules(old.policy, new.policy, Solver())
        verdicts.append(verdict(changes))
        quick = verdict(compare_rules(old.policy, new.policy, Solver(), only_wider=True))
        assert (quick == "wider") == (verdicts[-1] == "wider")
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
    """The two differ only on a call with no `command`, which is uncertain."""
    old, new = (rule("deny", (key, "command_blacklist", "rm"), tools="local_shell") for key in ("args", "command"))
    changes = compare_rules(policy(old, new), policy(new), Solver())
    assert verdict(changes) == "unknown"
    assert "runs rm" in changes[0].reason


@pytest.mark.parametrize(("trusted", "expected"), [({"dirs": ["/opt/tools"]}, "wider"), ({"dirs": []}, "equivalent")])
def test_a_rule_after_an_allowlist_decides_what_trusted_binaries_turns_down(trusted, expected):
    allow, deny = (
        rule(each, ("command", "command_prefix_allowlist", "git"), tools="local_shell") for each in ("allow", "deny")
    )
    old, new = (policy(*rules, trusted_binaries=trusted) for rules in ((allow, deny), (allow,)))
    changes = compare_rules(old, new, Solver())
    assert verdict(changes) == expected
    assert [each.setting for each in changes] == ["running git, when trusted_binaries turns it down"] * len(changes)
    assert compare_rules(old, policy(allow, deny, deny, trusted_binaries=trusted), Solver()) == []


def tool_rule(chance):
    when = [("mode", "eq", chance.choice("12"))] if chance.random() < 0.4 else []
    return rule(chance.choice(ACTIONS), *when, tools=chance.choice("st**"), tool=chance.choice("xy**"))


def test_every_crossing_of_tool_patterns_is_compared():
    chance = random.Random(5)
    calls = [Call(toolset, tool, {"mode": mode}) for toolset in "stu" for tool in "xyz" for mode in "123"]
    for _ in range(300):
        rules = [tool_rule(chance) for _ in range(chance.randint(1, 7))]
        old, new = (
            Evaluator(policy(*rules)),
            Evaluator(policy(*edited(chance, chance.sample(rules, len(rules)), tool_rule))),
        )
        steps = {(old.decide(call).action, new.decide(call).action) for call in calls}
        expected = {"wider" if is_wider(now, was) else "narrower" for was, now in steps if was != now}
        assert {each.direction for each in compare_rules(old.policy, new.policy, Solver())} == expected


def test_a_changed_wait_is_listed_and_does_not_count():
    changes = compare_rules(policy(rule("approve", timeout_s=60)), policy(rule("approve", timeout_s=-1)), Solver())
    assert [(each.direction, each.before, each.after) for each in changes] == [("same", "1m", "never")]
    assert verdict(changes) == "equivalent"
