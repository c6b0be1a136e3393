import pytest

from contenox_render.analysis.diff.bounds import compare_bounds
from contenox_render.analysis.diff.change import verdict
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
