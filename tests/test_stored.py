"""What users stored with an earlier release still opens, whole. The folders in stored/ are never edited.

version-1 is a workspace, and the output folder that commit f27823f rendered from it.
"""

import shutil

import pytest

from support import REPOSITORY, contents


@pytest.fixture(params=["version-1"])
def stored(request, ws):
    shutil.copytree(REPOSITORY / "tests/stored" / request.param, ws.root, dirs_exist_ok=True)
    return ws


def test_its_output_folder_is_up_to_date(stored):
    before = contents(stored.root / "policies")
    assert stored.run("--no-home", "--out", "policies", "--check").code == 0
    assert stored.run("--no-home", "--out", "policies").code == 0
    assert contents(stored.root / "policies") == before


def test_its_output_folder_is_still_ours_to_change(stored):
    (stored.root / ".contenox/agents/changelog.md").unlink()
    removed = stored.run("--no-home", "--out", "policies", "--format", "json").json["removed"]
    assert removed == ["chain-agent-changelog.json", "hitl-policy-changelog.json"]


def test_its_policy_tests_pass(stored):
    result = stored.run("test", "--format", "json")
    assert (result.code, result.json["passed"]) == (0, 13)
