"""What `--base` says of another tool's settings, once `export` has written to them."""

import json

import pytest

SETTINGS = ".claude/settings.json"
DEV = 'envelopes.dev.files.read = { grant = "allow", deny_paths = ["%s"] }'
RULE = "Read(//**/hr/pay/**)"


def export(ws, *arguments):
    assert ws.run("export", "claude-code", *arguments, "--write").code == 0


def judged(ws):
    """The exit code, and the verdict of each file of settings that is listed."""
    result = ws.run("diff", "--base", "HEAD", "--format", "json")
    return result.code, [each["verdict"] for each in result.json["policies"] if each["name"] == SETTINGS]


def rewrite(ws, edit):
    settings = json.loads((ws.root / SETTINGS).read_text())
    edit(settings)
    ws.write(SETTINGS, json.dumps(settings))


def group(settings):
    return settings["hooks"]["PreToolUse"][0]


def hook(settings):
    return group(settings)["hooks"][0]


@pytest.fixture
def exported(ws):
    ws.config(DEV % "**/hr/pay/**")
    export(ws, "dev")
    ws.commit()


EDITS = {
    "hook removed": (lambda s: s.pop("hooks"), "wider"),
    "hooks off": (lambda s: s.update(disableAllHooks=True), "wider"),
    "file dropped whole": (lambda s: s.update(model=5), "wider"),
    "deny removed": (lambda s: s["permissions"]["deny"].remove(RULE), "wider"),
    "deny and record removed": (lambda s: (s.pop("permissions"), s.pop("contenoxRenderDenies")), "wider"),
    "fewer tools": (lambda s: group(s).update(matcher="Bash"), "unknown"),
    "not waited for": (lambda s: hook(s).update({"async": True}), "unknown"),
    "fails open": (lambda s: hook(s).update(command="contenox-render hook claude-code dev"), "unknown"),
    "other policy": (lambda s: hook(s).update(command=hook(s)["command"].replace("dev", "oracle")), "unknown"),
    "own rules": (lambda s: s["permissions"].update(allow=["Bash"], deny=["X", *s["permissions"]["deny"]]), None),
    "own hook": (lambda s: group(s)["hooks"].append({"type": "command", "command": "format-it"}), None),
    "layout": (lambda s: (group(s).pop("matcher"), hook(s).update(statusMessage="Checking")), None),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_of_the_settings(ws, exported, name):
    edit, verdict = EDITS[name]
    rewrite(ws, edit)
    assert judged(ws) == ((1, [verdict]) if verdict else (0, []))


def test_an_export_of_another_policy_is_unknown(ws, exported):
    export(ws, "strict")
    assert "`hook` was `dev`, now `strict`" in ws.run("diff", "--base", "HEAD").out
    assert judged(ws) == (1, ["unknown"])


def test_a_first_export_is_listed_and_passes(ws):
    ws.commit()
    export(ws, "strict")
    assert judged(ws) == (0, ["equivalent"])


def test_a_deny_rule_may_go_when_a_broader_one_is_exported_in_its_place(ws, exported):
    ws.config(DEV % "**/hr/**")
    assert judged(ws) == (0, [])
    rewrite(ws, lambda settings: settings["permissions"]["deny"].remove(RULE))
    assert judged(ws) == (1, ["wider"])
    export(ws, "dev")
    assert judged(ws) == (0, [])


def test_local_settings_count_unless_git_ignores_them(ws, exported):
    ws.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert judged(ws) == (1, ["wider"])
    ws.write(".gitignore", "settings.local.json\n")
    assert judged(ws) == (0, [])


def test_a_nested_folder_with_nothing_but_an_export_is_covered(ws):
    settings = ws.write(f"web/{SETTINGS}", "{}")
    export(ws, "strict", "-C", "web")
    ws.commit()
    settings.unlink()
    assert judged(ws) == (1, ["wider"])


def test_an_accepted_removal_covers_no_other(ws, exported):
    rewrite(ws, lambda settings: settings["permissions"]["deny"].remove(RULE))
    ws.run("diff", "--base", "HEAD", "--accept", "Searches may see it")
    rewrite(ws, lambda settings: settings.update(model="opus"))
    assert judged(ws) == (0, ["wider"])
    rewrite(ws, lambda settings: settings.pop("hooks"))
    assert judged(ws) == (1, ["wider"])
