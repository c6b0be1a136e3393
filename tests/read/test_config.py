"""Layers, and finding the workspace."""

import pytest

from support import CONFIG, deny_rule

HOME = "~/" + CONFIG


def shell_rules(policy):
    rules = (rule for rule in policy["rules"] if rule["tools"] == "local_shell")
    return [(rule["action"], rule["when"][0]["value"] if "when" in rule else None) for rule in rules]


def test_the_workspace_wins_over_home_key_by_key(ws):
    ws.write(HOME, "[envelopes.strict]\ncompute = { max_tool_calls = 7, max_tokens = 8 }")
    ws.config("[envelopes.strict.compute]\nmax_tokens = 9")
    assert ws.policy("strict")["compute"] == {"maxToolCalls": 7, "maxTokens": 9, "onExhausted": "finish_stuck"}
    assert ws.policy("strict", home=False)["compute"]["maxToolCalls"] == 150


def test_a_list_replaces_and_its_neighbours_stay(ws):
    before = shell_rules(ws.policy("default"))
    ws.config('[envelopes.default.shell]\nprefix_allowlist = ["make", "just"]')
    assert shell_rules(ws.policy("default")) == [*before[:2], ("allow", "make,just"), *before[3:]]


def test_an_action_replaces_a_whole_table(ws):
    ws.config('[envelopes.default]\nshell = "deny"')
    assert shell_rules(ws.policy("default")) == [("deny", None)]


def test_zero_and_false_are_values(ws):
    ws.config("[envelopes.default]\ncompute.max_tokens = 0\nattention.allow_agent_answers = false")
    policy = ws.policy("default")
    assert policy["compute"] == {"maxToolCalls": 300, "onExhausted": "finish_stuck"}
    assert "attention" not in policy


def test_envelopes_are_checked_after_merging(ws):
    ws.write(HOME, '[envelopes.x.shell]\nblacklist = ["dd"]')
    assert ws.diagnostics() == [("error", "missing-key", 1)]
    ws.config('[envelopes.x.shell]\ngrant = "allow"')
    assert shell_rules(ws.policy("x")) == [("deny", "dd"), ("allow", None)]


def test_both_files_report_their_syntax_errors_at_once(ws):
    ws.write(HOME, "\n\n=")
    ws.config("=")
    assert ws.diagnostics() == [("error", "syntax", 3), ("error", "syntax", 1)]


def test_a_repeated_key_with_a_long_value_is_reported_where_it_starts(ws):
    ws.config('[envelopes.x.shell]\nblacklist = []\nblacklist = [\n  "dd",\n]\ngrant = "deny"')
    assert ws.diagnostics() == [("error", "syntax", 3)]


def test_a_broken_link_is_not_a_missing_file(ws):
    path = ws.config("")
    path.unlink()
    path.symlink_to("gone.toml")
    assert ws.diagnostics() == [("error", "unreadable", None)]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace('"', "'"),
        lambda text: text.replace('"deny"', '"  deny\\t"'),
    ],
    ids=["bom", "crlf", "literal-strings", "padded"],
)
def test_the_way_a_file_is_saved_does_not_matter(ws, resave):
    text = '[envelopes.x]\ndescription = """one\ntwo"""\nshell = "deny"\n'
    ws.write(CONFIG, text)
    expected = ws.policy("x")
    ws.write(CONFIG, resave(text))
    assert ws.policy("x") == expected


def test_model_names_are_not_trimmed(ws):
    ws.config('[envelopes.x]\ncompute.model_allowlist = [" small "]')
    assert ws.policy("x")["compute"] == {"modelAllowlist": [" small "]}


def test_the_nearest_marked_ancestor_is_the_workspace(ws):
    ws.write(".contenox/workspace.id", "")
    ws.write("inner/.contenox/workspace.id", "")
    ws.write("inner/src/deep/file", "")
    assert ws.run("-C", "inner/src/deep").code == 0
    assert list(ws.root.rglob(".generated")) == [ws.root / "inner/.contenox/.generated"]


def test_without_a_mark_the_start_is_the_workspace(ws):
    ws.config("[envelopes.x]")
    ws.write("src/file", "")
    assert "[other-workspace]" in ws.run("-C", "src").err
    assert (ws.root / "src/.contenox/.generated/hitl-policy-default.json").exists()
    assert not list(ws.root.rglob("hitl-policy-x.json"))


def test_home_as_the_workspace_is_read_once(ws):
    ws.write(HOME, f"[envelopes.x]\nalways_deny = [{deny_rule('**/a')}]")
    ws.agent(path="~/.contenox/agents/helper.md")
    result = ws.run("-C", ws.home, "--strict")
    assert (result.code, result.err) == (0, "")
