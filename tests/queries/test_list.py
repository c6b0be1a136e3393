import pytest

DEFAULTS = """
chain = { token_limit = 100, main_rounds = 2, recovery_rounds = 1 }
tools.Read = "local_fs.read_file"
policy.postures = { ask_always = {}, auto_edit = {} }
[envelopes.read_only]
description = "Reads."
"""


@pytest.fixture
def listed(ws):
    ws.write("base.toml", DEFAULTS)
    ws.config('[envelopes.read_only]\nshell = "deny"\n[envelopes.review]\nextends = "read_only"')
    ws.write(".contenox/hitl-policy-review.json", "{}")
    ws.write(".contenox/hitl-policy-legacy.json", "{}")
    ws.agent(fields="tools: read, Read, Grep, mcp__jira__search\nhooks: {}\nmodel: haiku\nmax_turns: 3")
    ws.agent("everything", "allowedTools: Read\npermissionMode: plan")
    ws.agent("broken", "posture: none")
    return lambda *options: ws.run("list", "--defaults", "base.toml", *options)


def test_text(ws, listed, snapshot):
    result = listed()
    assert (result.code, result.err) == (0, "")
    assert result.out == snapshot
    assert not ws.generated.exists()


def test_json(listed):
    document = listed("--format", "json").json
    read_only, review = document["envelopes"]
    assert [(each["file"], each["line"]) for each in read_only["sources"]] == [
        ("base.toml", 5),
        (".contenox/agents.toml", 1),
    ]
    assert (review["extends"], review["shadowed_by"]) == ("read_only", ".contenox/hitl-policy-review.json")
    assert [(agent["id"], agent["posture"], agent["toolsets"]) for agent in document["agents"]] == [
        ("everything", "read_only", ["*"]),
        ("helper", "ask_always", ["local_fs", "mission"]),
    ]


def test_a_description_cannot_drive_the_terminal(ws):
    ws.config('[envelopes.x]\ndescription = "a\\u001b[2J\\u202eb"')
    assert "a\\u001B[2J\\u202Eb" in ws.run("list").out
