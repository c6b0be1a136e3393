from support import CONFIG, contents

TESTS = ".contenox/policy-tests.toml"


def test_the_starter_renders_cleanly_and_passes_its_tests(ws):
    created = [CONFIG, TESTS, ".contenox/agents.schema.json"]
    assert ws.run("init", "--format", "json").json == {"created": created, "kept": []}
    assert ws.run("--strict").code == 0
    assert (ws.generated / "hitl-policy-review.json").exists()
    assert ws.run("test").code == 0


def test_nothing_is_overwritten(ws):
    folder = ws.config("not even toml").parent
    ws.write(TESTS, "mine")
    result = ws.run("init")
    assert (result.code, result.out.count("already exists")) == (0, 2)
    assert contents(folder) == {"agents.toml": b"not even toml", "policy-tests.toml": b"mine"}


def test_beside_an_existing_config_the_tests_do_not_need_the_starter(ws):
    ws.config("[envelopes.mine]\nextends = 'read_only'")
    assert ws.run("init", "--format", "json").json == {"created": [TESTS], "kept": [CONFIG]}
    assert ws.run("test").code == 0


def test_from_a_subfolder_it_writes_to_the_workspace(ws):
    ws.write(".contenox/workspace.id", "")
    ws.write("src/file", "")
    ws.run("init", "-C", "src")
    assert list(ws.root.rglob("agents.toml")) == [ws.root / CONFIG]
