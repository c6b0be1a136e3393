"""A long list of rules is answered through its indexes. That must change no answer."""

import random
from contextlib import suppress

from contenox_render.diff.change import verdict
from contenox_render.diff.rules import compare_rules
from contenox_render.engine.conditions import Arguments, all_hold
from contenox_render.engine.evaluator import Evaluator
from contenox_render.engine.shell_call import NO
from contenox_render.model.policy import Call
from contenox_render.solver.budget import STEPS_PER_POLICY, Budget, Undecided
from contenox_render.solver.rulebook import before, before_rule, contenders, outcomes
from contenox_render.solver.solver import Solver
from contenox_render.solver.tool_classes import general_tools
from reference import SHORT_PATHS, policy, random_glob, rule

TOOL = ("local_fs", "read_file")
COMMANDS = (
    "ls",
    "rm -f",
    "r'm'",
    "ls && git log",
    "git log",
    "r\\\\m",
    "",
    "rm/",
    "/bin/ls x",
    "echo rm|sh",
    "x=rm;$x",
)
URLS = ("https://a.test/", "https://B.A.test/x", "//c.test", "https://a.te\tst/", "https://%61.test", "a.test")


def condition(chance):
    glob = chance.choice(("", "a", "b/", "**/a")) + random_glob(chance, 2) + chance.choice(("a", "b", "/b", ".x"))
    return chance.choice(
        [
            *[("path", "glob", glob)] * 4,
            ("path", "eq", chance.choice(("a", "./a", "b/a"))),
            ("url", "host", chance.choice(("a.test", "b.a.test,c.test", "TEST"))),
            ("command", "command_blacklist", chance.choice(("rm", "git,dd", "ls"))),
            ("command", "command_prefix_allowlist", chance.choice(("ls", "git log,ls", "rm -f"))),
        ]
    )


def random_evaluator(chance, size):
    whens = ([condition(chance) for _ in range(chance.choice((1, 1, 2)))] for _ in range(size))
    return Evaluator(policy(*(rule(chance.choice(("allow", "deny")), *when) for when in whens)))


def test_the_index_leaves_out_only_rules_that_surely_do_not_match():
    chance, skipped = random.Random(1), 0
    evaluator = random_evaluator(chance, 150)
    ((book, _),) = before_rule(evaluator, 0).selections
    values = {"path": chance.sample(SHORT_PATHS, 150), "command": COMMANDS, "url": URLS}
    for args in ({key: value} for key, each in values.items() for value in each):
        likely = book.index.may_match(arguments := Arguments(args))
        truths = [all_hold(when, arguments) for when in book.rules[:-1]]
        assert all(likely >> number & 1 for number, truth in enumerate(truths) if truth != NO), args
        assert evaluator.decide(Call(*TOOL, args)).rule == next((n for n, t in enumerate(truths) if t.holds), None)
        skipped += len(truths) - likely.bit_count()
    assert skipped > 10_000


def test_heeding_rules_as_they_are_met_gives_the_same_answers():
    chance, answers = random.Random(2), []
    evaluator = random_evaluator(chance, 70)
    options = outcomes(evaluator, TOOL)
    for position in range(25, len(options)):
        holding, earlier = options[position].rule.when, before(options, position)
        with suppress(Undecided):
            lazy, eager = (Solver().find(TOOL, holding, each, Budget(100_000)) for each in (earlier, list(earlier)))
            assert (lazy is None) == (eager is None), holding
            assert lazy is None or evaluator.decide(Call(*TOOL, lazy)).rule == options[position].number
            answers.append(lazy is None)
    assert min(answers.count(True), answers.count(False)) > 8


def test_no_contender_is_overlooked():
    chance = random.Random(3)
    evaluator = random_evaluator(chance, 40)
    for _, asked in outcomes(evaluator, TOOL):
        found = {outcome.number for outcome, _ in contenders(evaluator, TOOL, asked.when)}
        for args in ({"path": path} for path in SHORT_PATHS[::5]):
            if all_hold(asked.when, Arguments(args)).holds:
                assert evaluator.decide(Call(*TOOL, args)).rule in found


def test_a_question_does_not_pay_for_every_earlier_rule():
    evaluator = Evaluator(policy(*(rule("deny", ("path", "glob", f"**/d{n}/**")) for n in range(1000))))
    budget = Budget()
    assert Solver().find(TOOL, evaluator.policy.rules[-1].when, before_rule(evaluator, 999), budget)
    assert STEPS_PER_POLICY - budget.left < 50


def test_tool_patterns_do_not_multiply():
    rules = [rule("deny", tools=f"s{n}") if n % 2 else rule("allow", tools="*", tool=f"t{n}") for n in range(400)]
    assert len(list(general_tools(Evaluator(policy(*rules))))) < 450
    assert verdict(compare_rules(policy(*rules), policy(*rules[:-1]), Solver())) == "wider"


def test_an_allowlist_that_may_be_turned_down_stands_in_no_later_rules_way():
    rules = [rule(each, ("command", "command_prefix_allowlist", "git")) for each in ("allow", "deny")]
    assert len(before_rule(Evaluator(policy(*rules)), 1)) == 1
    assert len(before_rule(Evaluator(policy(*rules, trusted_binaries={"dirs": ["/opt"]})), 1)) == 0


def test_respelling_every_rule_changes_nothing_but_one_that_is_narrowed_shows():
    def spelt(glob, last):
        denies = [rule("deny", ("path", "glob", each)) for each in (*map(glob.format, range(30)), last)]
        return policy(*denies, *(rule("allow", ("path", "glob", f"**/b{n}/**")) for n in range(30)))

    old = spelt("**/a{}/**", "**/z/**")
    assert compare_rules(old, spelt("**/{{a{}}}/**", "**/{z}/**"), Solver()) == []
    assert verdict(compare_rules(old, spelt("**/{{a{}}}/**", "**/z"), Solver())) == "wider"
