import pytest

from support import deny_rule

LOCKED = '[envelopes.locked]\nextends = "read_only"\n'
SHUT = '{"default_action": "deny", "compute": {"maxToolCalls": 1}}'
GENERATED = "~/.contenox/.generated/hitl-policy-"


def policies(ws, *argv):
    return {each["name"]: each for each in ws.run("status", *argv, "--format", "json").json["policies"]}


def test_a_copy_goes_from_absent_to_current_to_stale_to_orphaned(ws):
    states = []
    for step in (
        lambda: ws.config(LOCKED),
        lambda: ws.run("install", "locked"),
        lambda: ws.config(LOCKED + "default_action = 'deny'"),
        lambda: ws.config(""),
    ):
        step()
        states.append((policies(ws)["locked"]["installed"], ws.run("status").code))
    assert states == [("no", 0), ("current", 0), ("stale", 1), ("stale", 1)]


@pytest.mark.parametrize(
    ("home", "verdict", "file"),
    [
        ({}, "wider", f"{GENERATED}default.json"),
        ({"hitl-policy-default.json": SHUT}, "narrower", "~/.contenox/hitl-policy-default.json"),
        ({"agents.toml": LOCKED}, "equivalent", f"{GENERATED}locked.json"),
        ({".generated/hitl-policy-locked.json": SHUT}, "narrower", f"{GENERATED}locked.json"),
        ({".generated/hitl-policy-locked.json": SHUT, "agents.toml": LOCKED}, "equivalent", f"{GENERATED}locked.json"),
        ({"hitl-policy-default.json": "{"}, "unknown", None),
        ({"agents.toml": "oops"}, "unknown", None),
    ],
)
def test_what_a_plain_run_loads_does_not_depend_on_what_we_read(ws, home, verdict, file):
    ws.config(LOCKED)
    for name, text in home.items():
        ws.write(f"~/.contenox/{name}", text)
    found = policies(ws, "--no-home")["locked"]
    assert (found["plain_run"], found["plain_run_file"]) == (verdict, file)


def test_home_is_read_as_the_runtime_reads_it(ws):
    ws.write("~/.contenox/agents.toml", f"policy.always_deny = [{deny_rule('**/hr')}]")
    change = policies(ws, "auto_edit")["auto_edit"]["plain_run_change"]
    assert (change["call"]["args"], change["before"], change["after"]) == ({"path": "hr"}, "deny", "allow")


@pytest.mark.parametrize(
    ("config", "names"),
    [
        ("", set()),
        ("envelopes.ask_always.shell = 'deny'", {"ask_always", "auto_edit", "default", "strict", "helper"}),
        ("agents.helper.policy.default_action = 'deny'", {"helper"}),
        ("chain.main_rounds = 3", set()),
    ],
)
def test_without_names_it_covers_what_the_workspace_changes(ws, config, names):
    ws.agent(path="~/.contenox/agents/helper.md")
    ws.config(config)
    assert set(policies(ws)) == names


def test_the_text_names_the_file_shows_a_call_and_misses_the_marker(ws):
    ws.config(LOCKED)
    out = ws.run("status").out
    assert out.startswith("locked: not installed for contenox\n")
    assert all(words in out for words in (f"{GENERATED}default.json", "allow there, deny in yours", "workspace.id"))
    ws.run("init")
    assert "workspace.id" not in ws.run("status").out
    assert list(ws.home.iterdir()) == []


def test_an_earlier_example_is_reused_only_where_it_holds(ws):
    same = "[envelopes.zz]\nextends = 'default'"
    ws.config("".join(LOCKED.replace("locked", f"e{number}") for number in range(18)) + same)
    assert [each["plain_run"] for each in policies(ws).values()] == ["wider"] * 18 + ["equivalent"]


def test_a_call_that_many_policies_share_spares_their_searches(ws):
    body = 'extends = "default"\nshell = "approve"\nfiles.read = { grant = "allow", approve_paths = ["hr%d/**"] }\n'
    ws.config("".join(f"[envelopes.e{number:02}]\n{body % number}" for number in range(20)))
    calls = [str(each["plain_run_change"]["call"]) for each in policies(ws).values()]
    assert len(set(calls[:16])) == 16
    assert len(set(calls[16:])) == 1
