import json
import tomllib

import pytest

from support import CONFIG

POLICY = json.dumps({"rules": [{"tools": "jira", "tool": "close", "action": "deny"}]})
KEY = "made0Up4Key7xQ2mZ9pL5vB8nR3"
SEARCHES = "[tools_policies.native-fs-browse]\n"


def settings(ws, **permissions):
    ws.write(".claude/settings.json", json.dumps({"permissions": permissions}, indent=2))
    return ".claude/settings.json"


def skipped(text):
    return tomllib.loads(text)["tools_policies"]["native-fs-browse"]["_denied_path_substrings"]


def test_the_whole_output_can_be_pasted_and_is_what_write_adds(ws):
    file = settings(ws, deny=["Read(.env)", "Bash(git push*)", "Skill(a\nb\x1b)"], allow=["Bash(git log *)"])
    printed = ws.run("import", file)
    assert not (ws.root / CONFIG).exists()
    assert (printed.code, ws.run("import", file, "--write").code) == (1, 1)
    written = (ws.root / CONFIG).read_text()
    assert tomllib.loads(printed.out) == tomllib.loads(written)
    assert "# LOST, from deny: Skill(a" in written
    assert printed.out.index("# Lost") < printed.out.index("# Stricter") < printed.out.index("[envelopes.claude]")


def test_the_printed_toml_parses_when_the_search_setting_is_long_and_already_there(ws):
    present = ",".join(f"folder-{number}" for number in range(30))
    ws.config(f'[tools_policies.native-fs-browse]\n_denied_path_substrings = "{present}"')
    printed = ws.run("import", settings(ws, deny=["Read(payroll/**)"])).out
    assert list(tomllib.loads(printed)) == ["envelopes"]
    assert "payroll" in printed.partition("Under your")[2]


def test_what_home_adds_to_the_search_setting_is_neither_copied_nor_dropped(ws):
    ws.write("~/.contenox/agents.toml", '[tools_policies.native-fs-browse]\n_denied_path_substrings = "diary"')
    result = ws.run("import", settings(ws, deny=["Read(payroll/**)"]), "--write")
    assert "tools_policies" not in (ws.root / CONFIG).read_text()
    assert "~/.contenox/agents.toml" in result.out


def test_the_result_draws_no_lint_finding(ws):
    deny = ["Read(.env)", "Read(/secrets/**)", "Read(~/.ssh/*)", "Edit(*.lock)", "Bash(git push *)", "Bash(dd *)"]
    allow = ["Bash(cat *)", "Bash(npm test *)", "Bash(git branch *)", "Edit(secrets/a)", "Edit(src/**)", "mcp__jira"]
    ws.run("import", settings(ws, deny=deny, ask=["Read(.env)", "Bash(dd *)"], allow=allow), "--write")
    assert ws.run("lint", "--format", "json").json["findings"] == []


def test_subcommands_that_are_spared_an_ask_draw_no_finding(ws):
    ws.run("import", settings(ws, ask=["Bash(git push *)"], allow=["Bash"], defaultMode="acceptEdits"), "--write")
    assert "allowlist-beats-ask" not in ws.run("lint").out
    assert ws.run("explain", "claude", "--run", "git status", "--format", "json").json["action"] == "allow"


@pytest.mark.parametrize(
    "before",
    ["# Ours.\r\n[envelopes.dev]  # keep\r\n", "[envelopes.dev]", 'envelopes = { dev = { shell = "deny" } }\n', ""],
)
def test_write_keeps_what_is_there(ws, before):
    ws.write(CONFIG, before)
    ws.write("hitl-policy-ci.json", POLICY)
    assert ws.run("import", "hitl-policy-ci.json", "--write").code == 0
    after = (ws.root / CONFIG).read_bytes().decode()
    assert after.startswith(before.removesuffix(" }\n"))
    assert after.count("\r") in (0, after.count("\n"))
    assert (
        ws.run("diff", "./hitl-policy-ci.json", "ci", "--as-runtime", "--format", "json").json["verdict"]
        == "equivalent"
    )


@pytest.mark.parametrize("name", ["default", "mine", "helper", "other", "Bad Name"])
def test_a_name_that_is_taken_or_bad_is_refused(ws, name):
    ws.write("~/.contenox/agents.toml", "[envelopes.mine]\n")
    ws.agent("helper")
    ws.write(".contenox/hitl-policy-other.json", "{}")
    ws.write("p.json", POLICY)
    result = ws.run("import", "p.json", "--name", name, "--write")
    assert (result.code, f'"{name}"' in result.err, (ws.root / CONFIG).exists()) == (2, True, False)


def test_without_write_a_taken_name_is_only_remarked_on(ws):
    ws.write("p.json", POLICY)
    report = ws.run("import", "p.json", "--name", "default", "--format", "json").json
    assert (report["verdict"], "is taken" in report["notes"][0]) == ("equivalent", True)


def test_a_hand_written_policy_may_hand_its_name_over(ws):
    ws.write(".contenox/hitl-policy-ci.json", POLICY)
    result = ws.run("import", ".contenox/hitl-policy-ci.json", "--write")
    assert (result.code, "until you remove it" in result.out) == (0, True)


def test_nothing_is_written_without_a_proof(ws, monkeypatch):
    monkeypatch.setattr("contenox_render.importing.from_policy.MOST_ROUNDS", 0)
    asks = {"tools": "jira", "action": "approve", "when": [{"key": "repo", "op": "eq", "value": "main"}]}
    ws.write("p.json", json.dumps({"default_action": "allow", "rules": [asks]}))
    result = ws.run("import", "p.json", "--write", "--format", "json")
    assert (result.code, result.json["verdict"], result.json["toml"]) == (1, "wider", None)
    assert not (ws.root / CONFIG).exists()


def test_denied_files_join_what_searches_already_skip(ws):
    before = SEARCHES + '_denied_path_substrings = "vault/"\n'
    ws.write(CONFIG, before)
    file = settings(ws, deny=["Read(.env)", "Read(secrets/**)", "Read(a)"])
    printed = ws.run("import", file).out
    assert skipped(before + printed) == "vault/"
    assert "Searches can still read these" in printed
    ws.run("import", file, "--write")
    assert skipped((ws.root / CONFIG).read_text()) == "vault/,.env,secrets"


def test_an_agent_with_its_own_search_setting_gets_the_denied_files_too(ws):
    ws.agent("helper")
    ws.config('[agents.helper.tools_policies.native-fs-browse]\n_denied_path_substrings = "vault"\n')
    file = settings(ws, deny=["Read(.env)"])
    printed = ws.run("import", file).out
    assert '[agents.helper.tools_policies.native-fs-browse], set:\n# _denied_path_substrings = "vault,.env"' in printed
    assert "not kept out" not in ws.run("import", file, "--write").out
    in_force = ws.tasks()["helper-agent"]["execute_config"]["tools_policies"]["native-fs-browse"]
    assert in_force["_denied_path_substrings"] == "vault,.env"


def test_a_hand_written_chain_that_can_search_denied_files_is_named(ws):
    chain = {"tasks": [{"id": "a", "handler": "chat_completion", "execute_config": {"tools": ["*"]}}]}
    ws.write(".contenox/chain-agent-helper.json", json.dumps(chain))
    notes = ws.run("import", settings(ws, deny=["Read(.env)"]), "--format", "json").json["notes"]
    assert "helper can still search" in notes[0]


def test_an_envelope_that_reads_nothing_leaves_the_searches_of_others_alone(ws):
    assert "_denied_path_substrings" not in ws.run("import", settings(ws, deny=["*"])).out


def test_a_deny_on_all_commands_is_carried_as_it_beats_every_allow_there_too(ws):
    file = settings(ws, deny=["Bash"], allow=["Bash(ls *)"])
    assert [rule["fate"] for rule in ws.run("import", file, "--format", "json").json["rules"]] == ["carried", "dropped"]


def test_alternatives_that_are_not_honoured_are_owned_up_to(ws):
    file = settings(ws, deny=["Read(" + "{a,b}" * 7 + ")", "Read(x{a,b})"])
    assert ["first 64" in each["why"] for each in ws.run("import", file, "--format", "json").json["rules"]] == [1, 0]


def test_a_policy_with_too_many_conditions_is_refused(ws):
    rules = [{"action": "deny", "when": [{"key": "k", "op": "eq", "value": str(n)}]} for n in range(1001)]
    ws.write("p.json", json.dumps({"rules": rules}))
    result = ws.run("import", "p.json")
    assert (result.code, result.out) == (2, "")
    assert "1001 different conditions" in result.err


def test_a_command_that_the_tool_refuses_is_named_and_not_let_in(ws):
    report = ws.run("import", settings(ws, allow=["Bash(pytest *)", "Bash(make *)"]), "--format", "json").json
    assert "refuses pytest, whatever" in report["notes"][0]
    assert "tools_policies" not in report["toml"]


@pytest.mark.parametrize("form", [(), ("--format", "json"), ("--write",)])
def test_a_credential_is_never_shown(ws, form):
    rules = [f"Bash(curl -H 'Authorization: Bearer {KEY}' *)", f"Bash(deploy --token={KEY} *)", f"Skill(token={KEY})"]
    asks = {"tools": "api", "when": [{"key": "token", "op": "eq", "value": KEY}]}
    ws.write("p.json", json.dumps({"rules": [asks | {"action": "allow"}, asks | {"tools": "b", "action": "deny"}]}))
    ws.write("broken.json", f'{{"env": {{"X": "{KEY}"}},}}')
    for file in (settings(ws, allow=rules, deny=rules), "p.json", "broken.json"):
        result = ws.run("import", file, *form)
        saved = (ws.root / CONFIG).read_text() if "--write" in form else ""
        assert result.out + result.err
        assert KEY[:12] not in result.out + result.err + saved


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.json", '{\n"permissions": {"deny": ["Bash",]}}', "a.json:2"),
        ("a.json", '{"model": 5}', "ignores the whole file"),
        ("a.json", '{"rules": [{"action": "alow"}]}', "alow"),
        ("a.json", "{}", "neither"),
        ("a.json", '{"rules": [], "permissions": {}}', "both"),
        ("settings.json", "[]", "must be an object"),
    ],
)
def test_bad_input_writes_nothing(ws, name, content, said):
    ws.write(name, content)
    result = ws.run("import", name, "--write")
    assert (result.code, said in result.err, (ws.root / CONFIG).exists()) == (2, True, False)


def test_settings_as_windows_saves_them_and_from_a_pipe(ws):
    text = json.dumps({"permissions": {"allow": [], "deny": ["Bash(dd *)"]}}, indent=2)
    ws.write("a.json", "\ufeff" + text.replace("\n", "\r\n"))
    piped = ws.spawn("import", "/dev/stdin", "--format", "json", input=text).json
    assert ws.run("import", "a.json", "--format", "json").json["toml"] == piped["toml"]
    assert piped["rules"][0]["source"]["line"] == 5
