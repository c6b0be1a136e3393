import json
import os
import sys
from pathlib import Path

import pytest

from contenox_render.runtimes.claude_code import export as claude_code

DEV = '[envelopes.dev]\nextends = "auto_edit"\nfiles.read = { grant = "allow", deny_paths = ["hr/**", "**/pay/**"] }\n'
REPORTER = f"""#!{sys.executable}
import json, os, sys
print(json.dumps({{"arguments": sys.argv[1:], "folder": os.getcwd(), "variables": dict(os.environ)}}))
"""


@pytest.fixture(autouse=True)
def programs(ws, monkeypatch):
    ws.config(DEV)
    ws.write(".contenox/workspace.id", "")
    for name in ("claude", "copilot"):
        ws.write(f"~/bin/{name}", REPORTER).chmod(0o755)
    monkeypatch.setenv("PATH", f"{ws.home}/bin{os.pathsep}{os.environ['PATH']}")


def loaded(*path):
    return json.loads(Path(*path).read_text())


def test_claude_gets_one_settings_file_and_starts_at_the_top(ws, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SIMPLE", "1")
    seen = ws.spawn("exec", "dev", "--", "claude", "-p", "hi", cwd=ws.write("src/a", "").parent).json
    option, path, *rest = seen["arguments"]
    assert (option, rest, seen["folder"]) == ("--settings", ["-p", "hi"], str(ws.root))
    assert "CLAUDE_CODE_SIMPLE" not in seen["variables"]
    settings = loaded(path)
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    assert command == f"{sys.executable} -I -m contenox_render hook claude-code dev -C {ws.root} || exit 2"
    assert {f"Read(/{ws.root}/hr/**)", "Read(//**/pay/**)"} <= set(settings["permissions"]["deny"])
    assert (settings["disableAllHooks"], settings["env"]["CLAUDE_CODE_SHELL_PREFIX"]) == (False, "")
    assert sorted(path.name for path in ws.root.iterdir()) == [".contenox", "src"]


def test_copilot_gets_a_plugin(ws):
    *options, folder, last = ws.spawn("exec", "dev", "--no-home", "--", "copilot", "--resume").json["arguments"]
    assert (options, last) == (["-C", str(ws.root), "--plugin-dir"], "--resume")
    assert loaded(folder, "plugin.json") == {"name": "contenox-render"}
    (hook,) = loaded(folder, "hooks.json")["hooks"]["preToolUse"]
    assert hook["bash"].endswith(f"hook copilot dev -C {ws.root} --no-home || exit 2")


@pytest.mark.parametrize(
    "command",
    [
        *("claude --bare", "claude -p hi --safe-mode", "claude --settings={}", "claude --model -- --bare"),
        *("claude attach 1", "claude --cloud", "copilot -C sub", "copilot -sCsub", "copilot --connect=1"),
    ],
)
def test_what_would_turn_the_hook_off_is_refused(ws, command):
    result = ws.spawn("exec", "dev", "--", *command.split())
    assert (result.code, result.out, "remove it" in result.err) == (2, "", True)


@pytest.mark.parametrize(("program", "variable"), [("claude", "CLAUDE_CONFIG_DIR"), ("copilot", "COPILOT_HOME")])
@pytest.mark.parametrize(("folder", "code"), [("config", 2), (".", 2), (".claude/mine", 0), ("../elsewhere", 0)])
def test_user_settings_that_an_agent_could_write_are_refused(ws, monkeypatch, program, variable, folder, code):
    monkeypatch.setenv(variable, str(ws.root / folder))
    result = ws.spawn("exec", "dev", "--", program)
    assert (result.code, variable in result.err) == (code, code == 2)


def test_after_the_end_of_options_a_word_is_a_prompt(ws):
    assert ws.spawn("exec", "dev", "--", "claude", "--", "--bare").json["arguments"][2:] == ["--", "--bare"]


@pytest.mark.parametrize("words", [["--dangerously-skip-permissions"], ["--permission-mode", "auto"]])
def test_a_mode_that_is_turned_off_draws_a_warning(ws, words):
    result = ws.spawn("exec", "dev", "--", "claude", *words)
    assert (result.code, "is overridden" in result.err) == (0, True)


@pytest.mark.parametrize("file", [".claude/settings.local.json", ".github/copilot/settings.json"])
def test_copilot_is_not_started_where_a_project_file_turns_plugins_hooks_off(ws, file):
    ws.write(file, '{"disableAllHooks": true}')
    result = ws.spawn("exec", "dev", "--", "copilot")
    assert (result.code, result.out, file in result.err) == (2, "", True)
    assert ws.spawn("exec", "dev", "--", "claude").code == 0


def test_an_administrators_settings_beat_ours_so_nothing_starts(ws, monkeypatch):
    managed = ws.write("~/managed/managed-settings.json", '{"allowManagedHooksOnly": true}')
    monkeypatch.setattr(claude_code, "_MANAGED_FOLDERS", (str(managed.parent),))
    monkeypatch.setattr(os, "execve", lambda *_: pytest.fail("it was started"))
    result = ws.run("exec", "dev", "--", "claude")
    assert (result.code, "allowManagedHooksOnly" in result.err) == (2, True)


def test_the_tests_are_run_for_the_runtime_that_starts(ws):
    ws.config('[envelopes.dev]\ndefault_action = "deny"\nshell = { grant = "deny", prefix_allowlist = ["bash"] }\n')
    ws.write(".contenox/policy-tests.toml", '[[invariant]]\npolicy = "dev"\nability = "run-anything"\nat_most = "deny"')
    assert [ws.spawn("exec", "dev", "--", *words).code for words in (["true", "run"], ["claude"])] == [0, 1]


def test_another_exported_policy_is_pointed_out(ws):
    ws.run("export", "claude-code", "read_only", "--write")
    assert 'also enforces "read_only"' in ws.spawn("exec", "dev", "--", "copilot").err


@pytest.mark.parametrize("command", [["claude"], ["copilot"], ["claude-like", "run"]])
def test_a_sandbox_that_cannot_start_stops_everything(ws, command):
    ws.config(DEV + "[sandbox.dev]\n")
    ws.write("~/bin/claude-like", REPORTER).chmod(0o755)
    result = ws.spawn("exec", "dev", "--", *command, env=os.environ | {"PATH": f"{ws.home}/bin"})
    assert (result.code, result.out, "the sandbox cannot start" in result.err) == (2, "", True)
    assert list(ws.home.glob(".contenox/hitl-policy-*")) == []


def test_with_no_home_it_says_so(ws):
    result = ws.spawn("exec", "dev", "--", "claude", env=os.environ | {"HOME": ""})
    assert (result.code, "set HOME" in result.err) == (2, True)
