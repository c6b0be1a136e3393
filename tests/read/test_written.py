import pytest
import tomli

from contenox_render.read.shipped import secret_globs, shipped_globs
from contenox_render.read.written import unstructure

EVERY_KIND = """
[envelopes.e]
extends = "read_only"
files.read = { grant = "approve", timeout = "1h30m", on_timeout = "deny", deny_paths = ["**/a", "**/b"] }
shell = { grant = "approve", timeout = "never", substitution = "off" }
tools."github.*" = { grant = "allow" }
compute = { max_turns = 0, model_allowlist = [], on_exhausted = "" }
attention.allow_agent_answers = false
always_deny = [{ tools = "a" }, { tool = "b", when_key = "path", when_op = "glob", when_value = "**/c" }]
[sandbox.e]
hosts = ["pypi.org"]
"""


@pytest.mark.parametrize("table", ["envelopes", "sandbox"])
def test_the_model_gives_back_what_was_written(ws, table):
    ws.config(EVERY_KIND)
    assert unstructure(getattr(ws.project().build().config, table)["e"]) == tomli.loads(EVERY_KIND)[table]["e"]


def test_a_stated_value_or_a_list_can_stand_alone(ws):
    ws.config(EVERY_KIND)
    envelope = ws.project().build().config.envelopes["e"]
    assert unstructure(envelope.files.read.deny_paths) == ["**/a", "**/b"]
    assert unstructure(envelope.always_deny)[0] == {"tools": "a"}


def test_a_glob_is_shipped_for_the_axis_that_it_ships_on(ws):
    defaults = ws.project().build().defaults
    read, write = (shipped_globs(defaults, axis) for axis in ("read", "write"))
    assert "**/hitl-policy*.json" in write - read
    assert {*secret_globs(), "**/{.ssh,.aws,.kube,.config/gcloud}/**"} <= read & write
