"""What people read from `harden` on the workspaces in `golden/`."""

import pytest


@pytest.mark.parametrize("form", ["text", "json"])
def test_harden(golden, ws, form, snapshot):
    assert ws.run("harden", "--format", form).transcript == snapshot
