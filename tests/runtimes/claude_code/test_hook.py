import io
import json
import os
import subprocess
import sys

import pytest

from contenox_render.cli import hooking
from support import CONFIG

DEV = """
[envelopes.dev]
extends = "auto_edit"
files.read = { grant = "allow", deny_paths = ["**/hr/**", "notes/own.md"], approve_paths = ["**/.env"] }
network.read = { grant = "allow", deny_hosts = ["inside.test"] }
tools = { "board.find" = "allow", "a__b.c" = "deny", "native-web" = "allow", "claude-code.Skill" = "deny" }
always_deny = [{ tools = "board", when_key = "q", when_op = "eq", when_value = "pay" }]
[envelopes.dev.shell]
grant = "approve"
blacklist = ["shred"]
substitution = "deny"
prefix_allowlist = ["git status", "ls", "pytest", "xargs"]
ask_always = ["git", "xargs", "rm"]
[envelopes.open]
default_action = "allow"
shell = { grant = "allow", blacklist = ["shred"] }
"""
HOOK = ("hook", "claude-code", "dev")


def event(ws, tool, **arguments):
    return {"hook_event_name": "PreToolUse", "cwd": str(ws.root), "tool_name": tool, "tool_input": arguments}


@pytest.fixture
def send(ws, monkeypatch):
    """The decision and its reason, or None for no answer."""
    ws.config(DEV)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(ws.root))
    monkeypatch.chdir(ws.home)

    def send(data, argv=HOOK):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        result = ws.run(*argv)
        assert (result.code, result.err) == (0, "")
        said = result.out and result.json["hookSpecificOutput"]
        return (said["permissionDecision"], said["permissionDecisionReason"]) if said else (None, None)

    return send


@pytest.fixture
def decide(ws, send):
    return lambda tool, policy="dev", **arguments: send(event(ws, tool, **arguments), (*HOOK[:2], policy))[0]


def test_the_reason_is_the_rules_line_with_and_without_the_cache(ws, send):
    answers = [send(event(ws, "Read", file_path=f"{ws.root}/a/hr/b")) for _ in range(2)]
    assert answers == [("deny", "policy dev: the rule at .contenox/agents.toml:3")] * 2


def test_files(ws, decide):
    cases = {
        ("Read", "file_path", "{}/src/a.py"): "allow",
        ("Read", "file_path", "{}/.env"): "ask",
        ("Read", "file_path", "/{}/src/../notes/own.md"): "deny",
        ("Read", "file_path", "notes/own.md "): "deny",
        ("Read", "file_path", "{}-other/a"): "ask",
        ("Read", "file_path", "~/notes.txt"): "ask",
        ("Read", "file_path", "~/.ssh/config"): "deny",
        ("Read", "file_path", "{}/.contenox/agents.toml"): "allow",
        ("Grep", "pattern", "x"): "allow",
        ("Grep", "path", "hr"): "deny",
        ("Grep", "path", ".."): "ask",
        ("Glob", "pattern", "**/*.py"): "allow",
        ("Glob", "pattern", "hr/*"): "deny",
        ("Glob", "pattern", "../*"): "ask",
        ("Write", "file_path", "{}/src/a.py"): "allow",
        ("Write", "file_path", "/etc/hosts"): "deny",
        ("Edit", "file_path", "{}/.git/config"): "deny",
        ("MultiEdit", "file_path", "{}/.CONTENOX/agents.toml"): "ask",
        ("Write", "file_path", "{}/app/.claude/settings.local.json"): "ask",
        ("Write", "file_path", "{}/.mcp.json"): "ask",
        ("Write", "file_path", "{}/.agents/skills/a.md"): "ask",
        ("Write", "file_path", "{}/.claude/worktrees/w/a.py"): "allow",
        ("Write", "file_path", "{}/.claude/worktrees/w/.contenox/agents.toml"): "ask",
        ("Write", "file_path", "~/.contenox/.render-cache/entry"): "deny",
        ("NotebookEdit", "notebook_path", "{}/a.ipynb"): "allow",
    }
    assert {case: decide(case[0], **{case[1]: case[2].format(ws.root)}) for case in cases} == cases


def test_links(ws, decide):
    ws.write("deep/hr/pay.csv", "")
    (ws.root / CONFIG).rename(ws.root / "rules.toml")
    ws.write(".claude/settings.json", "").unlink()
    links = {"to-hr": "deep/hr", "out": ws.home, CONFIG: "../rules.toml", ".claude/settings.json": "../claude.json"}
    for name, target in links.items():
        (ws.root / name).symlink_to(target)
    assert [decide("Read", file_path=path) for path in ("to-hr/pay.csv", "to-hr/../hr", "out/a")] == ["deny"] * 2 + [
        "ask"
    ]
    assert [decide("Write", file_path=path) for path in ("rules.toml", "claude.json", "a")] == ["ask", "ask", "allow"]


def test_a_project_behind_a_link_is_still_the_project(ws, decide, monkeypatch):
    (alias := ws.home / "alias").symlink_to(ws.root)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(alias))
    paths = (f"{alias}/a", f"{ws.root}/a", f"{alias}/notes/own.md")
    assert [decide("Read", file_path=path) for path in paths] == ["allow", "allow", "deny"]


def test_a_relative_allow_holds_and_an_absolute_deny_wins(ws, decide):
    ws.config(f"""
        [envelopes.dev]
        files.write = {{ grant = "deny", deny_paths = ["{ws.root}/src/fixed"] }}
        always_allow = [{{ tools = "local_fs", when_key = "path", when_op = "glob", when_value = "src/**" }}]
    """)
    assert [decide("Write", file_path=f"{ws.root}/src/{name}") for name in ("a", "fixed")] == ["allow", "deny"]


def test_without_the_variable_the_events_folder_leads_to_the_project(ws, send, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    ws.write(".contenox/workspace.id", "")
    below = {"cwd": str(ws.write("notes/own.md", "").parent)}
    assert [send(event(ws, "Read", file_path=path) | below)[0] for path in ("own.md", "../a")] == ["deny", "allow"]


def test_a_marker_further_up_does_not_hide_the_projects_rules(ws, decide):
    ws.write("../.contenox/workspace.id", "")
    assert decide("Read", file_path="a") == "allow"


def test_a_policy_file_sets_permissions_wherever_it_is(decide):
    assert decide("Write", "open", file_path="policies/hitl-policy-ci.json") == "ask"
    assert decide("Write", "open", file_path="policies/hitl-policy.md") == "allow"


def test_commands(decide):
    cases = {
        ("dev", "git status -s"): "allow",
        ("dev", "pytest -k 'a or b'"): "allow",
        ("dev", "git status HEAD~1 @{u} HEAD@{2}~3"): "allow",
        ("dev", r"""pytest a\ b -k "c\.d \"e\"" """): "allow",
        ("dev", "ls ~"): "ask",
        ("dev", "ls a=~/b"): "ask",
        ("dev", "ls @{a,b}"): "ask",
        ("dev", "ls @{a},b}"): "ask",
        ("dev", "ls a~ *"): "ask",
        ("dev", r"ls a\\$X"): "ask",
        ("dev", "#'\nls * #'"): "ask",
        ("dev", r'sh -c "shred \"x\""'): "deny",
        ("dev", "git push"): "ask",
        ("dev", "ls | xargs rm"): "ask",
        ("dev", "ls && git status"): "allow",
        ("dev", "ls; shred x"): "deny",
        ("dev", "ls > out"): "ask",
        ("dev", "ls &"): "ask",
        ("dev", "X=1 ls"): "ask",
        ("dev", "ls $(id)"): "deny",
        ("dev", "ls `id` && ls"): "deny",
        ("dev", "sh -c 'shred x'"): "deny",
        ("dev", "xargs wc"): "allow",
        ("dev", "xargs rm"): "ask",
        ("dev", "'ls /../program'"): "ask",
        ("open", "make > log"): "allow",
        ("open", "X=ls; X=shred; $X"): "deny",
        ("open", "shred x\n)"): "deny",
        ("open", "ls\nshred x\n)"): "ask",
    }
    assert {(policy, line): decide("Bash", policy, command=line) for policy, line in cases} == cases
    others = (("Monitor", "ls"), ("PowerShell", "ls"), ("PowerShell", "shred x"))
    assert [decide(tool, command=line) for tool, line in others] == ["allow", "ask", "deny"]


def test_an_allow_that_rests_on_trusted_binaries_asks(ws, decide):
    ws.config(DEV + "[envelopes.dev.trusted_binaries]\ndirs = ['/bin']")
    assert decide("Bash", command="ls") == "ask"


def test_fetches(ws, decide):
    cases = {
        "https://docs.test/a?b": "allow",
        "https://me@192.0.2.1:8443": "allow",
        "https://WIKI.inside.test/": "deny",
        "https://inside.test./": "deny",
        "https:inside.test": "ask",
        "https://inside%2Etest/": "ask",
        "https://inside\u3002test/": "ask",
        "https://inside.test\\@docs.test/": "ask",
        "http://3221225985/": "ask",
    }
    assert {url: decide("WebFetch", url=url) for url in cases} == cases
    ws.config(DEV.replace('network.read = { grant = "allow"', 'network.read = { grant = "approve"'))
    assert decide("WebFetch", url="https://docs.test/") == "ask"


def test_other_tools(decide):
    cases = {"mcp__board__find": "allow", "mcp__board__drop": "ask", "mcp__a__b__c": "deny", "mcp__": "ask"}
    cases |= {"Skill": "deny", "Agent": None, "Task": None, "TaskList": None, "ExitPlanMode": None, "New": "ask"}
    assert {tool: decide(tool) for tool in cases} == cases
    assert decide("mcp__board__find", q="pay") == "deny"


@pytest.mark.parametrize(
    "change",
    [
        {"hook_event_name": "PostToolUse"},
        {"tool_name": 5},
        {"tool_input": None},
        {"tool_input": {}},
        {"tool_input": {"file_path": ["a"]}},
        {"tool_input": {"file_path": "a\0"}},
        {"cwd": "."},
        b"",
        b"[]",
        b"\xff",
        b"[" * 100_000,
    ],
    ids=range(11),
)
def test_a_bad_event_is_denied(ws, send, change):
    decision, reason = send(change if isinstance(change, bytes) else event(ws, "Read", file_path="a") | change)
    assert (decision, "the event is not understood" in reason) == ("deny", True)


@pytest.mark.parametrize(
    "argv", [HOOK[:1], HOOK[:2], (*HOOK, "more"), (*HOOK, "--nope"), ("hook", "other", "dev"), (*HOOK[:2], "nope")]
)
def test_a_bad_command_line_is_denied(ws, send, argv):
    assert send(event(ws, "TodoWrite"), argv)[0] == "deny"


def test_an_edit_counts_at_once_and_a_broken_one_denies(ws, send):
    reading = event(ws, "Read", file_path="it/a")
    assert send(reading)[0] == "allow"
    ws.config(DEV.replace("/hr/", "/it/"))
    assert send(reading)[0] == "deny"
    ws.config(DEV + "[envelopes.other]\nshel = 1")
    assert ".contenox/agents.toml:17: unknown key" in send(reading)[1]
    assert os.listdir(ws.root / ".contenox") == ["agents.toml"]


def test_a_crash_is_denied_without_its_text(ws, send, monkeypatch):
    monkeypatch.setattr(hooking.HomeEntry, "recall", lambda _: {}["hunter2"])
    decision, reason = send(event(ws, "Read", file_path="a"))
    assert (decision, reason.endswith("internal error (KeyError)")) == ("deny", True)


def test_running_out_of_time_is_denied(ws, send, monkeypatch):
    monkeypatch.setattr(hooking.HomeEntry, "recall", lambda _: hooking.signal.raise_signal(hooking.signal.SIGALRM))
    assert "no answer within" in send(event(ws, "Read", file_path="a"))[1]


def test_a_broken_installation_denies(ws):
    broken = ws.write("site/attrs.py", "raise ImportError").parent
    environment = os.environ | {"PYTHONPATH": os.pathsep.join((str(broken), *sys.path))}
    result = ws.spawn(*HOOK, input=json.dumps(event(ws, "TodoWrite")), env=environment)
    assert (result.code, result.json["hookSpecificOutput"]["permissionDecision"]) == (0, "deny")


def test_an_unchanged_hook_does_not_load_the_workspace(ws, send):
    argv, data = [sys.executable, "-X", "importtime", "-m", "contenox_render", *HOOK], event(ws, "Bash", command="ls")
    runs = [subprocess.run(argv, capture_output=True, text=True, input=json.dumps(data)) for _ in range(2)]
    assert ["tomli" in run.stderr for run in runs] == [True, False]
    assert runs[0].stdout == runs[1].stdout


@pytest.mark.parametrize("control", ["\r", "\v", "\f", "\x1b", "\x7f", "\x85"])
@pytest.mark.parametrize("policy", ["default", "open"])
def test_a_control_character_cannot_hide_a_command_behind_a_comment(decide, policy, control):
    assert decide("Bash", policy, command="pwd #; rm -rf x") == "allow"
    assert decide("Bash", policy, command=f"pwd {control}#; rm -rf x") == "ask"
