"""`harden` writes a shared file, whatever this user's home says and whatever is saved meanwhile."""

import pytest

from contenox_render.harden.harden import harden
from contenox_render.model.diagnostic import Invalid
from support import contents

HOME = "~/.contenox/agents.toml"


def action(ws, *argv):
    return ws.run("explain", *argv, "--format", "json").json["action"]


def test_nothing_is_copied_from_home(ws):
    ws.config('[envelopes.e]\nextends = "ask_always"\nshell = { grant = "approve", prefix_allowlist = ["cat"] }\n')
    ws.write(
        HOME,
        '[envelopes.ask_always.files.write]\ngrant = "allow"\n[envelopes.e]\ntools.private-server = "allow"\n'
        'files.read = { grant = "allow", deny_paths = ["**/private-diary/**"] }',
    )
    result = ws.run("harden", "e", "--write")
    assert (result.code, "your home folder's agents.toml opens this" in result.out) == (1, True)
    assert b"private-" not in b"".join(contents(ws.root / ".contenox").values())
    assert action(ws, "e", "--no-home", "--write", "notes.txt") == "approve"


def test_what_only_home_closes_is_closed_for_a_colleague_too(ws):
    ws.config('[envelopes.e]\nextends = "default"\n')
    ws.write(HOME, '[envelopes.default.shell]\nprefix_allowlist = ["ls", "pwd", "echo", "go version"]')
    assert ws.run("harden", "e", "--write").code == ws.run("test", "--no-home").code == 0


def test_an_edit_that_would_drop_a_protection_of_homes_is_left_out(ws):
    ws.config('[envelopes.e]\nextends = "default"\n')
    ws.write(HOME, '[envelopes.default.shell]\nblacklist = ["terraform"]')
    result = ws.run("harden", "e", "--write")
    assert (result.code, "would override ~/.contenox/agents.toml:2" in result.out) == (1, True)
    assert action(ws, "e", "--run", "terraform apply") == "deny"


def test_a_line_saved_meanwhile_is_not_lost(ws):
    path, edited = ws.config('[envelopes.e]\nextends = "default"\n'), '[envelopes.e]\nshell = "deny"\n'
    project = ws.project(progress=lambda status: "proving" in status and path.write_text(edited))
    with pytest.raises(Invalid, match="changed while"):
        harden(project, ["e"], write=True)
    assert contents(path.parent) == {"agents.toml": edited.encode()}


def test_an_envelope_that_only_home_defines_is_left_to_its_owner(ws):
    ws.write(HOME, '[envelopes.e.shell]\ngrant = "deny"\nprefix_allowlist = ["cat", "ls"]\n')
    assert ws.run("harden", "e", "--write").code == 1
    assert not (ws.root / ".contenox").exists()
