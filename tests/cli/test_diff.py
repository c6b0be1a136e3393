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
    (change,) = changes(ws)
    assert (change["direction"], change["new_source"]["line"]) == (direction, 1)
    assert "hunter2" not in str(change)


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
    assert "we refuse this declaration, and the runtime may accept it" in result.out
    assert "agent refused" in result.err
