"""`[sandbox.NAME]` in a diff, and the invariants `within` and `never_asks`."""

import pytest

ENVELOPES = '[envelopes.a]\nextends = "auto_edit"\n[envelopes.b]\nextends = "a"\n'
TESTS = ".contenox/policy-tests.toml"


def verdicts(ws, before, after):
    ws.config(before)
    ws.commit()
    ws.config(after)
    policies = ws.run("diff", "--base", "HEAD", "--format", "json").json["policies"]
    return {each["name"]: each["verdict"] for each in policies if each["changes"]}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("[sandbox.a]", "", {"a": "wider", "b": "wider"}),
        ("", '[sandbox.a]\nhosts = ["a.test"]', {"a": "narrower", "b": "narrower"}),
        ("[sandbox.a]", '[sandbox.a]\n[sandbox.b]\nenv = ["KEY"]', {"b": "wider"}),
        ('[sandbox.a]\nwritable = ["~/x"]\n[sandbox.b]', '[sandbox.a]\nwritable = ["~/x"]', {"b": "wider"}),
        ("[sandbox.a]", "[sandbox.b]", {"a": "wider"}),
        ('[sandbox.b]\nhosts = ["*.a.test"]', '[sandbox.b]\nhosts = ["WWW.a.test:443"]', {"b": "narrower"}),
        ('[sandbox.b]\nhosts = ["*.a.test"]', '[sandbox.b]\nhosts = ["a.test", "*.a.test"]', {"b": "wider"}),
        ('[sandbox.b]\nreadable = ["~/x/"]', '[sandbox.b]\nreadable = ["~/x"]', {}),
        ('[sandbox.b]\nreadable = ["~/x"]', '[sandbox.b]\nreadable = ["~/x", "~/x/.env"]', {"b": "wider"}),
    ],
)
def test_the_table(ws, before, after, expected):
    assert verdicts(ws, ENVELOPES + before, ENVELOPES + after) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        tuple(f'files.write = {{ grant = "allow", deny_paths = ["{glob}"] }}' for glob in ("uv.lock", "*.lock")),
        ('files.read = "approve"', ""),
    ],
)
def test_a_rule_that_gives_the_file_tools_no_more_can_give_commands_more(ws, before, after):
    old, new = (f"[envelopes.e]\n{line}\n" for line in (before, after))
    assert verdicts(ws, old, new).get("e") != "wider"
    assert verdicts(ws, old + "[sandbox.e]", new + "[sandbox.e]") == {"e": "wider"}


@pytest.mark.parametrize("runtime", ["claude-code", "copilot"])
def test_an_export_that_follows_the_sandbox_is_no_change_of_its_own(ws, runtime):
    ws.config(ENVELOPES)
    ws.run("export", runtime, "b", "--write")
    for text in ("[sandbox.b]", '[sandbox.b]\nhosts = ["a.test"]', ""):
        ws.commit()
        ws.config(ENVELOPES + text)
        assert ws.run("export", runtime, "b", "--write").code == 0
        policies = ws.run("diff", "--base", "HEAD", "--format", "json").json["policies"]
        assert [each["name"] for each in policies if each["changes"]] == ["b"]


def test_the_table_tells_confined_commands_from_others(ws):
    shell = '[envelopes.e]\ndefault_action = "deny"\nshell = "allow"\n'
    verdicts(ws, shell + "[sandbox.e]", shell)
    assert "| **sandboxed → yes** " in ws.run("diff", "--base", "HEAD", "--format", "markdown").out
    ws.config(shell + 'tools.forge = "allow"\n[sandbox.e]')
    assert "| **sandboxed → maybe** " in ws.run("diff", "--base", "HEAD", "--format", "markdown").out


def test_an_acceptance_covers_the_lists(ws):
    verdicts(ws, ENVELOPES + "[sandbox.b]", ENVELOPES + '[sandbox.b]\nhosts = ["a.test", "b.test"]')
    assert ws.run("diff", "--base", "HEAD", "--accept", "Wanted").code == 0
    for hosts, code in ((["b.test", "a.test"], 0), (["a.test", "c.test"], 1)):
        ws.config(f"{ENVELOPES}[sandbox.b]\nhosts = {hosts}")
        assert ws.run("diff", "--base", "HEAD").code == code


CEILINGS = '[envelopes.e]\n[envelopes.low]\nshell = "approve"\n[envelopes.high]\nshell = "allow"\n'


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("never_asks = true", "", "wider"),
        ("", "never_asks = true", "narrower"),
        ('within = "low"', "", "wider"),
        ('within = "low"', 'within = "high"', "wider"),
        ('within = "high"', 'within = "low"', "narrower"),
    ],
)
def test_invariants(ws, before, after, expected):
    ws.config(CEILINGS)
    ws.write(TESTS, before and f'[[invariant]]\npolicy = "e"\n{before}')
    ws.commit()
    ws.write(TESTS, after and f'[[invariant]]\npolicy = "e"\n{after}')
    assert ws.run("diff", "--base", "HEAD", "--format", "json").json["verdict"] == expected


def test_a_widened_ceiling_loosens_its_invariant(ws):
    ws.write(TESTS, '[[invariant]]\npolicy = "e"\nwithin = "low"')
    assert verdicts(ws, CEILINGS + "[sandbox.low]", CEILINGS) == {"low": "wider", TESTS: "wider"}
