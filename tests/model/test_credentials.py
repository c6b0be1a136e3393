import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contenox_render.model.credentials import holds_credential, is_credential
from contenox_render.model.text import clip, hide_credentials, hide_in_document, quote

# Built from pieces, so that no scanner takes this file for a leak.
RANDOM = "made0Up9" + "aB3dE6gH" + "1jK4mN7pQ2"
FILLER = "notreal" * 5

HIDDEN_PARTS = [
    ("echo {}", "gh" + "p_" + FILLER),
    ("{}", "gl" + "pat-" + FILLER),
    ("use {} here", "s" + "k-ant-1" + FILLER),
    ("{}", "AK" + "IA" + "NOTREAL0" * 2),
    ("{}", "ey" + "J" + FILLER + "." + FILLER + ".x"),
    ("Bearer {}", "made-up-3"),
    ("curl -H 'Authorization: Bearer {}' x", "word"),
    ("curl -H 'Authorization: token {}' x", "word"),
    ("curl -H Authorization:Bearer={}", RANDOM),
    ("Basic {}", "bm90OnJlYWw="),
    ("curl -H 'X-Api-Key: {}'", "made-up-3"),
    ("psql pg://{}@db.example.test/app", "ann:p@ss"),
    ("https://{}@example.test", "0a1b" * 10),
    ("https://example.test/?access_token={}&page=2", "abc"),
    ("https://example.test/?key={}", "made-up-3"),
    ("https://example.test/hooks/T1/{}", RANDOM),
    ("NPM_TOKEN={} npm test", "value"),
    ("PGPASSWORD='{}' psql", "two words"),
    ("A_TOKEN={}; rm -r x", "abc"),
    ("A_TOKEN={}$(rm -r x)", "abc"),
    ("auth: token={}", "abc"),
    ('{{"password": "{}"}}', "word"),
    ('"{{\\"password\\": \\"{}\\"}}"', "word"),
    ("login --password {} --verbose", "x"),
    ("login --db-password={}", "x"),
    ('["--api-key", "{}"]', "word"),
    ("curl -u {} x", "user:pass"),
    ("mysql -u root -p{} db", "word"),
    ("docker login -u ann -p {}", "word"),
    ('when_key = "api_key", when_op = "eq", when_value = "{}"', "word"),
    ("deploy {}", RANDOM),
    ("-----BEGIN PRIVATE" + " KEY-----{}-----END", f"\n{FILLER}\n"),
]


@pytest.mark.parametrize(("around", "value"), HIDDEN_PARTS, ids=[around for around, _ in HIDDEN_PARTS])
def test_the_value_alone_is_hidden(around, value):
    hidden = hide_credentials(around.format(value))
    assert hidden == around.format("<redacted>")
    assert not holds_credential(hidden)


@pytest.mark.parametrize(
    "text",
    [
        "git show " + "3f2a9c1b7e" * 4,
        "sha256:" + "3F2a9c1b" * 8,
        "sha256-" + RANDOM * 2,
        "123e4567-e89b-42d3-a456-426614174000",
        "API_TOKEN=$TOKEN npm test",
        'curl -H "Authorization: Bearer ${TOKEN}"',
        "pg://ann:$PASSWORD@host",
        "ssh://git@example.test/repo",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/creds",
        "run --credentials service.json",
        f"/var/cache/{RANDOM}",
        f"build/{RANDOM}",
        f"{RANDOM}.js",
        "**/secrets/**",
        "**/*token*",
        "max_tokens = 5",
        "token_limit=100000",
        'when_key = "path"',
        '"vault.get_secret" = "deny"',
        "docker login --password-stdin",
        "psql --no-password app",
        "vault login --token, git status",
        "docker run -u 1000:1000 image",
        "git push -u origin main",
        "mysql -p app",
        "Basic usage of a Bearer token",
        "providers.acme.api_key: expected a string",
        "~/.aws/credentials:12",
        "go test -run TestParseHTTP2RequestWithV4Header",
        "Qwen2.5-Coder-32B-Instruct-GPTQ-Int4",
        "meta-llama/Llama-4-Scout-17B-16E-Instruct",
        "hitl-policy-claude-code-reviewer2",
        "sk-learn-compatible-estimators",
    ],
)
def test_what_is_no_credential(text):
    assert not holds_credential(text)


def test_nearly_all_random_keys_are_found():
    chance = random.Random(1)
    keys = ["".join(chance.choices(string.ascii_letters + string.digits, k=32)) for _ in range(500)]
    assert sum(map(holds_credential, keys)) >= 490


def test_a_name_can_make_a_value_a_credential():
    assert is_credential("_api_key", "word")
    assert is_credential("NOTES_KEY", "made-up-1")
    assert not is_credential("_api_key", "$KEY")
    assert not is_credential("authorization", "Bearer $KEY")
    assert not is_credential("sort_key", "name")


def test_cutting_leaves_no_half_of_one():
    assert "made0" not in clip("x " * 45 + RANDOM) + quote("x " * 45 + RANDOM)


def test_a_document_is_hidden_in_keys_and_across_arguments():
    document = {"args": ["--token", "word", "-u", "ann:word", "go"], RANDOM: 1, RANDOM + "x": 2}
    assert hide_in_document(document) == {
        "args": ["--token", "<redacted>", "-u", "<redacted>", "go"],
        "<redacted>": 1,
        "<redacted> (3)": 2,
    }


@given(st.lists(st.sampled_from(["token", "=", ": ", '"', " ", "--", "Bearer", "://", "@", "a1", RANDOM, "-u"])))
def test_text_is_changed_only_where_it_holds_one(pieces):
    text = "".join(pieces)
    assert (hide_credentials(text) != text) == holds_credential(text)
