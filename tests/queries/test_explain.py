import json

import pytest

from support import deny_rule


def test_the_rule_its_line_its_wait_and_the_near_miss(ws):
    ws.config("""
        [envelopes.base.shell]
        grant = "approve"
        prefix_allowlist = ["go test"]
        timeout = "90m"
        [envelopes.ci]
        extends = "base"
        [tools_policies.local_shell]
        _allowed_commands = ""
        _denied_commands = ""
    """)
    assert ws.run("explain", "ci", "--run", "go test > log").out.splitlines() == [
        "approve: under ci, running `go test > log` is put to a person",
        "  rule       2: approve local_shell.local_shell, always",
        "  from       .contenox/agents.toml:2, inherited from base",
        "  wait       1h30m; if it runs out, the call is denied",
        "  near miss  `go test` is allowlisted, but the line has a redirect (rule 1, allow, .contenox/agents.toml:3)",
    ]


def test_nothing_is_executed(ws):
    assert ws.run("explain", "default", "--run", "touch made; echo $(touch made)").code == 0
    assert list(ws.root.iterdir()) == []


def test_an_axis_shows_the_tools_that_disagree_and_json_gives_the_loosest(ws):
    out = ws.run("explain", "read_only", "--read", ".aws/config").out
    assert [line.partition(":")[0] for line in out.splitlines() if line[:1].strip()] == ["deny", "allow"]
    assert "covers local_fs only" in out
    assert ws.run("explain", "read_only", "--read", ".aws/config", "--format", "json").json["action"] == "allow"


def test_a_repeated_key_makes_a_list(ws):
    argv = ("explain", "default", "local_shell", "command=go", "args=vet", "args=./...", "--format", "json")
    (answer,) = ws.run(*argv).json["answers"]
    assert (answer["call"]["args"]["args"], answer["action"]) == (["vet", "./..."], "allow")


@pytest.mark.parametrize(
    ("file", "text", "call", "words"),
    [
        ("hitl-policy-default.json", "{}", ["--run", "ls"], "hand-written .contenox/hitl-policy-default.json shadows"),
        (
            "agents.toml",
            f"policy.always_deny = [{deny_rule('**/hr')}]",
            ["--write", "hr"],
            "the answer differs if the runtime renders",
        ),
        (
            "agents.toml",
            "envelopes.default.trusted_binaries.dirs = ['/bin']",
            ["--run", "ls"],
            "depends on trusted_binaries",
        ),
        ("agents.toml", "", ["--run", "C=ls; C=shred; $C x"], "cannot tell for sure"),
        ("agents.toml", "", ["--run", "ls $(id)"], "tried only on a call with `args`"),
        ("agents.toml", "", ["--read", "KEY.PEM"], "only in letter case"),
    ],
)
def test_caveats(ws, file, text, call, words):
    ws.write(f".contenox/{file}", text)
    assert words in ws.run("explain", "default", *call).out
    assert words not in ws.run("explain", "strict", "forge.search").out


def test_a_credential_is_not_echoed(ws):
    out = ws.run("explain", "default", "forge.login", "token=hunter2", "url=https://me:hunter2@a.test").out
    assert out.startswith("approve")
    assert "hunter2" not in out


def test_calls_stream_from_stdin_and_a_bad_line_is_named(ws):
    call = json.dumps({"tools": "oracle", "tool": "rule", "args": {}})
    result = ws.spawn("explain", "oracle", "--calls", "-", input=f"\ufeff{call}\r\n\n{call}\n[\n")
    assert result.out == '{"action":"allow","rule":1,"certain":true}\n' * 2
    assert result.code == 2
    assert result.err.startswith("<stdin>:4: error: invalid JSON")


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["defualt", "--run", "ls"], 'did you mean "default"?'),
        (["default"], "give one call"),
        (["default", "git push"], "--run"),
        (["default", "a.b", "oops"], "KEY=VALUE"),
    ],
)
def test_usage(ws, argv, words):
    result = ws.run("explain", *argv)
    assert result.code == 2
    assert words in result.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "the file is empty"),
        ('{"rules": [],\n}', "remove the comma"),
        ("// mine\n{}", "JSON has no comments"),
        ("```json\n{}\n```", "Markdown fence"),
        ("\ufeff{}", "byte order mark"),
        ('{"rules": [], "rules": []}', "set twice"),
    ],
)
def test_a_policy_file_that_the_runtime_would_not_load(ws, text, words):
    ws.write("p.json", text)
    result = ws.run("explain", "./p.json", "a.b")
    assert result.code == 2
    assert words in result.err


def test_a_file_name_without_a_slash_is_a_name(ws):
    ws.write("p.json", "{}")
    assert 'a path needs a /, as in "./p.json"' in ws.run("explain", "p.json", "a.b").err


@pytest.mark.parametrize(
    ("argv", "lead", "gated", "refused_by"),
    [
        (["default", "--run", "ls"], "allow", True, None),
        (["default", "--run", "pytest"], "refused", True, "_allowed_commands"),
        (["default", "--run", "shred x"], "deny", True, "_denied_commands"),
        (["default", "--read", "../x"], "refused", True, "_allowed_dir"),
        (["default", "--read", "node_modules/x"], "refused", True, None),
        (["default", "native-ssh.execute_remote_command", "host=a.test"], "refused", True, "_allowed_hosts"),
        (["acpx", "mission.mission_start"], "not gated", False, None),
        (["helper", "--run", "pytest"], "approve", True, None),
        (["./p.json", "--run", "pytest"], "approve", True, None),
    ],
)
def test_the_text_leads_with_the_real_outcome(ws, argv, lead, gated, refused_by):
    ws.config("agents.helper.tools_policies.local_shell._allowed_commands = 'pytest'")
    ws.agent()
    ws.write("p.json", "{}")
    assert ws.run("explain", *argv).out.startswith(f"{lead}: ")
    document = ws.run("explain", *argv, "--format", "json").json
    assert (document["gated"], document["refused_by"]) == (gated, refused_by)


def test_a_refusal_is_not_promised_by_a_setting_that_the_runtime_drops(ws):
    ws.config("[tools_policies]\nlocal_shell = { _allowed_commands = 'sudo' }")
    assert ws.run("explain", "default", "--run", "sudo ls", "--format", "json").json["refused_by"] is None


def test_a_stream_says_what_is_not_gated_or_refused(ws):
    calls = [("mission", "mission_start", {}), ("local_shell", "local_shell", {"command": "rg"})]
    ws.write("calls", "".join(json.dumps({"tools": a, "tool": b, "args": args}) + "\n" for a, b, args in calls))
    mission, shell = map(json.loads, ws.run("explain", "default", "--calls", "calls").out.splitlines())
    assert (mission["gated"], shell["refused_by"]) == (False, "_allowed_commands")


@pytest.mark.parametrize(("options", "other"), [([], "allow"), (["--as-runtime"], "deny")])
def test_the_other_reading_is_given_only_where_it_differs(ws, options, other):
    ws.config(f"policy.always_deny = [{deny_rule('**/hr')}]")
    calls = [{"tools": "local_fs", "tool": "read_file", "args": {"path": path}} for path in ("a", "hr", ".ssh/a")]
    ws.write("calls", "".join(f"{json.dumps(call)}\n" for call in calls))
    lines = ws.run("explain", "default", "--calls", "calls", *options).out.splitlines()
    assert [json.loads(line).get("other_reading") for line in lines] == [None, other, None]
