import json

import pytest
import tomli
from jsonschema import Draft7Validator

from contenox_render.queries.schema import config_schema
from support import CONFIG, REPOSITORY

VALIDATOR = Draft7Validator(config_schema())
FILES = sorted([*REPOSITORY.glob("shipped/**/agents.toml"), *REPOSITORY.glob("golden/**/agents.toml")])


def test_it_is_a_valid_schema_in_which_every_key_is_described(ws):
    schema = ws.run("schema").json
    Draft7Validator.check_schema(schema)
    tables = [each.get("anyOf", [each])[-1] for each in (schema, *schema["definitions"].values())]
    assert all(key["description"] for table in tables for key in table["properties"].values())


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(REPOSITORY)))
def test_it_accepts_our_own_files(path):
    assert list(VALIDATOR.iter_errors(tomli.loads(path.read_text()))) == []


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("envelopes.default.shell.prefix_allowlist = ['make']", True),
        ("envelopes.e.tools.'a.*' = { grant = 'approve', timeout = '1.5h' }", True),
        ("envelopes.e.shell = { grant = 'approve', timeout = 'Never' }", True),
        ("agents.helper.policy.compute.max_turns = 7", True),
        ("envelopes.e.compute.max_turns = 7", False),
        ("envelope.e.shell = 'deny'", False),
        ("envelopes.e.shel = 'deny'", False),
        ("envelopes.e.shell = 'ask'", False),
        ("envelopes.E.shell = 'deny'", False),
        ("envelopes.e.files.read = { grant = 'allow', blacklist = ['a'] }", False),
        ("envelopes.e.shell = { grant = 'approve', timeout = '2d' }", False),
        ("envelopes.e.tools.'git*' = 'allow'", False),
        ("chain.token_limit = '5'", False),
        ("agents.helper.envelopes = {}", False),
    ],
)
def test_it_agrees_with_the_reader(ws, text, valid):
    ws.config(text)
    assert VALIDATOR.is_valid(tomli.loads(text)) == valid
    assert (ws.run().code == 0) == valid


def test_init_wires_it_up(ws):
    ws.run("init")
    directive, name = (ws.root / CONFIG).read_text().splitlines()[0].split()
    assert directive == "#:schema"
    assert json.loads((ws.root / ".contenox" / name).read_text()) == config_schema()
