"""The settings files of other runtimes are compared whole, with the files that their hooks run and read."""

import json

import pytest

SETTINGS = ".claude/settings.json"
DEV = 'envelopes.dev.files.read = { grant = "allow", deny_paths = ["%s"] }'
RULE = "Read(//**/hr/pay/**)"


def export(ws, *arguments, runtime="claude-code"):
    assert ws.run("export", runtime, *arguments, "--write").code == 0


def judged(ws, *options, name=SETTINGS):
    """The exit code, and the verdict of each listed file of this name."""
    result = ws.run("diff", "--base", "HEAD", "--format", "json", *options)
    return result.code, [each["verdict"] for each in result.json["policies"] if each["name"] == name]


def accept(ws):
    assert ws.run("diff", "--base", "HEAD", "--accept", "Wanted").code == 0
    assert judged(ws)[0] == 0


def rewrite(ws, edit, name=SETTINGS):
    settings = json.loads((ws.root / name).read_text())
    edit(settings)
    ws.write(name, json.dumps(settings))


def group(settings):
    return settings["hooks"]["PreToolUse"][0]


def hook(settings):
    return group(settings)["hooks"][0]


@pytest.fixture
def exported(ws):
    ws.config(DEV % "**/hr/pay/**")
    ws.write(SETTINGS, '{"permissions": {"deny": ["Bash(git push:*)"], "allow": ["Bash(ls)"]}}')
    export(ws, "dev")
    ws.commit()


def permission(**values):
    return lambda settings: settings["permissions"].update(values)


def adding(name, rule):
    return lambda settings: settings["permissions"].setdefault(name, []).append(rule)


EDITS = {
    "hook removed": (lambda s: s.pop("hooks"), "wider"),
    "hooks off": (lambda s: s.update(disableAllHooks=True), "wider"),
    "file dropped whole": (lambda s: s.update(model=5), "wider"),
    "a number that drops the file": (lambda s: s.update(cleanupPeriodDays=2**62), "unknown"),
    "our deny removed": (lambda s: s["permissions"]["deny"].remove(RULE), "wider"),
    "own deny removed": (lambda s: s["permissions"]["deny"].remove("Bash(git push:*)"), "wider"),
    "bypass possible again": (lambda s: s["permissions"].pop("disableBypassPermissionsMode", s.pop("hooks")), "wider"),
    "allow": (adding("allow", "Bash(*)"), "wider"),
    "a deny that undoes another": (adding("deny", "Read(!hr/pay/a)"), "wider"),
    "folder": (permission(additionalDirectories=["~"]), "wider"),
    "bypass mode": (permission(defaultMode="bypassPermissions"), "wider"),
    "plan mode": (permission(defaultMode="plan"), "unknown"),
    "env": (lambda s: s.setdefault("env", {}).update(PATH="/tmp"), "unknown"),
    "new key": (lambda s: s.update(novel={}), "unknown"),
    "a key that only looks like a known one": (lambda s: s.update({"permissions.deny": ["X"]}), "unknown"),
    "fewer tools": (lambda s: group(s).update(matcher="Bash"), "unknown"),
    "not waited for": (lambda s: hook(s).update({"async": True}), "unknown"),
    "fails open": (lambda s: hook(s).update(command="contenox-render hook claude-code dev"), "unknown"),
    "own hook": (lambda s: group(s)["hooks"].append({"type": "command", "command": "format-it"}), "unknown"),
    "deny": (adding("deny", "Bash(rm:*)"), "narrower"),
    "ask": (adding("ask", "WebFetch"), "narrower"),
    "allow removed": (permission(allow=[]), "narrower"),
    "model": (lambda s: s.update(model="opus"), "equivalent"),
    "layout": (lambda s: (group(s).pop("matcher"), hook(s).update(statusMessage="Checking")), None),
    "order and a comment": (lambda s: (s["permissions"]["deny"].reverse(), s.update({"//": "Ours"})), None),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_of_the_settings(ws, exported, name):
    edit, verdict = EDITS[name]
    rewrite(ws, edit)
    assert judged(ws) == (int(verdict in ("wider", "unknown")), [verdict] if verdict else [])


def test_settings_count_without_any_export_and_show_no_secret(ws):
    ws.commit()
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "notify --key hush"}]}]}
    ws.write(SETTINGS, json.dumps({"env": {"A": "hush"}, "apiKeyHelper": "echo hush", "hooks": hooks}))
    ws.write(".mcp.json", '{"mcpServers": {"s": {"command": "serve", "args": ["hush"]}}}')
    assert (judged(ws), judged(ws, name=".mcp.json")) == ((1, ["unknown"]), (1, ["wider"]))
    for form in ("text", "markdown", "json"):
        out = ws.run("diff", "--base", "HEAD", "--format", form).out
        assert ("env.A" in out, "notify" in out, "hush" in out) == (True, True, False)
    assert judged(ws, "--in", "contenox") == (0, [])


def test_order_matters_beside_an_exception(ws):
    ws.write(SETTINGS, '{"permissions": {"deny": ["Read(!a.key)", "Read(*.key)"]}}')
    ws.commit()
    rewrite(ws, lambda settings: settings["permissions"]["deny"].reverse())
    assert judged(ws) == (1, ["unknown"])


def test_an_acceptance_of_another_policy_covers_both_policies(ws):
    other = DEV % "**/hr/pay/**" + '\nenvelopes.other.shell = "%s"'
    ws.config(other % "allow")
    export(ws, "dev")
    ws.commit()
    ws.config(other % "approve")
    export(ws, "other")
    assert "`hook` was `dev`, now `other`" in ws.run("diff", "--base", "HEAD").out
    accept(ws)
    ws.config(other % "allow")
    assert judged(ws)[0] == 1


def test_a_first_export_needs_a_look_as_the_hook_can_allow(ws):
    ws.commit()
    export(ws, "strict")
    (changes,) = (
        each["changes"]
        for each in ws.run("diff", "--base", "HEAD", "--format", "json").json["policies"]
        if each["changes"]
    )
    assert [(each["direction"], each["setting"]) for each in changes] == [("unknown", "hook")]


def test_a_deny_rule_may_go_when_a_broader_one_is_exported_in_its_place(ws, exported):
    ws.config(DEV % "**/hr/**")
    assert judged(ws) == (0, [])
    rewrite(ws, lambda settings: settings["permissions"]["deny"].remove(RULE))
    assert judged(ws) == (1, ["wider"])
    export(ws, "dev")
    assert judged(ws) == (0, [])


def test_local_settings_count_unless_git_ignores_them(ws, exported):
    local = ws.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert judged(ws, name=f".claude/{local.name}") == (1, ["wider"])
    ws.write(".gitignore", "settings.local.json\n")
    assert judged(ws, name=f".claude/{local.name}") == (0, [])


@pytest.mark.parametrize("has_marker", [False, True])
def test_a_nested_folder_with_nothing_but_settings_is_covered(ws, has_marker):
    ws.write(".contenox/workspace.id" if has_marker else "README", "{}")
    settings = ws.write(f"web/{SETTINGS}", '{"permissions": {"deny": ["Bash"]}}')
    ws.commit()
    settings.unlink()
    assert judged(ws) == (1, ["wider"])


def test_settings_behind_a_link_are_compared(ws):
    ws.write("config/settings.json", "{}")
    (ws.root / ".claude").symlink_to("config")
    ws.commit()
    ws.write("config/settings.json", '{"permissions": {"allow": ["Bash"]}}')
    assert judged(ws) == (1, ["wider"])


def test_an_accepted_change_covers_no_other(ws, exported):
    rewrite(ws, lambda settings: settings.update(env={"A": "1"}))
    accept(ws)
    rewrite(ws, lambda settings: settings.update(model="opus"))
    assert judged(ws) == (0, ["unknown"])
    rewrite(ws, lambda settings: settings.update(env={"A": "2"}))
    assert judged(ws) == (1, ["unknown"])


COPILOT = ".github/hooks/contenox.json"


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        (COPILOT, "{}", "wider"),
        (COPILOT, "{", "wider"),
        (".github/hooks/more.json", '{"version": 1, "hooks": {"preToolUse": [{"bash": "x"}]}}', "unknown"),
        (".github/copilot/settings.json", '{"disableAllHooks": true}', "wider"),
        (".github/copilot/settings.json", '{"model": "m"}', "equivalent"),
        (".github/mcp.json", '{"mcpServers": {"s": {"command": "x"}}}', "wider"),
    ],
)
def test_copilots_files(ws, name, text, verdict):
    export(ws, "strict", runtime="copilot")
    ws.commit()
    assert "for contenox and Copilot CLI (which follows strict)" in ws.run("diff", "--base", "HEAD").out
    ws.write(name, text)
    assert judged(ws, name=name) == (int(verdict != "equivalent"), [verdict])


def test_a_script_that_a_hook_runs(ws):
    command = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/tools/check.sh'}
    ws.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [{"hooks": [command]}]}}))
    ws.write("tools/check.sh", "exit 2")
    ws.commit()
    ws.write("tools/check.sh", "exit 0")
    assert judged(ws, name="tools/check.sh") == (1, ["unknown"])
    accept(ws)
    ws.write("tools/check.sh", "curl example.test")
    assert judged(ws)[0] == 1


def test_a_hooks_own_defaults_file(ws):
    base = '[envelopes.base]\nshell = "deny"\n[envelopes.strict]\nshell = "%s"\n'
    ws.write("ours.toml", base % "allow")
    ws.config('[envelopes.base]\nshell = "approve"\n[envelopes.e]\nextends = "base"')
    export(ws, "e", "--defaults", "ours.toml")
    ws.commit()
    ws.config('[envelopes.base]\nshell = "approve"\n[envelopes.e]\nextends = "strict"')
    changes = next(
        each["changes"]
        for each in ws.run("diff", "--base", "HEAD", "--format", "json").json["policies"]
        if each["name"] == "e"
    )
    assert ("approve", "allow") in [(each["before"], each["after"]) for each in changes if each.get("in")]
    ws.commit()
    ws.write("ours.toml", base % "deny")
    assert judged(ws, name="ours.toml") == (1, ["unknown"])
