import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contenox_render.model.origin import Layout
from contenox_render.syntax.yaml_plain import Timestamp, plain_fields
from contenox_render.syntax.yaml_subset import parse_yaml

WORDS = ("null", "True", "yes", "0x1F", "010", "1_0", "1e3", "2024-01-02", "a: b", " #", "--- ", "<<", "Read, Edit")
MARKS = " \t\r\n:#,-?[]{}&*!|>'\"%@`\\~.\x00\x7f\x85\xa0\u2028\u2029\ufeff\ufffe\xe9\U0001f600"
values = st.lists(st.sampled_from((*WORDS, *MARKS)), max_size=4).map("".join)
lines = st.tuples(st.sampled_from(("a", "b-c", "true", "N_1")), st.sampled_from((": ", ":  ", ": x", ": 1")), values)


def typed(fields):
    return [(key, type(value), isinstance(value, Timestamp) or value) for key, value in fields.items()]


def assert_as_the_parser(text):
    if (fields := plain_fields(text)) is not None:
        assert typed(fields) == typed(parse_yaml(text, Layout({}, {}, []), 0))


@settings(max_examples=500)
@given(st.lists(lines, min_size=1, max_size=2))
def test_whatever_it_reads_the_parser_reads_alike(written):
    assert_as_the_parser("".join("".join(line) + "\n" for line in written))


@pytest.mark.parametrize("shape", ["k: {0}\n", "k: a{0}\n", "k: a{0}b\n", "k: a {0} b\n", "k{0}: a\n", "{0}k: a\n"])
def test_each_awkward_piece_in_each_place(shape):
    for piece in (*WORDS, *MARKS, *map(chr, range(256))):
        assert_as_the_parser(shape.format(piece))


def test_usual_frontmatter_is_plain():
    text = "name: a\ndescription: Fixes C# (see http://x), caf\xe9s  \nmaxTurns: 3\nmainAgent: true\n"
    description = "Fixes C# (see http://x), caf\xe9s"
    assert plain_fields(text) == {"name": "a", "description": description, "maxTurns": 3, "mainAgent": True}


@pytest.mark.parametrize(
    "text",
    ["", "a: b\na: c\n", "a: b\n  c\n", "k" * 2000 + ": a\n", "".join(f"k{n}: a\n" for n in range(6000))],
    ids=["empty", "repeated", "continued", "long-key", "many"],
)
def test_the_rest_is_left_to_the_parser(text):
    assert plain_fields(text) is None
