"""What people read from `lint` on the workspaces in `golden/`."""

import pytest

from support import CONFIG

MISTAKES = """
[envelopes.careless]
extends = "default"
files.read = { grant = "allow", deny_paths = ["secrets/"] }
shell = { grant = "approve", prefix_allowlist = ["python3"], blacklist = ["git push"] }
"""


@pytest.mark.parametrize("form", ["text", "json"])
def test_with_the_shipped_findings(golden, ws, form, snapshot):
    assert ws.run("lint", "--shipped", "--format", form).transcript == snapshot


@pytest.mark.parametrize("options", ["--format=text", "--format=json", "--diff"])
def test_after_a_careless_edit(golden, ws, options, snapshot):
    ws.write(CONFIG, (ws.root / CONFIG).read_text() + MISTAKES)
    assert ws.run("lint", options).transcript == snapshot
