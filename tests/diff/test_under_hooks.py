"""Changes that make no difference in contenox, or a narrower one, and are wider under the hook."""

import pytest

from support import deny_rule

OWN = '[tools_policies.local_shell]\n%s = "%s"\n'
E = "[envelopes.e]\n"
OPEN = E + 'shell = "allow"\n'
LAUNCHER = E + 'shell = { grant = "approve", prefix_allowlist = ["uv run"], ask_always = [%s] }\n'
QUIET = E + 'default_action = "deny"\nfiles.read = "allow"\ntools = { forge = "%s" }\n'
LOWER_CASE = (
    E + 'files.read = { grant = "deny", deny_paths = [%s] }\n' + f"always_allow = [{deny_rule('docs/*.txt')}]\n"
)
SUBAGENT = E + 'extends = "default"\nshell = "allow"\n'


def report(ws, *options):
    return ws.run("diff", "--base", "HEAD", "--format", "json", *options)


def only_under_hook(ws, *options):
    policies = report(ws, *options).json["policies"]
    return [change for each in policies for change in each["changes"] if change.get("in")]


def edit(ws, before, after, runtime="claude-code"):
    ws.config(before)
    if runtime:
        assert ws.run("export", runtime, "e", "--write").code == 0
    ws.commit()
    ws.config(after)


def shipped(ws, key):
    return ws.project().build().config.tools_policies["local_shell"][key].value


CASES = {
    "a helper tool is no longer named": (
        QUIET.replace("forge", '"claude-code.Agent"') % "deny",
        QUIET % "deny",
        ("deny", "allow"),
    ),
    "an ask behind a launcher": (LAUNCHER % '"rm"', LAUNCHER % "", ("approve", "allow")),
    "a policy starts to ask": (QUIET % "allow", QUIET % "approve", ("deny", "approve")),
    "a deny in another case": (LOWER_CASE % '"DOCS/A.TXT"', LOWER_CASE % "", ("deny", "allow")),
    "a subagent's envelope": (
        SUBAGENT + '[envelopes.claude-code-a]\nextends = "default"',
        SUBAGENT,
        ("approve", "allow"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_wider_only_where_the_policy_is_exported(ws, name):
    before, after, step = CASES[name]
    edit(ws, before, after)
    assert report(ws).json["verdict"] == "wider"
    assert step in [(each["before"], each["after"]) for each in only_under_hook(ws)]
    assert report(ws, "--in", "contenox").code == 0


@pytest.mark.parametrize("runtime", ["claude-code", "copilot"])
def test_the_users_own_list_of_programs_binds_the_hook(ws, runtime):
    edit(ws, OPEN + OWN % ("_allowed_commands", shipped(ws, "_allowed_commands")), OPEN, runtime)
    assert [(each["direction"], each["in"]) for each in only_under_hook(ws)] == [("wider", runtime)]
    assert report(ws, "--in", "contenox").code == 0


def test_in_chooses_a_runtime_that_nothing_is_exported_to(ws):
    edit(ws, OPEN + OWN % ("_denied_commands", "sudo"), OPEN, runtime="")
    assert ws.run("diff", "--base", "HEAD").out.startswith("narrower: proved that nothing got wider, for contenox\n")
    assert {each["entry"] for each in only_under_hook(ws, "--in", "copilot")} == {"sudo"}


def test_in_leaves_out_what_only_contenox_enforces(ws):
    edit(ws, E + "compute.max_tokens = 1", E + "compute.max_tokens = 2")
    assert (report(ws).code, report(ws, "--in", "claude-code").json["in"]) == (1, ["claude-code"])
    assert report(ws, "--in", "claude-code").code == 0


def test_two_names_are_compared_under_the_hook_too(ws):
    ws.config(LAUNCHER % '"rm"' + LAUNCHER.replace(".e]", ".f]") % "")
    assert ws.run("diff", "e", "f").code == 0
    assert "in Claude Code, running `uv run rm` was asked about" in ws.run("diff", "e", "f", "--in", "claude-code").out


def test_an_ask_that_nothing_could_get_behind_may_go(ws):
    edit(ws, *((LAUNCHER % asks).replace("uv run", "ls") for asks in ('"rm"', "")))
    out = ws.run("diff", "--base", "HEAD").out
    assert out.startswith("equivalent: proved that nothing got wider or narrower")
    assert out.endswith(", for contenox and Claude Code (which follows e)\n")


def test_a_program_that_contenox_refuses_opens_an_ability_under_the_hook(ws):
    listing = E + 'default_action = "deny"\nshell = { grant = "deny", prefix_allowlist = [%s] }'
    edit(ws, listing % "", listing % '"perl"')
    assert "can now run anything" in ws.run("diff", "--base", "HEAD").out
    assert "can now run anything" not in ws.run("diff", "--base", "HEAD", "--in", "contenox").out


def test_an_acceptance_covers_what_is_wider_only_under_the_hook(ws):
    own = OWN % ("_allowed_commands", shipped(ws, "_allowed_commands"))
    edit(ws, E + 'shell = "deny"\n' + own, OPEN + own)
    assert ws.run("diff", "--base", "HEAD", "--accept", "Wanted").code == 0
    ws.config(OPEN)
    assert report(ws).code == 1
    assert ws.run("diff", "--base", "HEAD", "--accept", "That too").code == 0
