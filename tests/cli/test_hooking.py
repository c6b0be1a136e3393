"""The hook command: finding its workspace, its cache, and a denial for every fault."""

import json
import os
import sys

import pytest

from contenox_render.cli import hooking
from hook_support import claude_event, copilot_event, send

POLICY = """
[envelopes.e]
extends = "auto_edit"
files.read = { grant = "allow", deny_paths = ["**/hr/**", "notes/own.md"] }
"""
HOOK = ("claude-code", "e")


@pytest.fixture(autouse=True)
def project(ws, monkeypatch):
    ws.config(POLICY)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(ws.root))
    monkeypatch.chdir(ws.home)


def answer(ws, event, argv=HOOK):
    reply = send(ws, event, *argv)
    return reply["permissionDecision"], reply["permissionDecisionReason"]


def reading(ws, path):
    return claude_event(ws, "Read", file_path=path)


def test_the_answer_is_the_same_with_and_without_the_cache(ws):
    reason = "policy e: reading `a/hr/b` is denied (deny_paths, .contenox/agents.toml:3)"
    assert [answer(ws, reading(ws, "a/hr/b")) for _ in range(2)] == [("deny", reason)] * 2


def test_without_the_variable_the_events_folder_leads_to_the_project(ws, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    ws.write(".contenox/workspace.id", "")
    below = {"cwd": str(ws.write("notes/own.md", "").parent)}
    assert [answer(ws, reading(ws, path) | below)[0] for path in ("own.md", "../a")] == ["deny", "allow"]


def test_a_folder_on_the_command_line_beats_the_variable(ws, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(ws.home))
    assert answer(ws, reading(ws, "a"), (*HOOK, "-C", ws.root))[0] == "allow"


def test_a_marker_further_up_does_not_hide_the_projects_rules(ws):
    ws.write("../.contenox/workspace.id", "")
    assert answer(ws, reading(ws, "a"))[0] == "allow"


def test_a_refused_declaration_does_not_let_homes_agent_stand_in(ws):
    ws.agent(path="~/.contenox/agents/helper.md")
    ws.agent("other", "posture: readonly")
    assert answer(ws, reading(ws, "a"), ("claude-code", "helper"))[0] == "allow"
    ws.agent(fields="posture: readonly", path=".contenox/agents/named-otherwise.md")
    decision, reason = answer(ws, reading(ws, "a"), ("claude-code", "helper"))
    assert (decision, "named-otherwise.md:4: agent refused" in reason) == ("deny", True)


@pytest.mark.parametrize(
    "change",
    [
        *[{"hook_event_name": "PostToolUse"}, {"tool_name": 5}, {"cwd": "."}, {"agent_type": 5}],
        *[{"tool_input": None}, {"tool_input": {}}, {"tool_input": {"file_path": ["a"]}}],
        *[b"", b"[]", b"\xff", b"[" * 100_000],
    ],
    ids=range(11),
)
def test_a_bad_event_is_denied(ws, change):
    decision, reason = answer(ws, change if isinstance(change, bytes) else reading(ws, "a") | change)
    assert (decision, "the event is not understood" in reason) == ("deny", True)


@pytest.mark.parametrize("argv", [(), HOOK[:1], (*HOOK, "more"), (*HOOK, "--nope"), ("other", "e"), (HOOK[0], "nope")])
def test_a_bad_command_line_is_denied(ws, argv):
    assert answer(ws, claude_event(ws, "TodoWrite"), argv)[0] == "deny"


def test_a_fault_is_denied_in_the_runtimes_own_format(ws):
    result = ws.spawn("hook", "copilot", "nope", input=json.dumps(copilot_event(ws, "view", path="a")))
    assert (result.code, result.json["permissionDecision"]) == (0, "deny")


def test_an_edit_counts_at_once_and_a_broken_one_denies(ws):
    assert answer(ws, reading(ws, "it/a"))[0] == "allow"
    ws.config(POLICY.replace("/hr/", "/it/"))
    assert answer(ws, reading(ws, "it/a"))[0] == "deny"
    ws.config(POLICY + "[envelopes.other]\nshel = 1")
    assert ".contenox/agents.toml:5: unknown key" in answer(ws, reading(ws, "it/a"))[1]
    assert os.listdir(ws.root / ".contenox") == ["agents.toml"]


def test_a_crash_is_denied_without_its_text(ws, monkeypatch):
    monkeypatch.setattr(hooking.HomeEntry, "recall", lambda _: {}["hunter2"])
    decision, reason = answer(ws, reading(ws, "a"))
    assert (decision, reason.endswith("internal error (KeyError)")) == ("deny", True)


def test_running_out_of_time_is_denied(ws, monkeypatch):
    monkeypatch.setattr(hooking.HomeEntry, "recall", lambda _: hooking.signal.raise_signal(hooking.signal.SIGALRM))
    assert "no answer within" in answer(ws, reading(ws, "a"))[1]


def test_a_broken_installation_denies(ws):
    broken = ws.write("site/attrs.py", "raise ImportError").parent
    environment = os.environ | {"PYTHONPATH": os.pathsep.join((str(broken), *sys.path))}
    result = ws.spawn("hook", *HOOK, input=json.dumps(claude_event(ws, "TodoWrite")), env=environment)
    assert (result.code, result.json["hookSpecificOutput"]["permissionDecision"]) == (0, "deny")
