"""`replay` of what the hook logged."""

import json

import pytest

from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.log import log_decision, log_path
from contenox_render.runtimes.hooks.policy import hook_policy
from contenox_render.runtimes.hooks.requests import Event, Request, adapter_of

ENVELOPES = """
[envelopes.e]
extends = "auto_edit"
shell = { grant = "approve", prefix_allowlist = ["ls"], blacklist = ["shred"] }

[envelopes.tight]
default_action = "deny"
"""


@pytest.fixture(autouse=True)
def workspace(ws):
    ws.config(ENVELOPES)


def log(ws, *lines, kind="run"):
    policy, traits = hook_policy(ws.project(), "e"), adapter_of("claude-code").TRAITS
    for line in lines:
        event = Event(traits, (Request(kind, line),), str(ws.root), str(ws.root))
        log_decision(policy, event, Judge(policy, traits).decide(*event.requests).action)


def replayed(ws, *arguments):
    return ws.run("replay", *arguments, "--format", "json").json


def test_with_no_history_and_no_log_it_says_so(ws):
    result = ws.run("replay", "e")
    assert (result.code, "the hook has logged no call" in result.err) == (2, True)


def test_lines_are_judged_as_the_hook_does_and_denies_are_listed_like_asks(ws):
    log(ws, "ls 2>&1; ls", "ls && git status", "timeout 5 shred a", "shred b", "ls > out.txt")
    report = replayed(ws, "e")
    assert (report["logged"], report["actions"]) == (5, {"allow": 1, "approve": 2, "deny": 2})
    assert report["denies"] == [{"what": "shred", "count": 2}]
    assert [each["what"][:19] for each in report["asks"]] == ["git status", "the redirect writes"]
    assert "e would deny 2 calls:\n  2x  shred" in ws.run("replay", "e").out


def test_a_stricter_policy_shows_what_it_would_break(ws):
    log(ws, "ls")
    log(ws, "notes.txt", kind="write")
    report = replayed(ws, "tight")
    assert [(each["call"]["args"], each["in"]) for each in report["ran_now_denied"]] == [
        ({"path": "notes.txt"}, "claude-code"),
        ({"command": "ls"}, "claude-code"),
    ]


@pytest.mark.parametrize("policy", ["e", "./out/hitl-policy-e.json"])
def test_a_suggestion_says_that_it_rests_on_how_often_the_hook_asked(ws, policy):
    ws.run("render", "e", "--out", "out")
    log(ws, "git status", "ls; git status -s", "git status 2>&1", "git status && make")
    (suggestion,) = replayed(ws, policy)["suggestions"]
    assert (suggestion["add"], suggestion["saves"]) == ("git status", 3)
    assert suggestion["rests_on"] == {"approved": 0, "asked_in_hook_log": 3}
    assert "how often the hook asked" in ws.run("replay", policy).out


def test_a_damaged_line_is_counted_and_calls_from_a_file_leave_the_log_out(ws):
    log(ws, "ls")
    with open(log_path(str(ws.home), str(ws.root)), "a") as stream:
        stream.write('{"half\n')
    assert (replayed(ws, "e")["calls"], replayed(ws, "e")["unreadable"]) == (1, 1)
    ws.write("calls.jsonl", json.dumps({"tools": "a", "tool": "b", "args": {}}))
    assert replayed(ws, "e", "--calls", "calls.jsonl")["logged"] is None
