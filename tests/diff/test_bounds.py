import pytest

from contenox_render.diff.bounds import compare_bounds
from contenox_render.diff.change import verdict
from reference import policy

ANSWERS = {"allowAgentAnswers": True}


@pytest.mark.parametrize(
    ("block", "tight", "loose"),
    [
        ("compute", {"maxTokens": 10}, {"maxTokens": 11}),
        ("compute", {"maxToolCalls": 10}, {"maxToolCalls": 0}),
        ("compute", {"maxTurns": 1}, None),
        ("compute", {"modelAllowlist": ["a"]}, {"modelAllowlist": ["a", "b"]}),
        ("compute", {"backendAllowlist": ["a"]}, {}),
        ("attention", None, ANSWERS),
        ("attention", ANSWERS | {"maxAgentAnswers": 2}, ANSWERS | {"maxAgentAnswers": 3}),
        ("attention", ANSWERS | {"maxAgentAnswers": 2}, ANSWERS),
        ("trusted_binaries", {"dirs": ["/bin"]}, {"dirs": ["/bin", "/tmp"]}),
        ("trusted_binaries", {"hashes": {"/bin/ls": "a" * 64}}, None),
    ],
)
def test_a_looser_bound_is_wider_and_a_tighter_one_narrower(block, tight, loose):
    tight, loose = policy(**{block: tight}), policy(**{block: loose})
    assert verdict(compare_bounds(tight, loose)) == "wider"
    assert verdict(compare_bounds(loose, tight)) == "narrower"


def test_a_cap_on_a_switch_that_is_off_changes_nothing():
    old, new = (policy(attention=ANSWERS | {"maxAgentApprovals": cap}) for cap in (1, 9))
    assert list(compare_bounds(old, new)) == []


def test_another_hash_is_wider_but_another_letter_case_is_not():
    old, upper, other = (policy(trusted_binaries={"hashes": {"/bin/ls": digit * 64}}) for digit in "aAb")
    assert [verdict(compare_bounds(old, new)) for new in (upper, other)] == ["equivalent", "wider"]


@pytest.mark.parametrize(
    ("switch", "cap", "meaning"),
    [("allowAgentAnswers", "maxAgentAnswers", 3), ("allowAgentApprovals", "maxAgentApprovals", 20)],
)
def test_a_zero_cap_is_the_runtimes_own(switch, cap, meaning):
    zero, *others = (policy(attention={switch: True, cap: each}) for each in (0, meaning - 1, meaning, meaning + 1))
    assert [verdict(compare_bounds(zero, new)) for new in others] == ["narrower", "equivalent", "wider"]


def test_each_program_needs_a_pin_so_fewer_pins_are_stricter():
    one, two = (policy(trusted_binaries={"hashes": dict.fromkeys(paths, "a" * 64)}) for paths in (["/a"], ["/a", "/b"]))
    assert [verdict(compare_bounds(*pair)) for pair in ((one, two), (two, one))] == ["wider", "narrower"]
