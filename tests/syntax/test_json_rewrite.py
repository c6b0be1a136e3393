import json

from hypothesis import given
from hypothesis import strategies as st

from contenox_render.syntax.json_rewrite import rewritten

KEYS = st.sampled_from(["a", "b.c", 'é"', "//"])
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | KEYS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)
OBJECTS = st.dictionaries(KEYS, VALUES, min_size=1)


@given(OBJECTS, OBJECTS, st.sampled_from([None, 0, 2, "\t"]))
def test_the_text_holds_the_new_data_and_the_same_data_changes_nothing(old, new, indent):
    text = json.dumps(old, indent=indent)
    assert json.loads(rewritten(text, new)) == new
    assert rewritten(text, old) == text


def test_a_list_on_one_line_stays_there():
    assert rewritten('{\n  "a": [ 1,  2 ]\n}', {"a": [1, 2, 3]}) == '{\n  "a": [ 1,  2,  3 ]\n}'
