import json

import pytest

SETTINGS = ".claude/settings.json"
EXPORT = ("export", "claude-code", "dev")
COMMAND = "contenox-render hook claude-code dev || exit 2"


@pytest.fixture
def denying(ws):
    """Gives `dev` these read denies and no other."""
    defaults = ws.write("none.toml", "")

    def denying(*globs):
        ws.config(f"envelopes.dev.files.read = {{ grant = 'allow', deny_paths = {json.dumps(globs)} }}")
        return (*EXPORT, "--defaults", defaults)

    return denying


def saved(ws):
    return json.loads((ws.root / SETTINGS).read_bytes())


@pytest.mark.parametrize(
    ("glob", "specs"),
    [
        ("**/{a,b}/**", ["//**/a/**", "//**/b/**"]),
        ("./notes/a.md", ["/notes/a.md"]),
        ("/etc/**", ["//etc/**"]),
        ("/**/x", ["//**/x"]),
        ("**", ["//**"]),
        ("**.pem", ["//**/.pem"]),
        ("a**b", ["/a/**/b"]),
        ("**/[^a-c]x[0-9]", ["//**/?x[0-9]"]),
        ("app/[id]/**", ["/app/\\[id\\]/**"]),
        ("a\\b", ["/a\\\\b"]),
        ("ROOT/hr/**", ["/hr/**"]),
        ("HOME/hr/**", ["~/hr/**"]),
        ("../up/**", []),
    ],
)
def test_a_glob_as_deny_rules(ws, denying, glob, specs):
    result = ws.run(*denying(glob.replace("ROOT", str(ws.root)).replace("HOME", str(ws.home))))
    assert result.json.get("permissions", {}).get("deny", []) == [f"Read({spec})" for spec in specs]
    assert ("only the hook enforces" in result.err) == (not specs)
    assert str(ws.root.parent) not in result.out


def test_printing_writes_nothing_and_says_what_differs(ws):
    result = ws.run("export", "claude-code", "default", "--no-home")
    hook = {"type": "command", "command": "contenox-render hook claude-code default --no-home || exit 2"}
    assert result.json["hooks"] == {"PreToolUse": [{"matcher": "*", "hooks": [hook]}]}
    denies = result.json["permissions"]["deny"]
    assert [f"{tool}(//**/.git/**)" in denies for tool in ("Read", "Edit")] == [False, True]
    assert all(words in result.err for words in ("tools_policies", "compute", "mission", "bypass"))
    assert [*ws.root.iterdir(), *ws.home.iterdir()] == []


def test_what_was_printed_counts_as_an_export(ws, denying):
    ws.write(SETTINGS, ws.run(*denying("a")).out)
    assert ws.run(*denying("a"), "--check").code == 0
    ws.run(*denying("b"), "--write")
    assert saved(ws)["permissions"]["deny"] == ["Read(/b)"]


def test_an_agents_name_stays_one_word(ws):
    ws.agent("a;b")
    assert "claude-code 'a;b' ||" in ws.run("export", "claude-code", "a;b").out


def test_a_second_export_replaces_the_first_and_keeps_the_users_equal_rule(ws, denying):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": COMMAND}]}
    ws.write(SETTINGS, json.dumps({"permissions": {"deny": ["Read(/same)", 5]}, "hooks": {"PreToolUse": [theirs]}}))
    ws.run(*denying("same", "old", "twice"), "--write")
    settings = saved(ws)
    settings["permissions"]["deny"].append("Read(/twice)")
    settings["hooks"]["PreToolUse"][1]["hooks"] += [{"type": "command", "command": "log-it"}]
    ws.write(SETTINGS, json.dumps(settings))
    ws.config("[envelopes.next]")
    assert ws.run("export", "claude-code", "next", "--defaults", "none.toml", "--write").code == 0
    assert saved(ws)["permissions"]["deny"] == ["Read(/same)", 5, "Read(/twice)"]
    first, ours = saved(ws)["hooks"]["PreToolUse"]
    commands = ["contenox-render hook claude-code next --defaults=none.toml || exit 2", "log-it"]
    assert (first, [hook["command"] for hook in ours["hooks"]]) == (theirs, commands)


@pytest.mark.parametrize(
    "drift",
    [
        lambda text: text.replace(" || exit 2", ""),
        lambda text: text.replace('"*"', '"Edit"'),
        lambda text: text.replace('"contenox-render hook', '"true || contenox-render hook'),
        lambda text: text.replace("Read(/a)", "Read(/b)"),
    ],
)
def test_check_finds_drift_and_writes_nothing(ws, denying, drift):
    ws.run(*denying("a"), "--write")
    assert ws.run(*denying("a"), "--check").code == 0
    drifted = drift((ws.root / SETTINGS).read_text())
    ws.write(SETTINGS, drifted)
    assert ws.run(*denying("a"), "--check").code == 1
    assert (ws.root / SETTINGS).read_text() == drifted


@pytest.mark.parametrize(
    "text", ["", "\ufeff{}\r\n", '{"permissions": {}}', '{"permissions": {"deny": []}, "hooks": {}}']
)
def test_settings_with_next_to_nothing_in_them(ws, denying, text):
    ws.write(SETTINGS, text)
    assert ws.run(*denying("a"), "--write").code == 0
    assert saved(ws)["permissions"]["deny"] == ["Read(/a)"]
    assert ws.run(*denying("a"), "--check").code == 0


def test_the_users_layout_stays_and_their_keys_are_not_shown(ws, denying):
    head = '\ufeff{\r\n\t"env": { "API_KEY":"hunter2", "n": 1.0e3, "s": "\\u00e9" },\r\n\r\n\t"permissions": {\r\n'
    ws.write(SETTINGS, head + '\t\t"deny": [\r\n\t\t\t"Bash(rm *)"\r\n\t\t]\r\n\t}\r\n}')
    result = ws.run(*denying("a"), "--write")
    text = (ws.root / SETTINGS).read_bytes().decode()
    denies = '\t\t"deny": [\r\n\t\t\t"Bash(rm *)",\r\n\t\t\t"Read(/a)"\r\n\t\t],\r\n'
    assert text.startswith(head + denies)
    assert '\t"hooks": {\r\n\t\t"PreToolUse": [\r\n\t\t\t{\r\n' in text
    assert (text.count("\n"), text[-3:]) == (text.count("\r\n"), "\r\n}")
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n\n"a": 1,}', "settings.json:3"),
        ('{\n"model": 5}', "settings.json:2"),
        ('{"hooks": {\n"PreToolUse": {}}}', "settings.json:2"),
        ('{"hooks": {"PreToolUse": [\n{"command": "x"}]}}', "settings.json:2"),
        ('{"env": {}, "env": {}}', "set twice"),
        ("[]", "must be an object"),
    ],
)
def test_broken_settings_are_left_alone(ws, denying, text, words):
    ws.write(SETTINGS, text)
    result = ws.run(*denying("a"), "--write")
    assert (result.code, (ws.root / SETTINGS).read_text()) == (2, text)
    assert words in result.err


def test_it_warns_of_what_would_keep_the_hook_from_working(ws, denying, monkeypatch):
    monkeypatch.setenv("PATH", str(ws.home))
    ws.write(SETTINGS, '{"disableAllHooks": true}')
    said = ws.run(*denying("a"), "--write").err
    assert all(words in said for words in ("the hook never runs", "is not on PATH"))


def test_a_project_below_a_marked_home_does_not_write_the_users_own_settings(ws):
    ws.write("~/.contenox/workspace.id", "")
    below = ws.write("~/app/file", "").parent
    assert ws.run("export", "claude-code", "default", "--write", "-C", below).code == 2
    assert not (ws.home / ".claude").exists()


def test_braces_that_stand_for_too_many_rules_are_refused(ws, denying):
    globs = [f"d{n}/" + "{a,b}" * 11 for n in range(5)]
    result = ws.run(*denying(*globs), "--write")
    assert (result.code, (ws.root / SETTINGS).exists()) == (2, False)
    assert "10240 rules" in result.err
    assert len(ws.run(*denying(globs[0])).json["permissions"]["deny"]) == 2048
