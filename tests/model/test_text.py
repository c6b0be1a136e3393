import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from contenox_render.model.text import dotted, listing, mask_secrets, nearest, toml_key, toml_string, visible


@given(st.text())
def test_visible_text_is_printable(text):
    assert visible(text).isprintable()


@given(st.text(), st.text())
def test_suggested_toml_reads_back(key, value):
    assert tomli.loads(f"{toml_key(key)} = {toml_string(value)}") == {key: value}


def test_dotted_quotes_only_what_needs_it():
    assert dotted(("envelopes", "x", "tools", "github.*", 2)) == 'envelopes.x.tools."github.*"[2]'


@pytest.mark.parametrize(
    ("line", "masked"),
    [
        ('_api_key = "abc"', "_api_key = <redacted>"),
        ("authToken: abc", "authToken: <redacted>"),
        ("url: https://me:abc@example.com", "url: https://<redacted>@example.com"),
        ("API_TOKEN=abc rm -r build", "API_TOKEN=<redacted> rm -r build"),
        ('"vault.get_secret" = "deny"', '"vault.get_secret" = "deny"'),
        ('token="two words" # why', 'token="<redacted>" # why'),
        ("max_tokens = 5", "max_tokens = 5"),
        ("token_limit = 5", "token_limit = 5"),
    ],
)
def test_mask_secrets(line, masked):
    assert mask_secrets(line) == masked


def test_listing_never_hides_just_one():
    assert listing("abc", most=2) == "a, b and c"
    assert listing("abcd", most=2) == "a, b and 2 more"


def test_nearest_ignores_case_and_separators():
    assert nearest("DenyPaths", ["deny_paths", "deny_hosts"]) == "deny_paths"
    assert nearest("colour", ["deny_paths"]) is None
