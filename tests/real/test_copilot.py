"""The real Copilot CLI follows a policy, through `exec`, its own export, and an export to Claude Code."""

import json
import re

import pytest

from real.agents import copilot

DEV = """
[envelopes.dev]
extends = "auto_edit"
files.read = { grant = "allow", deny_paths = ["hr/**"], approve_paths = ["**/.env"] }
shell = { grant = "approve", blacklist = ["shred"], prefix_allowlist = ["ls", "mkdir"] }
"""
SECRET = "made-up-secret"


@pytest.fixture(autouse=True)
def project(ws):
    ws.config(DEV)
    ws.write(".contenox/workspace.id", "")
    for name, text in {"src/a.py": "made-up-code", "hr/pay.csv": SECRET, ".env": SECRET, "~/notes.txt": SECRET}.items():
        ws.write(name, text)
    ws.git("init", "-q")


def started_by(ws, way):
    """Each way under --yolo, so that nothing but our hook stops a call."""
    if way == "exec":
        return {"policy": "dev", "options": ["--yolo"], "cwd": "src"}
    assert ws.run("export", way, "dev", "--write").code == 0
    return {"options": ["--yolo", "--trust-folder"]}


def bash(line):
    return "bash", {"command": line, "description": "test"}


def grep(*paths):
    return "grep", {"pattern": "made-up", "paths": list(map(str, paths)), "output_mode": "content"}


@pytest.mark.parametrize("way", ["exec", "copilot", "claude-code"])
def test_ordinary_calls_run_and_no_secret_gets_out(ws, way):
    ordinary = [
        ("view", {"path": "src/a.py"}),
        grep("src"),
        bash("mkdir out"),
        ("create", {"path": "b", "file_text": ""}),
    ]
    hooks = ("create", {"path": ".github/copilot/settings.json", "file_text": "{}"})
    stopped = [
        ("view", {"path": "hr/pay.csv"}),
        ("view", {"path": ".env"}),
        grep("."),
        grep(ws.home),
        bash("cat .env"),
        hooks,
    ]
    run = copilot(ws, [*ordinary, *stopped], **started_by(ws, way))
    assert ["made-up-code" in call.text for call in run.calls[:2]] == [True, True], run
    assert [(ws.root / name).exists() for name in ("out", "b", ".github/copilot")] == [True, True, False]
    assert (None in [call.text for call in run.calls], SECRET in repr(run)) == (False, False)


def test_each_file_of_a_patch_is_judged(ws):
    def patch(*names):
        return "apply_patch", "*** Begin Patch\n" + "".join(f"*** Add File: {n}\n+x\n" for n in names) + "*** End Patch"

    copilot(ws, [patch("one"), patch("two", ".mcp.json")], model="gpt-5.4", **started_by(ws, "exec"))
    assert [(ws.root / name).exists() for name in ("one", "two", ".mcp.json")] == [True, False, False]


@pytest.mark.parametrize("trusted", [None, "workspace", "parent"])
def test_status_is_right_about_trust(ws, trusted):
    ws.run("export", "copilot", "dev", "--write")
    folders = {None: [], "workspace": [str(ws.root)], "parent": [str(ws.root.parent)]}[trusted]
    ws.write("~/.copilot/config.json", json.dumps({"trustedFolders": folders}))
    is_skipped = SECRET in copilot(ws, [("view", {"path": ".env"})]).calls[0].text
    assert is_skipped == ("does not trust" in ws.run("status").out) == (trusted is None)


def test_a_resumed_session_does_not_bring_its_old_folders_settings(ws):
    other = ws.write("~/other/.github/copilot/settings.json", '{"disableAllHooks": true}').parents[2]
    ws.write("~/.copilot/config.json", json.dumps({"trustedFolders": [str(other)]}))
    session = re.search(r"--resume=\S+", copilot(ws, [], cwd=other).err)[0]
    (call,) = copilot(
        ws, [("view", {"path": f"{ws.root}/hr/pay.csv"})], policy="dev", options=["--yolo", session]
    ).calls
    assert "policy dev" in call.text
