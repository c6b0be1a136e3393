"""The default reading against the runtime's."""

import pytest

from support import deny_rule

DIFFERS = ("warning", "runtime-differs", 2)


def denied(policy):
    return [rule["when"][0]["value"] for rule in policy["rules"] if rule["tool"] == "*" and "when" in rule]


def test_root_denies_reach_envelopes_only_by_default(ws):
    ws.config(f"[policy]\nalways_deny = [{deny_rule('**/vault')}]")
    ws.agent()
    assert denied(ws.policy("oracle"))[1:] == ["**/vault"]
    assert denied(ws.policy("oracle", as_runtime=True)) == []
    assert denied(ws.policy("helper", as_runtime=True))[0] == "**/vault"
    assert ws.diagnostics() == [DIFFERS]


def test_a_deny_list_accumulates_over_files_only_by_default(ws):
    shipped = denied(ws.policy("read_only"))
    ws.write("~/.contenox/agents.toml", f"[envelopes.read_only]\nalways_deny = [{deny_rule('**/a')}]")
    ws.config(f"[envelopes.read_only]\nalways_deny = [{deny_rule('**/b')}, {deny_rule('**/a')}]")
    assert denied(ws.policy("read_only")) == [*shipped, "**/a", "**/b"]
    assert denied(ws.policy("read_only", as_runtime=True)) == ["**/b", "**/a"]
    assert ws.diagnostics() == [DIFFERS]


def test_restating_the_rules_ends_the_warning(ws):
    ws.write("~/.contenox/agents.toml", f"[envelopes.x]\nalways_deny = [{deny_rule('**/a')}]")
    ws.config(f"[envelopes.x]\nalways_deny = [{deny_rule('**/a')}, {deny_rule('**/b')}]")
    assert ws.diagnostics() == []


def test_an_allow_list_is_replaced_in_both_readings(ws):
    ws.write("~/.contenox/agents.toml", '[[envelopes.x.always_allow]]\ntools = "a"')
    ws.config('[[envelopes.x.always_allow]]\ntools = "b"')
    assert [rule["tools"] for rule in ws.policy("x")["rules"] if rule["action"] == "allow"] == ["b"]


@pytest.mark.parametrize("table", ["policy", "agents.helper.policy"])
@pytest.mark.parametrize(("action", "expected", "said"), [("deny", "deny", [DIFFERS]), ("allow", "approve", [])])
def test_default_action_applies_only_when_stricter(ws, table, action, expected, said):
    ws.config(f'[{table}]\ndefault_action = "{action}"')
    ws.agent()
    assert ws.policy("helper")["default_action"] == expected
    assert ws.policy("helper", as_runtime=True)["default_action"] == "approve"
    assert ws.diagnostics() == said


def test_an_exclusion_is_carried_only_by_default(ws):
    ws.agent(fields='tools: "*, !webtools"')
    assert ws.tasks()["helper-agent"]["execute_config"]["tools"] == ["*", "!webtools", "mission"]
    assert ws.tasks(as_runtime=True)["helper-agent"]["execute_config"]["tools"] == ["*", "mission"]


@pytest.mark.parametrize("as_runtime", [False, True])
def test_an_inline_table_merges_in_both_readings(ws, as_runtime):
    ws.config('[tools_policies]\nlocal_shell = { _allowed_commands = "ls" }')
    ws.agent()
    shell = ws.tasks(as_runtime=as_runtime)["helper-agent"]["execute_config"]["tools_policies"]["local_shell"]
    assert shell["_allowed_commands"] == "ls"
    assert "sudo" in shell["_denied_commands"]
    assert ws.diagnostics(as_runtime=as_runtime) == [DIFFERS]
