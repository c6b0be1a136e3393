import json
from uuid import UUID

from support import CONFIG, contents

TESTS, TESTS_SCHEMA = ".contenox/policy-tests.toml", ".contenox/policy-tests.schema.json"
MARKER = ".contenox/workspace.id"


def test_the_starter_renders_cleanly_and_passes_its_tests(ws):
    created = [CONFIG, TESTS, ".contenox/agents.schema.json", TESTS_SCHEMA, MARKER]
    assert ws.run("init", "--format", "json").json == {"created": created, "kept": []}
    assert ws.run("--strict").code == 0
    assert (ws.generated / "hitl-policy-review.json").exists()
    assert ws.run("test").code == 0


def test_nothing_is_overwritten(ws):
    folder = ws.config("not even toml").parent
    ws.write(TESTS, "mine")
    ws.write(MARKER, "")
    result = ws.run("init")
    assert (result.code, result.out.count("already exists")) == (0, 3)
    assert contents(folder) == {"agents.toml": b"not even toml", "policy-tests.toml": b"mine", "workspace.id": b""}


def test_beside_an_existing_config_the_tests_do_not_need_the_starter(ws):
    ws.config("[envelopes.mine]\nextends = 'read_only'")
    assert ws.run("init", "--format", "json").json == {"created": [TESTS, TESTS_SCHEMA, MARKER], "kept": [CONFIG]}
    assert ws.run("test").code == 0


def test_from_a_subfolder_it_writes_to_the_workspace(ws):
    ws.write(".contenox/workspace.id", "")
    ws.write("src/file", "")
    ws.run("init", "-C", "src")
    assert list(ws.root.rglob("agents.toml")) == [ws.root / CONFIG]


def test_the_marker_is_the_runtimes_and_lets_a_subfolder_find_the_workspace(ws):
    assert "exec review -- contenox run" in ws.run("init").out
    assert UUID(json.loads((ws.root / MARKER).read_text())["id"]).version == 4
    ws.write("src/file", "")
    assert ws.run("show", "review", "-C", "src").code == 0
