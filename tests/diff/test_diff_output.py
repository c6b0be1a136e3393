"""What people read from `diff` on the workspaces in `golden/`."""

import pytest

from support import CONFIG

EDITS = {
    "agents": ('when_value = "curl,wget"', 'when_value = "curl"'),
    "code-review": ('"go vet", ', '"go vet", "git push", '),
    "hardened": ('deny_paths = ["**/payroll/**"], ', ""),
    "team": ('"github.merge_pr" = "deny"', '"github.merge_pr" = "allow"'),
}


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_a_widening_of_one_line(golden, ws, form, snapshot):
    ws.commit()
    ws.write(CONFIG, (ws.root / CONFIG).read_text().replace(*EDITS[golden.name]))
    result = ws.run("diff", "--base", "HEAD", "--format", form)
    assert result.code == 1
    assert result.transcript == snapshot
