import json

import pytest

from past_runs import approved, command, record, refused, replayed, step
from support import CONFIG

HEAD = '[envelopes.dev]\nextends = "ask_always"\n'
STATUS = approved("git status", "git status -s", "git status --short src")
SEARCH = [step("tracker.search", {"query": str(number)}, state="approved") for number in range(3)]
LINE = {"command": "git status && ls", "shell": True}


@pytest.fixture(autouse=True)
def dev(ws):
    ws.config(HEAD)


@pytest.mark.parametrize(
    ("steps", "entries"),
    [
        (STATUS, ["git status"]),
        (STATUS[:2], []),
        ([*STATUS[:2], command("git status", state="approved", by="oracle")], []),
        ([*STATUS, refused("git status --ignored")], []),
        ([*STATUS, step("local_shell", LINE | {"command": "cd x; /bin/git status"}, state="denied")], []),
        ([*STATUS, refused("git push")], ["git status"]),
        (approved("git status", "git log", "git diff"), []),
        (approved("npm run lint", "npm run lint", "npm run lint -- --fix"), ["npm run lint"]),
        (approved("npm run lint", "npm run test", "npm run docs"), ["npm run"]),
        (approved("ls src", "ls src", "/bin/ls src"), ["ls"]),
        (approved("make a", "make b", "make"), ["make"]),
        (approved(*["python3 -m pytest -q"] * 3), ["python3 -m pytest"]),
        ([step("local_shell", {"command": "git status", "shell": True}, state="approved")] * 3, []),
        (SEARCH, ["tracker.search"]),
        ([*SEARCH, step("tracker.search", {}, state="denied")], []),
        ([step("git_status", {}, state="approved")] * 3, ["native-git.git_status"]),
        ([step("local_fs.write_file", {"path": "a"}, state="approved")] * 3, []),
        ([step("tracker.no name", {}, state="approved")] * 3, []),
        ([step("tracker.*", {}, state="approved")] * 3, []),
    ],
)
def test_what_is_suggested(ws, steps, entries):
    record(ws, *steps)
    assert [each["add"] for each in replayed(ws)["suggestions"]] == entries


def paste(ws, suggestion):
    path, place = ws.root / suggestion["paste"]["file"].replace("~", str(ws.home)), suggestion["paste"]
    lines = path.read_text().splitlines() if path.exists() else []
    lines[place["line"] - 1 : place["line"] - 1 + place["replaces"]] = suggestion["toml"].splitlines()
    path.write_text("\n".join(lines) + "\n")


def denies(ws, name, *options):
    rules = ws.run("show", name, "--format", "json", *options).json["rules"]
    return [rule | {"source": None} for rule in rules if rule["action"] != "allow"]


@pytest.mark.parametrize("steps", [[*STATUS, command("git status")], SEARCH], ids=["command", "tool"])
@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("dev", {}),
        ("dev", {CONFIG: '[envelopes.dev]\nextends = "default"'}),
        ("dev", {CONFIG: "[envelopes.dev]"}),
        ("dev", {CONFIG: HEAD + 'shell = { grant = "approve", timeout = "90s", blacklist = ["curl"] } # Why.\r\n'}),
        ("dev", {CONFIG: HEAD + 'tools.tracker = "approve"\n[envelopes.dev.shell]\ngrant = "approve"\n\n[chain]\n'}),
        (
            "dev",
            {CONFIG: "", f"~/{CONFIG}": HEAD + 'tools.x = "deny"\nshell = { grant = "approve", blacklist = ["a"] }'},
        ),
        ("default", {}),
        ("helper", {".contenox/agents/helper.md": "---\nname: helper\ndescription: Helps\n---\nHelp.\n"}),
    ],
)
def test_pasting_gives_the_saving_and_loses_no_restriction(ws, name, files, steps):
    for path, text in files.items():
        ws.write(path, text)
    record(ws, *steps, *approved("make"))
    before, restrictions = replayed(ws, name), (denies(ws, name), denies(ws, name, "--as-runtime"))
    (suggestion,) = before["suggestions"]
    paste(ws, suggestion)
    after = replayed(ws, name)
    assert before["questions"]["now"] - after["questions"]["now"] == suggestion["saves"] == len(steps)
    assert after["suggestions"] == []
    for old, new in zip(restrictions, (denies(ws, name), denies(ws, name, "--as-runtime")), strict=True):
        assert [rule for rule in old if rule not in new] == []


def test_a_chain_that_the_entry_completes_is_saved_too(ws):
    ws.config(HEAD + 'shell = { grant = "approve", prefix_allowlist = ["ls"] }')
    record(ws, *STATUS, step("local_shell", LINE | {"command": "ls && git status"}))
    assert replayed(ws)["suggestions"][0]["saves"] == 4


def levels(ws):
    (policy,) = ws.run("audit", "dev", "--format", "json").json["policies"]
    return {name: answer["action"] for name, answer in policy["abilities"].items()}


def test_opens_is_what_audit_then_says_and_harmless_entries_come_first(ws):
    record(ws, *approved(*["make"] * 4, *["pwd"] * 3))
    harmless, risky = replayed(ws)["suggestions"]
    assert (harmless["add"], harmless["opens"]) == ("pwd", [])
    before = levels(ws)
    paste(ws, risky)
    assert risky["opens"] == [name for name, level in levels(ws).items() if level != before[name]] != []


def test_side_effects_are_named(ws):
    ws.config('[envelopes.dev]\nextends = "strict"\n[envelopes.child]\nextends = "dev"')
    record(ws, *approved(*["chown"] * 3))
    (found,) = replayed(ws)["suggestions"]
    assert found["also_changes"] == ["child"]
    assert (found["overrides_ask_always"], found["refused_by"]) == (True, "_denied_commands")


@pytest.mark.parametrize("name", ["./.contenox/hitl-policy-own.json", "own"])
def test_a_policy_file_gets_a_rule(ws, name):
    policy = ws.policy("strict")
    ws.write(".contenox/hitl-policy-own.json", json.dumps(policy))
    record(ws, *STATUS)
    (found,) = replayed(ws, name)["suggestions"]
    policy["rules"].insert(found["rule"]["index"], found["rule"]["json"])
    ws.write(".contenox/hitl-policy-own.json", json.dumps(policy))
    assert (found["toml"], found["saves"], replayed(ws, name)["actions"]["allow"]) == (None, 3, 3)
