"""A token is planted in each kind of input, and every command is run in every format."""

import json

import pytest

from contenox_render.cli.commands import command_module, command_names
from past_runs import approved, record, refused
from support import CONFIG, deny_rule

TELLTALE = "made0Up9"
TOKEN = TELLTALE + "aB3dE6gH" + "1jK4mN7pQ2"
ENTRY = f"curl -H Authorization:Bearer={TOKEN}"
BY_ITS_NAME = f"deploy --password {TELLTALE}"

SETTINGS = f"""
[tools_policies.tracker]
auth_header = "Bearer {TOKEN}"
api_key = "{TELLTALE}"

[envelopes.dev]
extends = "ask_always"
description = "Uses {TOKEN}"
always_allow = [
  {{ tools = "native-web", when_key = "url", when_op = "eq", when_value = "https://h.test/?token={TELLTALE}" }},
  {{ tools = "tracker", when_key = "api_key", when_op = "eq", when_value = "{TOKEN}" }},
]
always_deny = [{deny_rule("**/payroll/")}] # {TOKEN}
shell = {{ grant = "approve", prefix_allowlist = ["{ENTRY}", "{BY_ITS_NAME}", "cat", "git"] }}
"""
DECLARATION = f"""---
name: helper
description: Helps with {TOKEN}
mcpServers:
  notes:
    command: notes-mcp
    args: [--token, {TELLTALE}]
    env:
      NOTES_KEY: {TELLTALE}
  web:
    url: https://ann:{TELLTALE}@h.test/mcp
---
Log in with {TOKEN}.
"""
RULE = {"tools": "local_shell", "tool": "local_shell", "action": "allow"}
POLICY = {"rules": [RULE | {"when": [{"key": "command", "op": "command_prefix_allowlist", "value": ENTRY}]}]}
MANIFEST = 'schema_version = 2\nname = "a"\ndisplay_name = "A"\nsecrets.file.path = "~/.a/env"\n'
SERVER = f'[mcp.servers.docs]\ncommand = "npx"\nargs = ["--header", "Authorization: Bearer {TELLTALE}", "{TOKEN}"]\n'
CALL = {"tools": "local_shell", "tool": "local_shell", "args": {"command": "shred", "args": ["--token", TELLTALE]}}

VALID = {
    CONFIG: SETTINGS,
    ".contenox/agents/helper.md": DECLARATION,
    ".contenox/policy-tests.toml": f'[[test]]\npolicy = "dev"\nrun = "{ENTRY} x"\nexpect = "deny"\n',
    ".contenox/hitl-policy-own.json": json.dumps(POLICY),
    ".claude/settings.json": json.dumps({"permissions": {"allow": [f"Bash({ENTRY}:*)"]}, "env": {"A": TOKEN}}),
    "~/.agentcookie/manifests/a.toml": f'{MANIFEST}aliases.GH = "{TOKEN}"\naliases.{TOKEN} = "GH"\n',
    "~/.cookie-agent/config.toml": SERVER,
    "calls.jsonl": json.dumps(CALL),
}
BROKEN = {
    CONFIG: f'{SETTINGS}{TOKEN} = 1\ndefault_action = "{TOKEN}"\n[envelopes.b]\nextends = "{TOKEN}"\n',
    ".contenox/agents/helper.md": f"---\nname: helper\ndescription: a: {TOKEN}\npassword {TOKEN}\n---\nHelp.\n",
    ".contenox/policy-tests.toml": f'[[test]]\nrun = "{ENTRY}\n',
    ".contenox/hitl-policy-own.json": json.dumps(POLICY)[:-1] + ",}",
    ".claude/settings.json": f'{{"permissions": {{"allow": "Bash({ENTRY})"}}}}',
    "~/.agentcookie/manifests/a.toml": f'{MANIFEST}aliases.GH = "x-{TOKEN}"\n',
    "~/.cookie-agent/config.toml": f'{SERVER}{TOKEN} = "{TOKEN}"\n',
    "calls.jsonl": json.dumps(CALL)[:-1],
}

MANIFEST_PATH = "../home/.agentcookie/manifests/a.toml"
OWN = "./.contenox/hitl-policy-own.json"
ARGUMENTS = {
    "agentcookie": [["check", MANIFEST_PATH], ["fmt", MANIFEST_PATH], ["discover"]],
    "cookie-agent": [["config"]],
    "diff": [["--base", "HEAD"]],
    "exec": [["dev", "--", "no-such-program", "run", TOKEN]],
    "explain": [["dev", "--run", f"{ENTRY} x"], ["dev", "--run", "curl"], ["own", "tracker.find", f"token={TELLTALE}"]],
    "export": [["claude-code", "dev"]],
    "hook": [],  # It and the language server wait for their input.
    "import": [[".claude/settings.json"], [OWN, "--name", "copy"]],
    "lint": [[], ["--diff"]],
    "lsp": [],
    "render": [["--check"], []],
    "replay": [["dev"], ["default", "--calls", "calls.jsonl"]],
    "show": [["dev"], ["helper"], [OWN]],
}
"""Any other command is run with no argument, and with an envelope's name."""


def printed_by(ws, command):
    for arguments in ARGUMENTS.get(command, [[], ["dev"]]):
        for form in ("text", "json", *getattr(command_module(command), "MORE_FORMATS", ())):
            result = ws.run(command, "--format", form, *arguments)
            yield from ((arguments, form, line) for line in (result.out + result.err).splitlines())


@pytest.mark.parametrize("files", [VALID, BROKEN, BROKEN | {CONFIG: SETTINGS}], ids=["valid", "broken", "partly"])
@pytest.mark.parametrize("command", [name for name in command_names() if ARGUMENTS.get(name) != []])
def test_every_command_in_every_format(ws, command, files):
    ws.config('[envelopes.dev]\nextends = "ask_always"')
    record(ws, refused(ENTRY), refused(BY_ITS_NAME), *approved(*[f"make {TOKEN}"] * 3))
    if command == "diff":
        ws.commit()
    elif command == "render":
        ws.run("render")
    for name, text in files.items():
        ws.write(name, text)
    lines = list(printed_by(ws, command))
    assert lines
    assert [each for each in lines if TELLTALE in each[-1]] == []


@pytest.mark.parametrize("files", [VALID, BROKEN], ids=["valid", "broken"])
def test_the_hook(ws, files):
    for name, text in files.items():
        ws.write(name, text)
    event = {
        "hook_event_name": "PreToolUse",
        "cwd": str(ws.root),
        "tool_name": "Bash",
        "tool_input": {"command": ENTRY},
    }
    result = ws.spawn("hook", "claude-code", "dev", input=json.dumps(event))
    assert "permissionDecision" in result.out
    assert TELLTALE not in result.out + result.err


def test_the_valid_files_load_so_that_their_tokens_are_reached(ws):
    for name, text in VALID.items():
        ws.write(name, text)
    for arguments in (["show", "dev"], ["show", "helper"], ["test"], ["agentcookie", "check", MANIFEST_PATH]):
        result = ws.run(*arguments)
        assert result.code < 2, result.err
        assert "<redacted>" in result.out + result.err


def test_a_condition_is_hidden_by_the_name_of_its_argument(ws):
    ws.config(SETTINGS.replace(f'when_value = "{TOKEN}"', 'when_value = "plainword"'))
    shown = ws.run("show", "dev").out + ws.run("show", "dev", "--format", "json").out
    assert "api_key is <redacted>" in shown
    assert "plainword" not in shown


def test_rendered_bytes_keep_what_was_written(ws):
    ws.config(SETTINGS)
    assert ENTRY in ws.run("render", "--stdout", "dev").out


def test_a_marker_still_points_at_its_value_after_a_hidden_one(ws):
    ws.config(f'[envelopes.a]\nshell = {{ prefix_allowlist = ["{ENTRY}"], grant = "alow" }}')
    _, line, marker, *_ = ws.run("list").err.splitlines()
    assert line[marker.index("^") : marker.rindex("^") + 1] == '"alow"'
