"""What users stored with an earlier release still opens, whole. The folders in stored/ are never edited.

version-1 is a workspace, and the output folder that commit f27823f rendered from it.

version-2 was made by commit 062d9dd: `init`, `harden --write`, an export to Claude Code, an output folder, and an
accepted widening. Its base/ has the two files as they were before that widening. Its installed/ has the records of
two installed copies, with WORKSPACE in place of the workspace's path.
"""

import hashlib
import json
import shutil

import pytest

from support import REPOSITORY, contents

STORED = REPOSITORY / "tests/stored"
SETTINGS = ".claude/settings.json"


def restore(ws, version):
    shutil.copytree(STORED / version, ws.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("base", "installed"))
    return ws


@pytest.fixture
def second(ws):
    return restore(ws, "version-2")


@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_its_output_folder_is_up_to_date(ws, version):
    before = contents(restore(ws, version).root / "policies")
    assert ws.run("--no-home", "--out", "policies", "--check").code == 0
    assert ws.run("--no-home", "--out", "policies").code == 0
    assert contents(ws.root / "policies") == before


@pytest.mark.parametrize(("version", "agent"), [("version-1", "changelog"), ("version-2", "helper")])
def test_its_output_folder_is_still_ours_to_change(ws, version, agent):
    (restore(ws, version).root / f".contenox/agents/{agent}.md").unlink()
    removed = ws.run("--no-home", "--out", "policies", "--format", "json").json["removed"]
    assert removed == [f"chain-agent-{agent}.json", f"hitl-policy-{agent}.json"]


def test_the_first_versions_policy_tests_pass(ws):
    result = restore(ws, "version-1").run("test", "--format", "json")
    assert (result.code, result.json["passed"]) == (0, 13)


def test_every_stored_check_runs_and_passes_after_the_upgrade_step(second):
    before = second.run("test", "--format", "json").json
    assert before["passed"] + before["failed"] == 9
    assert second.run("harden", "review", "dev", "--write").code == 0
    assert second.run("test").code == 0


def test_its_acceptance_still_counts_on_its_branch(second):
    state = second.root / ".contenox"
    (state / "accepted.toml").unlink()
    shutil.copytree(STORED / "version-2/base", state, dirs_exist_ok=True)
    second.commit()
    result = restore(second, "version-2").run("diff", "--base", "HEAD", "--format", "json")
    assert (result.code, result.json["verdict"]) == (0, "wider")
    assert {each["name"]: each.get("accepted") for each in result.json["policies"]}["dev"] is True


def test_its_exported_hook_still_answers(second):
    settings = json.loads((second.root / SETTINGS).read_text())
    words = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].removesuffix("|| exit 2").split()
    event = {"hook_event_name": "PreToolUse", "cwd": str(second.root), "tool_name": "Read"}
    for path, decision in (("payroll/a.csv", "deny"), ("README.md", "allow")):
        given = json.dumps(event | {"tool_input": {"file_path": str(second.root / path)}})
        assert second.spawn(*words[1:], input=given).json["hookSpecificOutput"]["permissionDecision"] == decision


@pytest.mark.parametrize("upgraded", [False, True])
def test_its_export_comes_out_and_leaves_the_users_own_settings(second, upgraded):
    if upgraded:
        assert second.run("export", "claude-code", "dev", "--write").code == 0
        assert second.run("export", "claude-code", "dev", "--check").code == 0
    assert second.run("export", "claude-code", "--remove").code == 0
    left = json.loads((second.root / SETTINGS).read_text())
    assert left == {"model": "sonnet", "permissions": {"deny": ["Bash(terraform apply:*)"]}}


def test_its_installed_copies_are_current_and_ours_to_remove(second):
    for policy in ("dev", "helper"):
        name = f"project-{hashlib.sha256(f'{second.root}{chr(0)}{policy}'.encode()).hexdigest()[:12]}-{policy}"
        record = (STORED / f"version-2/installed/{policy}.json").read_text().replace("WORKSPACE", str(second.root))
        second.write(f"~/.contenox/.render-installed/{name}.json", record)
        copy = (second.root / f"policies/hitl-policy-{policy}.json").read_bytes()
        second.write(f"~/.contenox/hitl-policy-{name}.json", copy)
    status = second.run("status", "dev", "helper", "--format", "json").json
    assert [each["installed"] for each in status["policies"]] == ["current", "current"]
    assert second.run("install", "--remove").code == 0
    assert list(second.home.rglob("*.json")) == []
