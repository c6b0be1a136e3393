import re
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contenox_render.model.braces import brace_fault, expand_braces


def innermost_first(glob):
    group = re.search(r"\{([^{}]*)\}", glob)
    if group is None:
        return {glob}
    rewritten = (glob[: group.start()] + choice + glob[group.end() :] for choice in group[1].split(","))
    return set().union(*map(innermost_first, rewritten))


@pytest.mark.parametrize(
    ("glob", "patterns"),
    [("a,b", ["a,b"]), ("{}", [""]), ("x{,y}", ["x", "xy"]), ("{a,b{c,d}}/e", ["a/e", "bc/e", "bd/e"])],
)
def test_expansion(glob, patterns):
    assert expand_braces(glob) == patterns


def test_the_limit_is_4095_patterns():
    assert brace_fault("{" + "," * 4094 + "}") is None
    assert "4096" in brace_fault("{" + "," * 4095 + "}")
    assert "4096" in brace_fault("{a,b}" * 1000)


def test_long_alternatives_count_too():
    assert "too large" in brace_fault("{a,b}" * 11 + "c" * 1000)


def test_depth_needs_no_stack():
    assert expand_braces("{" * 5000 + "a" + "}" * 5000) == ["a"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["{", "}", ",", "a", "b/", "{a,b}", ",}"]), max_size=9).map("".join))
def test_agrees_with_plain_rewriting(glob):
    depths = list(accumulate(({"{": 1, "}": -1}.get(char, 0) for char in glob), initial=0))
    if min(depths) < 0 or depths[-1]:
        assert brace_fault(glob) == "has unbalanced braces"
    else:
        assert brace_fault(glob) is None
        assert set(expand_braces(glob)) == innermost_first(glob)
