"""`export --check`, `export --remove`, and exports of both runtimes."""

import json
import shutil

import pytest

from contenox_render.runtimes.exports import runtimes_of

DEV = '[envelopes.dev]\nextends = "auto_edit"\nfiles.read = { grant = "allow", deny_paths = ["**/hr/**"] }\n'
FILES = {"claude-code": ".claude/settings.json", "copilot": ".github/hooks/contenox.json"}
LOCAL = ".claude/settings.local.json"


@pytest.fixture(autouse=True)
def dev(ws):
    ws.config(DEV)


def export(ws, *words):
    return ws.run("export", *words)


def listing(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_check_with_no_policy_takes_every_export_with_its_own_options(ws):
    assert export(ws, "--check") == (0, "This workspace has no export to check.\n", "")
    ws.write("base.toml", "[envelopes.base]\nfiles.read = { grant = 'allow', deny_paths = ['a'] }")
    ws.config("")
    export(ws, "claude-code", "base", "--defaults", "base.toml", "--write")
    export(ws, "copilot", "default", "--as-runtime", "--write")
    assert export(ws, "--check", "--no-home").code == 0
    ws.write("base.toml", "[envelopes.base]\nfiles.read = { grant = 'allow', deny_paths = ['b'] }")
    result = export(ws, "--check", "--format", "json")
    assert (result.code, [each["added"] for each in result.json["exports"]]) == (1, [["Read(/b)"], []])
    assert [export(ws, mode).code for mode in ("--write", "--check")] == [0, 0]


def test_check_takes_the_workspaces_below_too(ws):
    ws.write(".contenox/workspace.id", "")
    ws.commit()
    for name, text in {"workspace.id": "", "agents.toml": DEV}.items():
        ws.write(f"web/.contenox/{name}", text)
    export(ws, "claude-code", "dev", "--write", "-C", "web")
    assert export(ws, "--check").code == 0
    ws.write("web/.contenox/agents.toml", DEV.replace("hr", "it"))
    result = export(ws, "--check")
    assert (result.code, "--write` in web\n" in result.out) == (1, True)


def test_a_hook_that_names_its_policy_by_its_file_is_an_export_of_that_policy(ws):
    export(ws, "copilot", "dev", "--write")
    ws.write(FILES["copilot"], (ws.root / FILES["copilot"]).read_text().replace(" dev ", " hitl-policy-dev.json "))
    assert runtimes_of(ws.project(), "dev") == ["contenox", "copilot"]


def test_removing_works_with_a_broken_configuration(ws):
    export(ws, "copilot", "dev", "--write")
    export(ws, "claude-code", "dev", "--write")
    ws.config("[envelopes.dev")
    assert (export(ws, "copilot", "--remove").code, (ws.root / ".github").exists()) == (0, False)


def test_copilots_file_holds_the_hook_and_nothing_else(ws):
    hook = {"type": "command", "bash": "contenox-render hook copilot dev || exit 2", "timeoutSec": 3600}
    assert export(ws, "copilot", "dev").json == {"version": 1, "hooks": {"preToolUse": [hook]}}


@pytest.mark.parametrize("runtime", FILES)
@pytest.mark.parametrize("fault", ["policy", "file"])
def test_an_export_that_cannot_work_is_never_passed(ws, runtime, fault):
    export(ws, runtime, "dev", "--write")
    if fault == "policy":
        ws.config("")
    else:
        ws.write(FILES[runtime], (ws.root / FILES[runtime]).read_text() + ",")
    result = export(ws, "--check")
    assert (result.code, FILES[runtime] in result.err) == (2, True)
    assert ws.run("status", "--format", "json").json["exports"][0]["state"] == "broken"


@pytest.mark.parametrize(
    ("runtime", "file", "settings", "code"),
    [
        ("claude-code", LOCAL, {"disableAllHooks": True}, 1),
        ("claude-code", LOCAL, {"disableSkillShellExecution": False}, 1),
        ("claude-code", LOCAL, {"env": {"PATH": "./bin"}}, 1),
        ("claude-code", LOCAL, {"env": {"CLAUDE_CODE_SHELL_PREFIX": "missing"}}, 1),
        ("claude-code", LOCAL, {"env": {"DEBUG": "1"}, "disableAllHooks": False}, 0),
        ("claude-code", "~/.claude/settings.json", {"disableAllHooks": True}, 0),
        ("copilot", LOCAL, {"disableAllHooks": True}, 1),
        ("copilot", ".github/copilot/settings.json", {"disableAllHooks": True}, 1),
        ("copilot", ".github/copilot/settings.local.json", {"disabledHooks": ["1f"]}, 1),
    ],
)
def test_check_fails_if_a_file_of_the_project_turns_the_hook_off(ws, runtime, file, settings, code):
    export(ws, runtime, "dev", "--write")
    ws.write(file, json.dumps(settings))
    result = export(ws, runtime, "dev", "--check")
    assert (result.code, file in result.err) == (code, bool(code))


@pytest.mark.parametrize(("key", "value", "code"), [("async", True, 1), ("timeout", 1, 1), ("statusMessage", "…", 0)])
def test_a_key_that_keeps_the_hook_from_judging_is_drift(ws, key, value, code):
    export(ws, "claude-code", "dev", "--write")
    settings = json.loads((ws.root / FILES["claude-code"]).read_text())
    settings["hooks"]["PreToolUse"][0]["hooks"][0][key] = value
    ws.write(FILES["claude-code"], json.dumps(settings))
    assert [export(ws, mode).code for mode in ("--check", "--write", "--check")] == [code, 0, 0]


def test_copilot_would_not_load_a_hooks_file_with_a_byte_order_mark(ws):
    export(ws, "copilot", "dev", "--write")
    ws.write(FILES["copilot"], "\ufeff" + (ws.root / FILES["copilot"]).read_text())
    result = export(ws, "--check")
    assert (result.code, "byte order mark" in result.err) == (2, True)


def test_copilot_would_not_load_the_export_of_a_workspace_below_the_top(ws):
    ws.write("web/.contenox/agents.toml", DEV)
    ws.commit()
    assert "top of the repository" in export(ws, "copilot", "dev", "--write", "-C", "web").err
    assert export(ws, "--check", "-C", "web").code == 1


@pytest.mark.parametrize(("ignored", "warns"), [(".claude/", True), ("*.local.json", False)])
def test_it_warns_if_git_ignores_the_file(ws, ignored, warns):
    ws.write(".gitignore", ignored)
    ws.commit()
    assert ("git ignores" in export(ws, "claude-code", "dev", "--write").err) == warns


def test_nothing_of_home_is_written(ws):
    ws.config('[envelopes.dev]\nextends = "auto_edit"\n')
    deny = "files.read = { grant = 'allow', deny_paths = ['**/my-diary/**'] }\n"
    ws.write("~/.contenox/agents.toml", f"[envelopes.dev]\n{deny}[envelopes.mine]\n{deny}")
    for policy in ("dev", "mine"):
        result = export(ws, "claude-code", policy, "--write")
        assert (result.code, "only your home" in result.err) == (0, policy == "mine")
        assert "my-diary" not in (ws.root / FILES["claude-code"]).read_text()


def test_a_sandbox_is_exported_with_no_path_of_this_machine_and_goes_with_its_table(ws):
    ws.config(DEV + "[sandbox.dev]\n")
    export(ws, "claude-code", "dev", "--write")
    text = (ws.root / FILES["claude-code"]).read_text()
    assert (json.loads(text)["sandbox"]["failIfUnavailable"], str(ws.root.parent) in text) == (True, False)
    ws.write(LOCAL, '{"sandbox": {"enabled": false}}')
    assert "sandbox.enabled" in export(ws, "--check").err
    ws.config(DEV)
    export(ws, "--write")
    assert "sandbox" not in (ws.root / FILES["claude-code"]).read_text()


@pytest.mark.parametrize("mine", [None, "{}\n", '\ufeff{\r\n\t"permissions": {"deny": ["Read(//**/hr/**)"]}\r\n}'])
def test_removing_leaves_the_workspace_as_it_was_and_needs_no_policy(ws, mine):
    if mine:
        ws.write(FILES["claude-code"], mine)
    before = {name: data for name, data in listing(ws.root).items() if not name.startswith(".contenox")}
    ws.config(DEV + "[sandbox.dev]\n")
    for runtime in FILES:
        export(ws, runtime, "dev", "--write")
    shutil.rmtree(ws.root / ".contenox")
    assert export(ws, "--remove").code == 0
    assert listing(ws.root) == before
    assert export(ws, "copilot", "--remove") == (0, ".github/hooks/contenox.json: holds no export\n", "")


def test_a_hook_that_the_user_rewrote_stays_and_is_pointed_out(ws):
    export(ws, "copilot", "dev", "--write")
    ws.write(FILES["copilot"], (ws.root / FILES["copilot"]).read_text().replace('"contenox-', '"uv run contenox-'))
    assert "a hook still runs" in export(ws, "copilot", "--remove").err


@pytest.mark.parametrize("order", [1, -1])
def test_home_is_left_clean_once_the_last_export_and_copy_are_gone(ws, order):
    export(ws, "claude-code", "dev", "--write")
    ws.run("install", "dev")
    event = {"hook_event_name": "PreToolUse", "cwd": str(ws.root), "tool_name": "Bash", "tool_input": {"command": "ls"}}
    ws.spawn("hook", "claude-code", "dev", input=json.dumps(event))
    first, last = [("export", "--remove"), ("install", "--remove")][::order]
    ws.run(*first)
    assert list(ws.home.glob(".contenox/.render-state/*/*"))
    ws.run(*last)
    assert listing(ws.home) == {".contenox": False}


def test_status_says_whether_each_export_is_current_and_what_keeps_it_from_loading(ws):
    for runtime in FILES:
        export(ws, runtime, "dev", "--write")
    ws.config(DEV.replace("hr", "it"))
    claude, copilot = ws.run("status", "--format", "json").json["exports"]
    assert (claude["state"], copilot["state"]) == ("stale", "current")
    assert all(words in ws.run("status").out for words in ("export --write", "does not trust this folder"))
    ws.write("~/.copilot/config.json", "// Managed by Copilot\n" + json.dumps({"trustedFolders": [str(ws.root)]}))
    assert "trust" not in ws.run("status").out
