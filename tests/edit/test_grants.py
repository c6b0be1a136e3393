import tomllib

import pytest

from contenox_render.edit.edits import edited
from contenox_render.edit.grants import add_denies, change_grant, envelope_of, standing_rule, with_and_without_home
from support import CONFIG

HOME = "~/.contenox/agents.toml"
PARENT = '[envelopes.p]\nshell = { grant = "approve", timeout = "30m", prefix_allowlist = ["ls", "cat"] }\n'
CHILD = '[envelopes.e]\nextends = "p"\n'
SHELL = ("envelopes", "e", "shell")


def written(ws, edits):
    return tomllib.loads(edited(ws.project().fs, edits)[str(ws.root / CONFIG)].decode())["envelopes"]


def test_an_inherited_grant_is_restated_with_the_change(ws):
    ws.config(PARENT + CHILD)
    edits = change_grant(ws.project().build(), SHELL, add={"blacklist": ["dd"]}, remove={"prefix_allowlist": ["cat"]})
    expected = {"grant": "approve", "timeout": "30m", "prefix_allowlist": ["ls"], "blacklist": ["dd"]}
    assert written(ws, edits)["e"]["shell"] == expected


def test_a_shipped_grant_gets_only_the_list_that_changes(ws):
    edits = change_grant(ws.project().build(), ("envelopes", "default", "shell"), add={"blacklist": ["nc"]})
    (entries,) = written(ws, edits)["default"]["shell"].values()
    assert ("shred" in entries, entries[-1]) == (True, "nc")


@pytest.mark.parametrize("owner", ["p", "e"])
def test_nothing_is_restated_from_home(ws, owner):
    ws.write(HOME, f'[envelopes.{owner}.shell]\ngrant = "allow"\nask_always = ["private-tool"]')
    ws.config(PARENT + CHILD)
    shell = written(ws, change_grant(ws.project().build(), SHELL, add={"blacklist": ["dd"]}))["e"]["shell"]
    assert (shell["grant"], "private-tool" in str(shell)) == ("approve", False)


def test_there_is_no_edit_when_nothing_would_change(ws):
    ws.config(PARENT + CHILD)
    assert change_grant(ws.project().build(), SHELL, add={"prefix_allowlist": ["ls"]}) == []


def test_shipped_denies_are_restated_once_and_homes_never(ws):
    ws.write(HOME, '[[envelopes.read_only.always_deny]]\ntools = "private"\n[envelopes.mine]')
    owner, rule = ("envelopes", "read_only"), standing_rule(("forge", "*"))
    build = ws.project().build()
    rules = written(ws, add_denies(build, owner, [rule]))["read_only"]["always_deny"]
    assert len(rules) == len(build.defaults.envelopes["read_only"].always_deny.value) + 1
    assert (rules[-1], envelope_of(build, "mine")) == (rule, None)


def test_home_is_left_out_of_a_second_proof_only_if_it_plays_a_part(ws):
    assert len(with_and_without_home(ws.project())) == 1
    ws.write(HOME, "[envelopes.mine]")
    assert ["mine" in each.build().names for each in with_and_without_home(ws.project())] == [True, False]
