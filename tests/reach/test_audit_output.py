"""What people read from `audit` on the workspaces in `golden/`."""

import pytest


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_audit(golden, ws, form, snapshot):
    assert ws.run("audit", "--format", form).transcript == snapshot


def test_one_question(golden, ws, snapshot):
    assert ws.run("audit", "--read", "**/payroll/**").transcript == snapshot
