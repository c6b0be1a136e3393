import pytest
from hypothesis import given
from hypothesis import strategies as st

from contenox_render.read.duration import nanoseconds, wait_in_words, wait_seconds

WEEK = 168 * 3600


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("45s", 45),
        ("2h5m", 7500),
        ("0.25h", 900),
        (".5m", 30),
        ("3.s", 3),
        ("+1m", 60),
        ("500ms500ms", 1),
        ("1000000\u00b5s", 1),
        ("1000000\u03bcs", 1),
        ("0" * 50 + "1s", 1),
        ("168h", WEEK),
        ("Never", -1),
        ("FOREVER", -1),
        ("indefinite", -1),
    ],
)
def test_accepted(text, seconds):
    assert wait_seconds(text) == seconds


@pytest.mark.parametrize(
    ("complaint", "texts"),
    [
        ("not a duration", ["", "5", "s", ".s", "1 s", "1S", "1d", "1h-5m", "1e3s", "\u0661s", "1s\n"]),
        ("not above zero", ["0", "0s", "-1m"]),
        ("longer than", ["168h1s", "9" * 5000 + "ns"]),
        ("whole number", ["1ns", "1.5s"]),
    ],
)
def test_refused(complaint, texts):
    for text in texts:
        with pytest.raises(ValueError, match=complaint):
            wait_seconds(text)


@given(st.integers(1, WEEK))
def test_a_wait_in_words_reads_back(seconds):
    assert wait_seconds(wait_in_words(seconds)) == seconds


@given(st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(["ns", "us", "ms", "s", "m", "h"])), min_size=1))
def test_terms_add_up(terms):
    units = {"ns": 1, "us": 1000, "ms": 10**6, "s": 10**9, "m": 6 * 10**10, "h": 36 * 10**11}
    assert nanoseconds("".join(f"{n}{unit}" for n, unit in terms)) == sum(n * units[unit] for n, unit in terms)


@given(st.lists(st.sampled_from([*"0159.+-hms \u00b5", "ms", "ns", "60"])).map("".join))
def test_any_text_is_a_wait_in_range_or_a_complaint_with_a_fix(text):
    try:
        outcome = 0 < wait_seconds(text) <= WEEK
    except ValueError as fault:
        outcome = len(fault.args) == 2
    assert outcome
