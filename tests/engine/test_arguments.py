import pytest

from contenox_render.engine.arguments import texts


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("", ("",)),
        ("a b", ("a b",)),
        ([], ()),
        (["a", 2, False, None], ("a", "2", "false", "<nil>")),
        (True, ("true",)),
        (5.0, ("5",)),
        (-0.25, ("-0.25",)),
        (999999, ("999999",)),
        (1000000, ("1e+06",)),
        (-1234567.5, ("-1.2345675e+06",)),
        (2**63, ("9.223372036854776e+18",)),
        (0.0001, ("0.0001",)),
        (0.00001, ("1e-05",)),
        (10**400, ("+Inf",)),
        ([[1, ["x"]], []], ("[1 [x]]", "[]")),
        ({"b": [1, 2], "a": {}}, ("map[a:map[] b:[1 2]]",)),
    ],
)
def test_values_print_as_in_go(value, expected):
    assert texts(value) == expected


def test_deep_nesting_does_not_overflow_the_stack():
    value = []
    for _ in range(5000):
        value = [value]
    assert texts(value) == ("[" * 5000 + "]" * 5000,)
