import json

import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Source
from contenox_render.syntax.positions import scan_json, scan_toml
from contenox_render.syntax.toml_file import read_toml

KEYS = st.sampled_from(
    ["a", "b", "1", "true", '"a"', "'b'", '"a.b"', '""', r'"\u0061"', r'"q\""', "'#'", '"]"', "'\\'"]
)
PATHS = st.tuples(st.sampled_from([".", " . "]), st.lists(KEYS, min_size=1, max_size=3)).map(lambda p: p[0].join(p[1]))
SCALARS = st.sampled_from(
    [
        *("1", "-0.5e3", "0xff", "1_000", "true", "inf", "07:32:00", "1979-05-27", "1979-05-27 07:32:00Z"),
        *('""', "''", '"# no"', r'"\\"', r'"\"]"', "'\\'", '"\u00e9\U0001f600"', '"\u2028"'),
        *('""""""', '"""\n[a]\n"""', '"""a"""""', '"""""a"""', '"""\\\n  b\\""""', "'''a'''''", "''''a\n#'''"),
    ]
)
GAPS = st.sampled_from(["", " ", "\n", " # ] ' \"\n"])


def containers(values):
    items = st.lists(st.tuples(GAPS, values, GAPS).map("".join), max_size=3)
    pairs = st.lists(st.tuples(PATHS, values).map("=".join), max_size=2)
    return st.one_of(
        items.map(lambda each: f"[{','.join(each)}]"),
        items.map(lambda each: f"[{''.join(item + ',' for item in each)}]"),
        pairs.map(lambda each: f"{{ {', '.join(each)}}}"),
    )


LINES = st.one_of(
    st.tuples(PATHS, st.recursive(SCALARS, containers, max_leaves=5)).map(" = ".join),
    st.tuples(st.sampled_from(["[{}]", "[ {}\t]", "[[{}]]", " [[ {} ]]"]), PATHS).map(lambda p: p[0].format(p[1])),
)


def accepts(text):
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError:
        return False
    return True


@st.composite
def documents(draw):
    text = ""
    for line in draw(st.lists(st.tuples(LINES, st.sampled_from(["\n", "#[x]\n"])).map("".join), max_size=6)):
        text += line if accepts(text + line) else ""
    return text.rstrip("\n") if draw(st.booleans()) else text


@st.composite
def damaged_documents(draw):
    text = draw(documents())
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.sampled_from(["", *"\"'[]{}=.,#\\ \n\r"])) + text[at + draw(st.integers(0, 2)) :]


def walk(value, path=()):
    yield path, value
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in children:
        yield from walk(child, (*path, step))


def check_spans(text):
    keys, values, comments = scan_toml(text)
    for path, value in list(walk(tomli.loads(text)))[1:]:
        if isinstance(path[-1], str):
            assert tomli.loads(f"{text[slice(*keys[path])]} = 0") == {path[-1]: 0}
        if not isinstance(value, dict | list):
            assert tomli.loads(f"k = {text[slice(*values[path])]}") == {"k": value}
    assert all(text[start] == "#" for start, _ in comments)


@settings(max_examples=200)
@given(documents())
def test_each_span_holds_its_own_key_or_value(text):
    check_spans(text)


@settings(max_examples=200)
@given(damaged_documents())
def test_damaged_text_is_scanned_or_refused_at_a_place_in_it(text):
    if accepts(text):
        check_spans(text.replace("\r\n", "\n"))
        return
    try:
        read_toml(Source("a.toml", "a.toml", "workspace"), lambda *_: text.encode())
    except Invalid as invalid:
        position = invalid.diagnostics[0].position()
    assert 1 <= position.line <= text.count("\n") + 1


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(JSON, st.sampled_from([None, 2]), st.booleans())
def test_each_json_span_holds_its_own_value(data, indent, escaped):
    text = json.dumps(data, indent=indent, ensure_ascii=escaped)
    spans = scan_json(text).values
    assert {path: json.loads(text[slice(*span)]) for path, span in spans.items()} == dict(walk(data))
