import pytest

import contenox_render
from contenox_render.read.written import unstructure

FAMILY = """
[envelopes.parent]
extends = "auto_edit"
[envelopes.child]
extends = "parent"
[envelopes.grandchild]
extends = "child"
"""


def sandbox_of(ws, name):
    found = ws.project().build().sandbox(name)
    return found and (found.envelope, unstructure(found))


def test_the_nearest_envelope_with_a_table_decides_alone(ws):
    ws.config(FAMILY + '[sandbox.parent]\nhosts = ["pypi.org"]\n[sandbox.child]\n')
    assert sandbox_of(ws, "parent") == ("parent", {"hosts": ["pypi.org"]})
    assert sandbox_of(ws, "grandchild") == ("child", {})
    assert sandbox_of(ws, "auto_edit") is None


def test_an_agent_takes_its_postures(ws):
    ws.config("[sandbox.auto_edit]")
    ws.agent(fields="posture: auto_edit")
    assert sandbox_of(ws, "helper") == ("auto_edit", {})


def test_files_merge_key_by_key(ws):
    ws.write("~/.contenox/agents.toml", '[sandbox.default]\nreadable = ["~/sdk"]\nhosts = ["a.test"]')
    ws.config('[sandbox.default]\nhosts = ["*.b.test:8443"]')
    assert sandbox_of(ws, "default")[1] == {"hosts": ["*.b.test:8443"], "readable": ["~/sdk"]}


def test_no_rendered_byte_changes(ws):
    ws.config(FAMILY)
    before = contenox_render.load().files()
    ws.config(FAMILY + '[sandbox.parent]\nenv = ["DATABASE_URL"]')
    assert contenox_render.load().files() == before


@pytest.mark.parametrize(
    "line",
    [
        'hosts = ["https://pypi.org"]',
        'hosts = ["*"]',
        'hosts = ["*.com"]',
        'hosts = ["a.test:70000"]',
        'readable = ["$HOME/sdk"]',
        'readable = [""]',
        'writable = ["~/.cache/*"]',
        'writable = ["~root/x"]',
        'env = ["AWS_*"]',
    ],
)
def test_an_entry_that_would_not_do_what_it_seems_to_is_refused(ws, line):
    ws.config(f"[sandbox.default]\n{line}")
    assert ws.diagnostics() == [("error", "bad-value", 2)]


def test_a_table_for_no_envelope_stops_every_answer(ws):
    ws.config(FAMILY + "[sandbox.parnet]")
    result = ws.run("list")
    assert (result.code, result.out) == (2, "")
    assert 'did you mean "parent"?' in result.err


def test_a_broken_table_takes_only_its_own_family_out(ws):
    ws.config(FAMILY + '[sandbox.child]\nhost = ["a.test"]')
    result = ws.run("list", "--format", "json")
    names = {each["name"] for each in result.json["envelopes"]}
    assert (result.code, names & {"parent", "child", "grandchild"}) == (2, {"parent"})
