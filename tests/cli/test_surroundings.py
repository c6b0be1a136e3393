"""Every command, in a folder, a locale or an account that is not the usual one."""

import os

import pytest

from contenox_render.read import places
from support import CONFIG

COMMANDS = ["render", "list", "show default", "explain default --run ls", "audit", "test", "lint", "harden", "status"]
COMMANDS += ["diff default strict", "install default", "export claude-code default", "protect", "replay default"]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_configuration_that_is_passed_over_is_warned_of_once(ws, command):
    ws.config('[envelopes.default]\nshell = "deny"')
    ws.write("src/a.txt", "")
    assert ws.run("-C", "src", *command.split()).err.count("this file is not read, because the workspace is") == 1
    assert "this file is not read" not in ws.run(*command.split()).err


@pytest.mark.parametrize(("text", "warns"), [("[envelopes.e]", True), ("[skills.of_another_tool]", False)])
def test_an_agents_toml_outside_its_folder_is_warned_of(ws, text, warns):
    ws.write("agents.toml", text)
    assert (f"move it to {CONFIG}" in ws.run("audit").err) == warns


def test_homes_file_is_named_as_homes_when_home_is_the_workspace(ws):
    ws.write("~/.contenox/workspace.id", "{}")
    ws.write(f"~/{CONFIG}", '[envelopes.e]\nshell = "deny"')
    ws.write("~/shop/a.txt", "")
    assert f"~/{CONFIG}:2" in ws.run("-C", ws.home / "shop", "show", "e").out


@pytest.mark.parametrize("home", ["", "~", "relative"])
@pytest.mark.parametrize("command", ["render", "install default", "hook claude-code default"])
def test_with_no_home_no_stray_folder_is_made(ws, home, command):
    ws.config("")
    result = ws.spawn(*command.split(), env=os.environ | {"HOME": home}, input="{}")
    assert result.code == (2 if command.startswith("install") else 0)
    assert os.listdir(ws.root) == [".contenox"]


def test_text_is_utf_8_whatever_the_locale(ws):
    ws.agent("grüße")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "created hitl-policy-grüße.json" in ws.spawn(env=env).out
    assert ws.spawn("show", "grüße", env=env).out.startswith("grüße: About grüße")


def test_letter_case_is_asked_of_the_disk(ws, monkeypatch):
    ws.write("Notes.txt", "")
    folds = (ws.root / "NOTES.TXT").exists()
    assert places.ignores_case(str(ws.root)) is folds
    monkeypatch.setattr(os.path, "lexists", lambda path: path.lower() == str(ws.root / "Notes.txt").lower())
    assert places.ignores_case(str(ws.root))
