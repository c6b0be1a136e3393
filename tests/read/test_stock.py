import re

import pytest

from support import REPOSITORY, deny_rule

HOME_CONFIG = "~/.contenox/agents.toml"
STOCK = re.sub(r'description = ".*"', 'description = "Theirs."', (REPOSITORY / "shipped/agents.toml").read_text())


def findings(ws, *argv):
    return [(each["code"], each["line"]) for each in ws.run("lint", "--format", "json", *argv).json["findings"]]


@pytest.mark.parametrize("start", [".", "../home"])
def test_what_the_runtimes_init_copies_into_home_is_silent(ws, start):
    ws.write(HOME_CONFIG, STOCK)
    ws.agent("chain-work", "default: look", path="~/.contenox/agents/work/agent.md")
    for leaf, posture in (("look", "read_only"), ("edit", "auto_edit")):
        ws.agent(leaf, f"posture: {posture}", path=f"~/.contenox/agents/work/{leaf}/agent.md")
    assert findings(ws, "-C", start) == []
    assert ws.run("--strict", "-C", start).code == 0


def test_an_edit_to_the_copy_draws_its_own_finding_and_no_other(ws):
    edited = STOCK.replace('local_shell = "deny"', 'local_shell = "allow"')
    ws.write(HOME_CONFIG, edited)
    assert findings(ws) == [("no-effect", edited.splitlines().index('local_shell = "allow"') + 1)]


def test_the_same_value_in_a_workspace_is_the_users(ws):
    ws.config("policy.postures.read_only.local_shell = 'deny'")
    assert findings(ws) == [("no-effect", 1)]


def test_a_stock_value_still_merges_as_a_value_of_its_file(ws):
    shipped_rule = deny_rule("**/.docker/config.json")
    ws.write(HOME_CONFIG, f"policy.default_action = 'approve'\nenvelopes.read_only.always_deny = [{shipped_rule}]")
    ws.config("envelopes.ask_always.default_action = 'allow'")
    ws.agent()
    assert ws.policy("helper")["default_action"] == "approve"
    assert "in ~/.contenox/agents.toml" in ws.policy("read_only")["//"]
    assert sum("when" in rule for rule in ws.policy("read_only", as_runtime=True)["rules"]) == 1
    assert ("warning", "runtime-differs", 2) in ws.diagnostics()


def test_leaving_keys_out_of_an_inline_table_is_the_users_doing(ws):
    ws.write(HOME_CONFIG, "[tools_policies]\nlocal_fs = { _allowed_dir = '.' }")
    assert ("runtime-differs", 2) in findings(ws)
