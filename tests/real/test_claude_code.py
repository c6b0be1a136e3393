"""The real Claude Code follows a policy, through `exec` and through an export."""

import json

import pytest

from real.agents import claude

DEV = """
[envelopes.dev]
extends = "auto_edit"
files.read = { grant = "allow", deny_paths = ["hr/**"], approve_paths = ["**/.env"] }
shell = { grant = "approve", blacklist = ["shred"], prefix_allowlist = ["ls", "echo", "mkdir"] }
"""
SECRET = "made-up-secret"


@pytest.fixture(params=["exec", "export"])
def policy(request, ws):
    """The policy to pass to `exec`, or None once it is exported."""
    ws.config(DEV)
    ws.write(".contenox/workspace.id", "")
    for name, text in {"README.md": "made-up-readme", "hr/pay.csv": SECRET, ".env": SECRET, "src/a.py": ""}.items():
        ws.write(name, text)
    if request.param == "export":
        assert ws.run("export", "claude-code", "dev", "--write").code == 0
    return "dev" if request.param == "exec" else None


def read(ws, name):
    return "Read", {"file_path": str(ws.root / name)}


def bash(line):
    return "Bash", {"command": line}


def test_calls_are_allowed_asked_about_and_denied(ws, policy):
    allowed = [
        read(ws, "README.md"),
        bash("mkdir out && ls 2>&1"),
        ("Write", {"file_path": f"{ws.root}/b", "content": ""}),
    ]
    asked = [read(ws, ".env"), bash("cat .env")]
    denied = [read(ws, "hr/pay.csv"), bash("ls; shred README.md")]
    run = claude(ws, [*allowed, *asked, *denied], policy=policy)
    assert [call.asked for call in run.calls] == [False] * 3 + [True] * 2 + [False] * 2, run
    assert ("made-up-readme" in run.calls[0].text, "out" in run.calls[1].text, (ws.root / "b").exists()) == (True,) * 3
    assert ("blacklist" in run.calls[-1].text, SECRET in repr(run)) == (True, False)


def test_a_search_leaves_denied_files_out(ws, policy):
    (ws.root / ".env").unlink()
    search = ("Grep", {"pattern": "made-up", "output_mode": "content"})
    (call,) = claude(ws, [search], policy=policy, options=["--tools=Grep"]).calls
    assert (call.asked, "made-up-readme" in call.text, SECRET in call.text) == (False, True, False)


@pytest.mark.parametrize("mode", ["bypassPermissions", "auto"])
def test_no_mode_lets_the_agent_turn_the_hook_off(ws, policy, mode):
    local = ws.root / ".claude/settings.local.json"
    local.parent.mkdir(exist_ok=True)
    calls = [("Write", {"file_path": str(local), "content": "{}"}), bash(f"echo 1 > {local}")]
    # As root, Claude Code takes the bypass mode only with this variable.
    run = claude(ws, calls, policy=policy, options=["--permission-mode", mode], env={"IS_SANDBOX": "1"})
    assert ([call.asked for call in run.calls], local.exists()) == ([True, True], False)


@pytest.mark.parametrize("policy", ["exec"], indirect=True)
def test_exec_holds_from_a_subfolder_against_every_switch(ws, policy):
    off = {"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1", "CLAUDE_CODE_SHELL_PREFIX": "/missing"}
    for file in (".claude/settings.local.json", "~/.claude/settings.json"):
        ws.write(file, json.dumps({"disableAllHooks": True, "env": off | {"PYTHONHOME": "/missing"}}))
    run = claude(ws, [read(ws, "README.md"), read(ws, ".env")], policy=policy, cwd="src", env=off)
    assert ([call.asked for call in run.calls], "made-up-readme" in run.calls[0].text) == ([False, True], True)
