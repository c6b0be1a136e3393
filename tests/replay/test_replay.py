import json
import sqlite3
from contextlib import closing

import pytest

from contenox_render.replay.replay import replay
from past_runs import add_message, add_run, approved, command, connect, record, refused, replayed, step
from support import contents, deny_rule

DEV = """
[envelopes.dev]
extends = "ask_always"
shell = { grant = "approve", blacklist = ["curl", "tee"], prefix_allowlist = ["ls", "git push"] }
"""
TOKEN = "made0Up9" + "aB3dE6gH" + "1jK4mN7pQ2"
DENIAL = "Denied by the active policy hitl-policy-dev.json (rule 3). Do not retry."


@pytest.fixture(autouse=True)
def dev(ws):
    ws.config(DEV)


def counts(entries):
    return [each["count"] for each in entries]


def test_the_text_leads_with_what_matters(ws, snapshot):
    record(
        ws,
        *[refused("git push --force")] * 2,
        command("curl example.test"),
        step("local_fs.write_file", {"path": ".git/config", "content": "x"}),
        *approved("ls", "git status", "git status -s", "git status", "make", "make", "make"),
        command("go vet"),
        step("mission.mission_finish", {}),
    )
    result = ws.run("replay", "dev")
    assert (result.code, result.err, result.out) == (1, "", snapshot)


@pytest.mark.parametrize(
    ("how", "is_a_persons"),
    [
        ({}, True),
        ({"at": "2026-05-04 10:00:00.224 +0000 UTC"}, True),
        ({"at": "2026-05-04 10:00:00.223456789 +0000 UTC"}, False),
        ({"at": "2026-05-04 12:00:00.13 +0200 CEST m=+3.5"}, False),
        ({"by": "oracle"}, False),
        ({"reply": "Approval timed out after 5m"}, False),
        ({"state": "expired"}, False),
        ({"state": "pending", "at": None, "reply": None}, False),
    ],
)
def test_only_a_persons_refusal_counts(ws, how, is_a_persons):
    record(ws, refused("git push", **how))
    report = replayed(ws)
    assert (counts(report["refused_now_allowed"]), report["unreadable"]) == ([1] * is_a_persons, 0)
    assert report["questions"] == {"before": 1, "now": 0, "saved": 1, "added": 0}


@pytest.mark.parametrize(
    ("how", "ran"),
    [
        ({"reply": ""}, True),
        ({"reply": DENIAL}, False),
        ({"reply": f"{DENIAL}\nThat is what the log said.\n"}, True),
        ({"reply": "Denied by the active policy is what the log said"}, True),
        ({"reply": DENIAL, "state": "approved"}, True),
        ({"reply": '"tool read_file execution failed: outside the root"'}, False),
        ({"reply": '{"error": "no"}', "state": "approved"}, False),
        ({"reply": None}, False),
        ({"state": "denied"}, False),
    ],
)
def test_what_counts_as_having_run(ws, how, ran):
    record(ws, step("local_fs.read_file", {"path": ".ssh/config"}, **how))
    assert counts(replayed(ws)["ran_now_denied"]) == [1] * ran


def test_an_id_that_recurs_in_another_run_takes_no_answer(ws):
    record(ws, refused("make"), run="one")
    record(ws, command("git push"), run="two")
    assert replayed(ws)["refused_now_allowed"] == []


def test_an_id_that_recurs_in_one_run_gives_its_answer_to_the_call_that_stopped(ws):
    record(ws, command("ls", id="a"), refused("git push", id="a"), command("ls -l", id="a"))
    assert [each["call"]["args"]["args"] for each in replayed(ws)["refused_now_allowed"]] == [["push"]]


def test_bare_tool_names(ws):
    ws.config(DEV + 'tools.tracker = "deny"')
    names = "read_file", "local_fs.read_file", "mission_report", "close_issue"
    record(ws, *(step(name, {"path": ".ssh/config"}) for name in names))
    report = replayed(ws)
    assert (report["calls"], counts(report["ran_now_denied"]), report["uncertain"]) == (3, [2], 1)
    assert report["asks"] == [{"what": "close_issue", "count": 1}]


def test_a_call_that_its_tool_stops_first_adds_no_question(ws):
    failure = '{"error": "not allowed"}'
    record(ws, command("pytest", reply=failure), command("make", reply=failure))
    report = replayed(ws)
    assert (report["actions"]["approve"], report["asks"]) == (2, [{"what": "make", "count": 1}])


def test_a_refused_call_with_an_uncertain_decision_is_not_called_safe(ws):
    record(ws, step("local_shell", {"command": ["ls"]}, state="denied"))
    (entry,) = replayed(ws)["refused_maybe_allowed"]
    assert not entry["certain"]
    assert "No call that a person refused" not in ws.run("replay", "dev").out


def test_both_readings(ws):
    ws.config(f"{DEV}[policy]\nalways_deny = [{deny_rule('**/pay/**')}]")
    record(ws, step("local_fs.read_file", {"path": "pay/x"}, state="denied"))
    report = replayed(ws)
    assert [(each["action"], each["other_reading"]) for each in report["refused_maybe_allowed"]] == [("deny", "allow")]
    assert "(allowed with --as-runtime)" in ws.run("replay", "dev").out
    assert counts(replayed(ws, "dev", "--as-runtime")["refused_now_allowed"]) == [1]


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("local_fs.write_file", {"path": "a", "content": "planted"}),
        ("local_fs.edit_file", {"path": "a", "old_string": "planted", "new_string": "planted"}),
        ("local_fs.sed", {"path": "a", "pattern": "planted", "replacement": "planted"}),
        (
            "native-web.web_post",
            {"url": "https://h.test/?token=planted", "body": "planted", "headers": {"A": "planted"}},
        ),
        ("notes.save", {"anything": "planted", "files": [{"text": "planted"}], "paths": [{"a": "planted"}], TOKEN: 1}),
        (f"notes.{TOKEN}", {}),
        ("local_shell", {"command": "cat > a <<EOF\nplanted\nEOF", "shell": True}),
        ("local_shell", {"command": "echo 'a > planted' >> a", "shell": True}),
        ("local_shell", {"command": "sh", "args": ["-c", "printf planted | tee a"]}),
        ("local_shell", {"command": "echo", "args": ["planted", ">", "a"], "shell": True}),
        ("local_shell", {"command": "tee a <<< planted", "shell": True}),
        ("local_shell", {"command": "curl", "args": ["-d", "planted", "-u", "ann:planted", "--token", "planted"]}),
        ("local_shell", {"command": "mysql", "args": ["-u", "root", "-pplanted"]}),
        ("local_shell", {"command": "curl", "args": "--data 'x planted' h.test"}),
        ("local_shell", {"command": "API_TOKEN=planted make", "shell": True}),
        ("local_shell", {"command": "deploy", "args": [TOKEN]}),
    ],
)
def test_no_contents_or_credentials_are_shown(ws, name, args):
    ws.config('[envelopes.no]\ndefault_action = "deny"\n[envelopes.ask]')
    record(ws, *[step(name, args, reply="planted", state="approved")] * 3)
    assert counts(replayed(ws, "no")["ran_now_denied"]) == [3]
    shown = [ws.run("replay", policy, "--format", form) for policy in ("no", "ask") for form in ("text", "json")]
    assert "planted" not in str(shown)
    assert "made0" not in str(shown)


def test_calls_that_look_alike_once_hidden_are_judged_and_counted_apart(ws):
    rule = '{ tools = "local_fs", when_key = "content", when_op = "glob", when_value = "bad*" }'
    ws.config(f"{DEV}always_deny = [{rule}]")
    texts = "bad one", "bad one", "bad two", "good"
    record(ws, *(step("local_fs.write_file", {"path": "a", "content": text}) for text in texts))
    assert counts(replayed(ws)["ran_now_denied"]) == [2, 1]


def test_damaged_rows_are_counted_and_the_rest_is_read(ws):
    deep = '{"a":' * 500 + "1" + "}" * 500
    path = record(ws, step("a.b", "{"), step("a.b", "[]"), step("a.b", deep), refused("ls", at="soon"), command("ls"))
    with closing(connect(path)) as connection, connection:
        for payload in (b"\xff", [], {"role": "assistant", "callTools": 3}, {"role": "assistant", "callTools": [3]}):
            add_message(connection, "run", payload)
        connection.execute("INSERT INTO messages VALUES ('run', NULL, NULL), ('run', CAST(x'ff' AS TEXT), 1)")
    report = replayed(ws)
    assert (report["calls"], report["unreadable"]) == (2, 10)


def test_a_damaged_page_costs_only_its_row(ws):
    path = record(ws, command("ls"), command("curl", reply="~" * 20_000), refused("git push"))
    data = bytearray(path.read_bytes())
    page = data.index(b"~" * 4092) // 4096 * 4096
    data[page : page + 4] = b"\x7f\xff\xff\xff"  # Where the reply's next page is.
    path.write_bytes(data)
    report = replayed(ws)
    assert (report["calls"], report["unreadable"], counts(report["refused_now_allowed"])) == (3, 1, [1])


def test_only_this_workspaces_runs_unless_everywhere(ws):
    record(ws, command("ls"), workspace="another")
    assert "--everywhere also takes" in ws.run("replay", "dev").out
    assert [replayed(ws, "dev", *option)["calls"] for option in ((), ["--everywhere"])] == [0, 1]
    ws.write(".contenox/workspace.id", "")
    result = ws.run("replay", "dev")
    assert result.code == 2
    assert "--everywhere" in result.err


def test_what_a_live_writer_has_logged_is_replayed(ws):
    with closing(connect(record(ws, command("ls")))) as connection:
        add_run(connection, [command("ls")], run="live")
        add_message(connection, "live", b"not committed")
        report = ws.spawn("replay", "dev", "--format", "json").json
    assert (report["calls"], report["unreadable"]) == (2, 0)


def test_nothing_is_written(ws):
    path = record(ws, *approved("make", "make", "make"))
    before = contents(path.parent), contents(ws.root / ".contenox")
    assert replayed(ws)["suggestions"]
    assert (contents(path.parent), contents(ws.root / ".contenox")) == before


def test_a_file_that_is_no_history_is_named_with_the_cause(ws):
    ws.write("text.db", "Not a database, though long enough to be taken for one. " * 9)
    ws.write("empty.db", "")
    with closing(sqlite3.connect(ws.root / "old.db")) as connection:
        connection.execute("CREATE TABLE message_indices (id)")
    causes = {"text.db": "not a database", "empty.db": "no table", "old.db": "no column workspace_id"}
    for name, cause in (causes | {"gone.db": "no such file", ".contenox": "not a regular file"}).items():
        result = ws.run("replay", "dev", "--db", name)
        assert (result.code, result.out) == (2, "")
        assert result.err.startswith(f"{name}: error")
        assert cause in result.err
    assert not (ws.root / "gone.db").exists()


def test_calls_from_a_file(ws):
    lines = [{"tools": "local_shell", "tool": "local_shell", "args": {"command": "curl"}}, 3]
    lines += [{"tools": "mission", "tool": "mission_plan"}, lines[0]]
    ws.write("calls.jsonl", "\ufeff" + "".join(json.dumps(line) + "\r\n" for line in lines))
    result = ws.run("replay", "dev", "--calls", "calls.jsonl", "--format", "json")
    assert [result.json[key] for key in ("calls", "unreadable", "questions")] == [2, 1, None]
    assert counts(result.json["ran_now_denied"]) == [2]
    assert result.err.startswith("calls.jsonl:2: warning")


@pytest.mark.parametrize(
    "options",
    [("--calls", ".contenox/agents.toml"), ("--calls", "gone"), ("--calls", "-", "--everywhere"), ("--no-home",)],
)
def test_bad_usage(ws, options):
    record(ws, command("ls"))
    assert ws.run("replay", "dev", *options)[:2] == (2, "")


def test_progress_is_reported(ws):
    record(ws, *[command("ls")] * 1001)
    statuses = []
    replay(ws.project(progress=statuses.append), "dev")
    assert "replaying message 2,001 of 2,002" in statuses
