import pytest

from contenox_render.engine.evaluator import Evaluator
from contenox_render.engine.near_misses import near_misses
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.policy import Call, Condition, Policy, Rule
from reference import policy, rule


def decide(loaded, args, tool=("local_fs", "read_file")):
    return tuple(Evaluator(loaded).decide(Call(*tool, args)))


def test_the_first_match_decides_and_an_empty_name_is_a_wildcard():
    loaded = policy(
        rule("deny", tools="db", tool="drop"), rule("allow", tools="", tool="drop"), rule("deny", tools="*")
    )
    assert decide(loaded, {}, ("db", "drop")) == ("deny", 0, True)
    assert decide(loaded, {}, ("queue", "drop")) == ("allow", 1, True)
    assert decide(policy(), {}) == ("approve", None, True)


@pytest.mark.parametrize(
    ("args", "holds"),
    [({"n": 5}, True), ({"n": "5"}, True), ({"n": ["4", 5]}, True), ({"n": []}, False), ({"m": 5}, False)],
)
def test_eq_compares_text_and_any_element(args, holds):
    assert decide(policy(rule("deny", ("n", "eq", "5"))), args)[0] == ("deny" if holds else "approve")


def test_every_condition_must_hold():
    loaded = policy(rule("allow", ("path", "glob", "docs/**"), ("force", "eq", "false")))
    assert decide(loaded, {"path": "docs/a", "force": False})[0] == "allow"
    assert decide(loaded, {"path": "docs/a", "force": True})[0] == "approve"


@pytest.mark.parametrize(
    ("url", "action", "certain"),
    [
        ("https://user@API.Example.test:8443/x", "deny", True),
        ("https://example.test.evil.test/", "approve", True),
        ("https://notexample.test/", "approve", True),
        ("example.test/x", "approve", True),
        ("http://10.0.0.1/", "approve", True),
        ("http://[::1]/", "deny", True),
        ("https://example.test:port/", "deny", False),
        ("https://exam\nple.test/", "deny", False),
        ("https://example.test\\@other.test/", "approve", False),
    ],
)
def test_host(url, action, certain):
    found = decide(policy(rule("deny", ("url", "host", "Example.test, 0.1,::1"))), {"url": url})
    assert (found[0], found[2]) == (action, certain)


def test_doubt_about_an_earlier_rule_makes_the_answer_uncertain():
    loaded = policy(rule("deny", ("command", "command_blacklist", "rm")), rule("allow"))
    assert decide(loaded, {"command": "C=ls; C=rm; $C x", "shell": True})[2] is False


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (rule("permit"), 'rules[1].action: "permit"'),
        (rule("deny", tools="git*"), 'rules[1].tools: "git*"'),
        (rule("deny", ("p", "regex", "x")), "rules[1].when[0].op"),
        (rule("deny", ("p", "glob", "{a")), "unbalanced"),
        (rule("deny", timeout_s=5), "rules[1] has a wait"),
        (rule("approve", timeout_s=604801), "rules[1].timeout_s"),
        (rule("approve", on_timeout="allow"), "rules[1].on_timeout"),
        (rule("approve", timeout_s=-1, on_timeout="deny"), "never runs out"),
        (rule("deny", comment="x"), 'unknown key "comment" in rules[1]'),
    ],
)
def test_an_invalid_policy_names_the_rule(bad, words):
    with pytest.raises(Invalid) as raised:
        policy(rule("allow", **{"//": "a comment"}), bad)
    (fault,) = raised.value.diagnostics
    assert words in fault.message


@pytest.mark.parametrize(("action", "said"), [("allow", "allowlisted"), ("deny", "denied")])
def test_a_near_miss_says_what_the_prefix_rule_does(action, said):
    when = (Condition("command", "command_prefix_allowlist", "git push"),)
    evaluator = Evaluator(Policy(rules=(Rule("local_shell", "*", action, when),)))
    call = Call("local_shell", "local_shell", {"command": "git", "args": ["pull"]})
    misses = near_misses(evaluator, call, evaluator.decide(call))
    assert [miss.reason for miss in misses] == [f"`git push` is {said}, but not `git pull`"]
