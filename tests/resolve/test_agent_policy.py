import pytest

PRIMARY = ".agents/agents/main.md"
BARE_DEFAULTS = """
[chain]
token_limit = 100
main_rounds = 2
recovery_rounds = 1
[policy]
default_action = "deny"
[policy.postures]
read_only = { local_fs_read = "allow" }
ask_always = { local_fs_read = "approve", local_fs_write = "deny", local_shell = "allow" }
auto_edit = {}
"""


def without_mission(policy):
    return [rule for rule in policy["rules"] if rule["tools"] != "mission"]


@pytest.mark.parametrize("posture", ["read_only", "ask_always", "auto_edit"])
def test_the_rules_are_the_posture_envelopes(ws, posture):
    ws.agent(fields=f"posture: {posture}")
    policy = ws.policy("helper")
    assert without_mission(policy) == ws.policy(posture)["rules"]
    assert "//" not in policy


def test_postures_stand_in_for_missing_envelopes(ws):
    ws.agent()
    policy = ws.policy("helper", defaults=ws.write("bare.toml", BARE_DEFAULTS))
    assert [rule["action"] for rule in without_mission(policy)] == ["approve"] * 8 + ["deny"] * 3 + ["allow"]
    assert policy["default_action"] == "deny"


def test_standing_and_mission_rules_are_in_order(ws):
    ws.config("""
        policy = { always_deny = [{ tools = "d1" }], always_allow = [{ tools = "a1" }] }
        agents.helper.policy = { always_deny = [{ tools = "d2" }], always_allow = [{ tools = "a2" }] }
        [envelopes.ask_always]
        always_deny = [{ tools = "d3" }, { tools = "d1" }]
        always_allow = [{ tools = "a3" }]
        missions.fire = "deny"
    """)
    ws.agent()
    rules = [rule for rule in ws.policy("helper")["rules"] if not rule["tools"].startswith(("local", "native"))]
    assert [rule["tool"] or rule["tools"] for rule in rules] == [
        *("d1", "d2", "d3", "a1", "a2", "a3"),
        *("mission_report", "mission_plan", "mission_ask_attention", "mission_finish", "mission_start"),
    ]


@pytest.mark.parametrize(("fields", "count"), [("mainAgent: true", 0), ("mainAgent: true\nsubagent: true", 4)])
def test_only_a_mission_agent_gets_mission_rules(ws, fields, count):
    ws.agent("main", fields, path=PRIMARY)
    assert sum(rule["tools"] == "mission" for rule in ws.policy("antigravity-main")["rules"]) == count


@pytest.mark.parametrize(
    ("turns", "calls", "emitted"), [(1, 1, 1), (20, 20, None), (2.0, 2, None), (999, 300, None), (0, 300, None)]
)
def test_max_turns_only_lowers_the_budget(ws, turns, calls, emitted):
    ws.agent(fields=f"maxTurns: {turns}")
    compute = ws.policy("helper")["compute"]
    assert (compute["maxToolCalls"], compute.get("maxTurns")) == (calls, emitted)


@pytest.mark.parametrize(("turns", "emitted"), [(1, 1), (5, None)])
def test_a_single_turn_is_for_mission_agents(ws, turns, emitted):
    ws.config(f"[policy.compute]\nmax_turns = {turns}")
    ws.agent()
    ws.agent("main", "mainAgent: true", path=PRIMARY)
    assert ws.policy("helper")["compute"].get("maxTurns") == emitted
    assert "maxTurns" not in ws.policy("antigravity-main")["compute"]


def test_the_envelopes_compute_wins_whole(ws):
    ws.config("[envelopes.ask_always]\ncompute.max_tool_calls = 50")
    ws.agent(fields="maxTurns: 5")
    assert ws.policy("helper")["compute"] == {"maxToolCalls": 50}


def test_attention_is_for_mission_agents_whose_envelope_is_silent(ws):
    ws.config('[policy.attention]\nallow_agent_answers = true\n[envelopes.auto_edit]\nmissions.answer = "deny"')
    ws.agent()
    ws.agent("editor", "posture: auto_edit")
    ws.agent("main", "mainAgent: true", path=PRIMARY)
    assert ws.policy("helper")["attention"] == {
        "allowAgentAnswers": True,
        "maxAgentAnswers": 3,
        "maxAgentApprovals": 10,
    }
    assert "attention" not in ws.policy("editor")
    assert "attention" not in ws.policy("antigravity-main")


def test_a_section_keeps_zero_and_false_and_touches_one_agent(ws):
    ws.config("""
        chain.retry_on_failure = 2
        routing.pin_model = true
        policy.attention.allow_agent_answers = true
        [agents.helper]
        chain.retry_on_failure = 0
        routing.pin_model = false
        policy.attention.allow_agent_answers = false
        policy.compute.max_tokens = 0
    """)

    def settings(name):
        ws.agent(name, "model: flash")
        task, policy = ws.tasks(name)[f"{name}-agent"], ws.policy(name)
        model = task["execute_config"]["model"]
        return task.get("retry_on_failure"), model, "attention" in policy, policy["compute"].get("maxTokens")

    assert settings("helper") == (None, "{{var:model}}", False, None)
    assert settings("other") == (2, "gemini-2.5-flash", True, 2_000_000)


def test_an_envelope_keeps_its_file_from_an_agent_of_its_name(ws):
    before = ws.policy("strict")
    ws.agent("strict", "posture: auto_edit")
    assert ws.policy("strict") == before
    assert "strict-agent" in ws.tasks("strict")
