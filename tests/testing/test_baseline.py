import json

import pytest

from contenox_render.testing.test import run_tests
from support import CONFIG

TESTS = ".contenox/policy-tests.toml"
CEILING = """
[envelopes.ceiling]
extends = "ask_always"
shell = { grant = "approve", prefix_allowlist = ["ls", "frob"] }
[sandbox.ceiling]
"""
WITHIN = '[[invariant]]\npolicy = "*"\nwithin = "ceiling"\n'
MODEST = '[sandbox.e]\n[envelopes.e]\nextends = "ask_always"\n'
WIDE = MODEST + 'shell = "allow"\n'
WIDE_CEILING = '[envelopes.ceiling]\nextends = "ask_always"\nshell = "allow"\n'


@pytest.fixture
def company(ws):
    ws.write(f"../company/{CONFIG}", CEILING)
    ws.write(f"../company/{TESTS}", WITHIN)
    ws.config(MODEST)
    return lambda *argv: ws.run("test", "--baseline", "../company", *argv)


def test_a_workspace_with_no_tests_of_its_own_is_held_to_it(ws, company, snapshot):
    assert company().transcript == snapshot
    ws.config(WIDE)
    assert company().transcript == snapshot


def test_the_workspaces_own_tests_run_too(ws, company):
    ws.write(TESTS, '[[test]]\npolicy = "e"\nrun = "ls"\nexpect = "deny"')
    report = company("--format", "json").json
    assert [(each["baseline"], bool(each["failures"])) for each in report["results"]] == [(False, True), (True, False)]


@pytest.mark.parametrize(
    "files",
    [
        {CONFIG: WIDE + WIDE_CEILING},
        {CONFIG: WIDE, "~/.contenox/agents.toml": WIDE_CEILING},
        {CONFIG: WIDE, ".contenox/hitl-policy-ceiling.json": '{"default_action": "allow"}'},
        {".contenox/hitl-policy-e.json": '{"default_action": "allow"}'},
        {CONFIG: MODEST + '[envelopes.ask_always]\nshell = "allow"'},
        {CONFIG: '[envelopes.e]\nextends = "ask_always"'},
        {CONFIG: '[envelopes.e]\nextends = "ask_always"\n[sandbox.e]\nreadable = ["~/notes"]'},
        {CONFIG: MODEST + "[sandbox.default]"},
        {CONFIG: MODEST + '[tools_policies.local_fs]\n_allowed_dir = "/"'},
        {CONFIG: MODEST + '[agents.not-here.tools_policies.local_shell]\n_allowed_commands = ""'},
        {".contenox/agents/a.md": "---\nname: a\ndescription: A\nposture: auto_edit\n---\nGo.\n"},
    ],
)
def test_nothing_in_the_repository_or_at_home_loosens_it(ws, company, files):
    for name, text in files.items():
        ws.write(name, text)
    assert company().code == 1


def test_an_exported_policy_is_held_as_its_hook_loads_it(ws, company):
    ws.write("loose.toml", '[envelopes.ask_always]\nshell = "allow"')
    hook = {"type": "command", "command": "contenox-render hook claude-code e --defaults=loose.toml"}
    ws.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    assert {each["in"] for each in company("--format", "json").json["results"][0]["failures"]} == {"claude-code"}


def test_only_its_own_vouches_count(ws, company):
    invariant = '[[invariant]]\npolicy = "*"\nability = "network"\nat_most = "approve"\n'
    vouch = '[effects.tools]\n"tracker.*" = []\n'
    ws.config(MODEST + 'tools.tracker = "allow"')
    ws.write(TESTS, vouch)
    ws.write(f"../company/{TESTS}", invariant)
    assert company().code == 1
    ws.write(f"../company/{TESTS}", invariant + vouch)
    assert company().code == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (TESTS, "# none"),
        (TESTS, "not toml"),
        (TESTS, WITHIN.replace("ceiling", "e")),
        (TESTS, WITHIN.replace("*", "missing")),
        (CONFIG, CEILING + '[envelopes.other]\nshell = "alow"'),
    ],
)
def test_one_that_does_not_load_is_an_error(ws, company, name, text):
    ws.write(f"../company/{name}", text)
    result = company()
    assert (result.code, "company" in result.err, result.out) == (2, True, "")


def test_a_folder_inside_the_workspace_does_not_stand_for_the_workspace(ws, company):
    ws.write(".contenox/workspace.id", "")
    ws.write(TESTS, '[[invariant]]\npolicy = "e"\nwithin = "e"')
    ws.write("empty/README.md", "")
    assert ws.run("test", "--baseline", "empty").code == 2


def test_for_one_policy_the_star_is_that_policy(ws, company):
    failed = [run_tests(ws.project(), name, baseline="../company").failed for name in ("e", "default")]
    assert failed == [0, 1]
