import pytest

from support import contents, deny_rule

REVIEW = '[envelopes.review]\nextends = "auto_edit"\n'


def changes(ws, *argv):
    result = ws.run("diff", *(argv or ("--base", "HEAD")), "--format", "json")
    assert result.code == (result.json["verdict"] in ("wider", "unknown"))
    return [change | {"name": each["name"]} for each in result.json["policies"] for change in each["changes"]]


def test_one_real_looking_example_for_each_lost_rule(ws):
    ws.config(REVIEW)
    ws.commit()
    ws.config(REVIEW + 'files.write = "allow"\n')
    status = ws.git("status", "--porcelain", "--ignored")
    result = ws.run("diff", "--base", "HEAD")
    assert result.code == 1
    assert "  .contenox/agents.toml:3, for review\n" in result.out
    assert result.out.count("was denied") == 2
    assert {"path": ".bashrc"} in [each["call"]["args"] for each in changes(ws)]
    assert len(changes(ws)) == 6
    assert ws.git("status", "--porcelain", "--ignored") == status


def test_a_change_shared_by_many_agents_is_shown_once(ws):
    for number in range(9):
        ws.agent(f"a{number}", "tools: Read")
    ws.commit()
    for number in range(9):
        ws.agent(f"a{number}", "tools: Read, Bash")
    out = ws.run("diff", "--base", "HEAD").out
    assert out.count("gained") == 1
    assert "for a0, a1, a2 and 6 more\n    `toolsets` gained `local_shell`" in out


def test_a_deny_that_costs_the_quarantine_at_run_time_is_wider(ws):
    ws.commit()
    ws.config(f"[envelopes.read_only]\nalways_deny = [{deny_rule('**/hr/**')}]")
    assert {(each["direction"], each["runtime_only"]) for each in changes(ws)} == {("narrower", False), ("wider", True)}


def test_a_rule_that_many_envelopes_lose_is_shown_once_at_the_list_that_lost_it(ws):
    children = "".join(f'[envelopes.c{n}]\nextends = "base"\nfiles.read = "allow"\n' for n in range(5))
    ws.config(f"[envelopes.base]\nalways_deny = [{deny_rule('**/hr/pay')}]\n{children}")
    ws.commit()
    ws.config(f"[envelopes.base]\nalways_deny = []\n{children}")
    out = ws.run("diff", "--base", "HEAD").out
    assert out.count("now allowed") == 1
    assert ".contenox/agents.toml:2, for base, c0, c1 and 3 more\n    reading `hr/pay` was denied, now allowed" in out


@pytest.mark.parametrize(
    ("before", "after", "direction", "setting"),
    [
        ("disallowedTools: Write", "", "wider", "hide_tools"),
        ("tools: Read", "", "wider", "toolsets"),
        ("", "tools: Read", "narrower", "toolsets"),
        ("", "mcpServers: {x: {command: x}}", "wider", "mcpServers.x"),
        ("maxTurns: 5", "maxTurns: 6", "wider", "compute.maxToolCalls"),
    ],
)
def test_declarations(ws, before, after, direction, setting):
    ws.agent(fields=before)
    ws.commit()
    ws.agent(fields=after)
    assert [(each["direction"], each["setting"]) for each in changes(ws)] == [(direction, setting)]


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("tools_policies.local_shell._denied_commands = 'sudo'", "wider"),
        ("tools_policies.local_shell._allowed_commands = 'ls'", "narrower"),
        ("tools_policies.local_shell._allowed_commands = ''", "wider"),
        ("tools_policies.local_fs._allowed_dir = '..'", "wider"),
        ("tools_policies.local_fs._allowed_dir = 'src'", "unknown"),
        ("tools_policies.local_fs._max_list_depth = '9'", "wider"),
        ("tools_policies.forge.api_token = 'hunter2'", "unknown"),
        ("chain.main_rounds = 61", "wider"),
    ],
)
def test_settings_of_the_chain(ws, text, direction):
    ws.agent()
    ws.commit()
    ws.config(text)
    found = changes(ws)
    assert {(each["direction"], each["new_source"]["line"]) for each in found} == {(direction, 1)}
    assert "hunter2" not in str(found)


def test_a_new_hand_written_file_is_what_counts(ws):
    ws.commit()
    ws.write(".contenox/hitl-policy-oracle.json", '{"default_action": "allow"}')
    wider = [each for each in changes(ws) if each["direction"] == "wider"]
    assert {each["name"] for each in wider} == {"oracle"}
    assert wider[0]["new_source"]["file"] == ".contenox/hitl-policy-oracle.json"


def test_home_is_left_out_and_links_are_read_from_the_revision(ws):
    ws.write("~/.contenox/agents.toml", "[envelopes.mine]")
    ws.write("sub/config/real.toml", '[envelopes.e]\nshell = "deny"')
    (ws.root / "sub/.contenox").mkdir()
    (ws.root / "sub/.contenox/agents.toml").symlink_to("../config/real.toml")
    ws.commit()
    assert changes(ws, "--base", "HEAD", "-C", "sub") == []
    ws.write("sub/config/real.toml", '[envelopes.e]\nshell = "allow"')
    assert [each["after"] for each in changes(ws, "--base", "HEAD", "-C", "sub")] == ["allow"]


def test_folders_new_and_removed_policies(ws):
    ws.agent("old")
    ws.run("--out", "a")
    (ws.root / ".contenox/agents/old.md").unlink()
    ws.config(REVIEW)
    ws.run("--out", "b")
    before = contents(ws.root / "a")
    assert [(each["name"], each["direction"]) for each in changes(ws, "a", "b")] == [
        ("old", "narrower"),
        ("review", "wider"),
    ]
    assert contents(ws.root / "a") == before


def test_markdown_keeps_users_text_in_code_spans(ws):
    ws.config('[envelopes.e]\nfiles.read = { grant = "allow", deny_paths = ["**/`<img src=x>@all"] }')
    ws.commit()
    ws.config('[envelopes.e]\nfiles.read = "allow"')
    out = ws.run("diff", "--base", "HEAD", "--format", "markdown").out
    assert out.startswith("## Agent permissions: wider\n")
    assert "  - reading `` `<img src=x>@all `` was denied, now allowed" in out


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["--base", "nowhere"], 'git knows no revision "nowhere"'),
        (["--base=--output=x"], "git knows no revision"),
        (["--base", "HEAD"], "at HEAD: invalid TOML"),
        (["a.json", "b.json"], "cannot read this file"),
        (["a.json"], "give OLD and NEW"),
    ],
)
def test_bad_input(ws, argv, words):
    ws.config("broken")
    ws.commit()
    ws.config("")
    result = ws.run("diff", *argv)
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_an_agent_that_is_gone_because_it_was_refused_says_so(ws):
    ws.agent()
    ws.commit()
    ws.agent(fields="posture: wild")
    result = ws.run("diff", "--base", "HEAD")
    assert result.code == 1
    assert "we refuse this declaration, and contenox may accept it" in result.out
    assert "agent refused" in result.err


def edit(ws, before, after):
    ws.config(before)
    ws.commit()
    ws.config(after)


@pytest.mark.parametrize(
    ("toolset", "key", "before", "after", "direction"),
    [
        ("native-ssh", "_allowed_hosts", "a.test", "", "narrower"),
        ("native-web", "_allowed_hosts", "a.test", "", "wider"),
        ("native-web", "_allowed_schemes", "", "https, http", None),
        ("native-web", "_max_attempts", "", "4", "wider"),
        ("native-web", "_max_attempts", "0", "2", "unknown"),
        ("native-jq", "_allowed_dir", "", "./", None),
        ("native-jq", "_allowed_dir", "/srv/a", "/srv", "wider"),
        ("native-jq", "_allowed_dir", "/srv/a", "/srv/ab", "unknown"),
        ("native-jq", "_allowed_dir", "../a", ".", "unknown"),
        ("native-jq", "_allowed_dir", "/", "", "unknown"),
        ("native-git", "_allowed_dir", ".", "", "wider"),
        ("native-fs-browse", "_denied_path_substrings", "hr/pay", "hr/", "narrower"),
        ("native-fs-browse", "_denied_path_substrings", "hr/", "hr/pay", "wider"),
    ],
)
def test_the_roots_settings_count_by_the_values_in_force(ws, toolset, key, before, after, direction):
    edit(ws, *(f'[tools_policies.{toolset}]\n{key} = "{value}"' if value else "" for value in (before, after)))
    assert [each["direction"] for each in changes(ws)] == ([direction] if direction else [])


def test_a_table_that_becomes_inline_loses_the_shipped_keys_at_run_time(ws):
    edit(
        ws,
        '[tools_policies.local_shell]\n_allowed_commands = "ls"',
        '[tools_policies]\nlocal_shell = { _allowed_commands = "ls" }',
    )
    ((direction, setting, runtime_only),) = {(c["direction"], c["setting"], c["runtime_only"]) for c in changes(ws)}
    assert (direction, setting, runtime_only) == ("wider", "tools_policies.local_shell._denied_commands", True)


def test_a_server_shows_only_its_program_and_its_host(ws):
    servers = "mcpServers:\n  a: {command: 'run hush', args: [hush], env: {A: hush}}\n  b: {url: 'https://u:hush@b.test/hush'}"
    ws.agent()
    ws.commit()
    ws.agent(fields=servers)
    for form in ("text", "markdown", "json"):
        out = ws.run("diff", "--base", "HEAD", "--format", form).out
        assert ("starts run" in out, "b.test" in out, "hush" in out) == (True, True, False)


def test_a_wide_hand_written_chain_that_goes_is_narrower(ws):
    ws.agent(fields="tools: Read")
    task = '{"id": "all", "handler": "chat_completion", "execute_config": {"tools": ["*"]}}'
    chain = ws.write(".contenox/chain-agent-helper.json", f'{{"id": "helper", "tasks": [{task}]}}')
    ws.write(".contenox/agents.toml", "[tools_policies.local_fs]\n_max_output_bytes = '1'\n_max_grep_matches = '1'")
    ws.commit()
    chain.unlink()
    assert {each["direction"] for each in changes(ws)} <= {"narrower", "same"}
    assert changes(ws)


def test_a_removed_envelope_is_compared_with_the_default_in_folders_too(ws):
    ws.config('[envelopes.locked]\nextends = "acpx"\n[envelopes.open]\nextends = "default"\nshell = "allow"')
    ws.run("--out", "a")
    ws.config("")
    ws.run("--out", "b")
    policies = ws.run("diff", "a", "b", "--format", "json").json["policies"]
    gone = {each["name"]: each["verdict"] for each in policies if each.get("compared_with") == "default"}
    assert gone == {"locked": "wider", "open": "narrower"}


def test_a_strange_file_in_a_folder_counts_once_it_differs(ws):
    for side in "ab":
        ws.run("--out", side)
        ws.write(f"{side}/other.json", "{}")
    assert changes(ws, "a", "b") == []
    ws.write("b/other.json", "[]")
    assert [(each["name"], each["direction"]) for each in changes(ws, "a", "b")] == [("other.json", "unknown")]


def test_a_new_envelope_is_told_by_what_it_adds_to_its_parent(ws):
    edit(ws, "", '[envelopes.ci]\nextends = "strict"\ntools = { "forge.comment" = "allow" }')
    out = ws.run("diff", "--base", "HEAD").out
    assert (
        "this policy is new, and is compared with `strict`\n    calling `forge.comment` is allowed, not denied" in out
    )


def test_renames(ws):
    ws.agent("helper", "tools: Read")
    edit(ws, '[envelopes.a]\nextends = "default"', '[envelopes.b]\nextends = "default"')
    (ws.root / ".contenox/agents/helper.md").unlink()
    ws.agent("aide", "tools: Read", body="Other words.")
    out = ws.run("diff", "--base", "HEAD").out
    assert "`a` is renamed to `b`" in out
    assert "`helper` is renamed to `aide`" in out
    assert "is gone" not in out


def test_worst_first(ws):
    lines = {
        'tools = { "forge.x" = "%s" }': "forge.x",
        'shell = "%s"': "local_shell",
        'files.write = { grant = "allow", %s_paths = ["**/.contenox/**"] }': ".contenox/notes",
        'files.read = { grant = "allow", %s_paths = ["**/.env"] }': "`.env`",
    }
    edit(ws, *("[envelopes.e]\n" + "\n".join(line % word for line in lines) for word in ("deny", "approve")))
    wider = ws.run("diff", "--base", "HEAD").out.partition("\nWider\n")[2]
    assert [line.split(":")[1][0] for line in wider.splitlines() if ", for e" in line] == list("5432")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('e.extends = "acpx"', 'e.extends = "default"'),
        ('e.extends = "default"\ne.files.read = "allow"', 'e.files.read = "allow"'),
        ("", "ask_always.compute.max_turns = 1"),
    ],
    ids=["another parent", "no parent", "a block that takes over"],
)
def test_a_line_that_uncovers_others_is_their_one_cause(ws, before, after):
    ws.agent()
    edit(ws, f"[envelopes]\n{before}", f"[envelopes]\n{after}")
    out = ws.run("diff", "--base", "HEAD").out
    assert {line.split()[0].rstrip(",")[-14:] for line in out.splitlines() if ", for " in line} == {"/agents.toml:2"}
    assert len(out.splitlines()) < 30


def test_rules_on_mission_have_a_note(ws):
    edit(ws, '[envelopes.e]\nmissions.fire = "deny"', '[envelopes.e]\nmissions.fire = "allow"')
    assert [(c["direction"], c["reason"]) for c in changes(ws)] == [
        ("wider", "the runtime does not enforce rules on mission")
    ]


DEV = '[envelopes.dev]\nextends = "strict"\nshell = { grant = "deny", prefix_allowlist = [%s] }\n'


def test_an_ability_that_opens_comes_ahead_of_the_calls(ws):
    edit(ws, DEV % "", DEV % '"make"')
    assert ws.run("diff", "--base", "HEAD").out.splitlines()[2] == "dev can now run anything without asking"
    markdown = ws.run("diff", "--base", "HEAD", "--format", "markdown").out
    assert markdown.index("**`dev` can now run anything without asking**") < markdown.index("### Wider")
    (dev,) = (each for each in ws.run("diff", "--base", "HEAD", "--format", "json").json["policies"] if "opens" in each)
    opened = {
        each["ability"]: (each["before"], each["after"], each["route"]["source"]["line"]) for each in dev["opens"]
    }
    assert opened["run-anything"] == ("deny", "allow", 3)


def test_a_wider_change_that_opens_nothing_says_nothing_of_abilities(ws):
    edit(ws, DEV % '"pwd"', DEV % '"pwd", "true"')
    assert ws.run("diff", "--base", "HEAD").out.splitlines()[2] == "Wider"


def test_a_tool_setting_can_open_an_envelope_that_did_not_change(ws):
    only = '[tools_policies.local_shell]\n_allowed_commands = "%s"\n'
    edit(ws, DEV % '"make"' + only % "pwd", DEV % '"make"' + only % "make")
    assert "dev can now run anything without asking" in ws.run("diff", "--base", "HEAD").out


def test_abilities_are_worked_out_however_many_policies_differ(ws):
    envelopes = "".join(f"envelopes.e{n} = {{ extends = 'dev', tools.s{n} = 'deny' }}\n" for n in range(52))
    edit(ws, envelopes + DEV % "", envelopes + DEV % '"make"')
    policies = ws.run("diff", "--base", "HEAD", "--format", "json").json["policies"]
    assert sum(bool(each.get("opens")) for each in policies) == 53


def test_abilities_that_were_not_worked_out_are_not_passed_off_as_closed(ws, monkeypatch):
    monkeypatch.setattr("contenox_render.diff.abilities.MOST_TOOLS_NAMED", 0)
    edit(ws, DEV % "", DEV % '"make"')
    assert "not worked out for dev" in ws.run("diff", "--base", "HEAD").out
    assert [
        each["opens"]
        for each in ws.run("diff", "--base", "HEAD", "--format", "json").json["policies"]
        if "opens" in each
    ] == [None]


def test_a_name_that_means_another_tool_is_one_cause(ws):
    for number in range(3):
        ws.agent(f"a{number}", f"tools: Read, set{number}.tool")
    edit(ws, "", '[tools]\nRead = "local_shell.local_shell"')
    assert "\nWider\n  .contenox/agents.toml:2, for a0, a1 and a2\n" in ws.run("diff", "--base", "HEAD").out


def test_a_field_that_goes_is_the_cause_and_not_the_default_behind_it(ws):
    ws.agent(fields="maxTurns: 5")
    ws.commit()
    ws.agent()
    assert [each["cause"]["file"] for each in changes(ws)] == ["HEAD:.contenox/agents/helper.md"]
