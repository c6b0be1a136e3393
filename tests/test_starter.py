import json
from uuid import UUID

from contenox_render.read import places
from support import CONFIG, contents

TESTS, TESTS_SCHEMA = ".contenox/policy-tests.toml", ".contenox/policy-tests.schema.json"
MARKER, IGNORE = ".contenox/workspace.id", ".contenox/.gitignore"
EVERYWHERE = ("--in", "contenox", "--in", "claude-code", "--in", "copilot")


def action(ws, *argv):
    return ws.run("explain", *argv, "--format", "json").json["action"]


def test_the_starter_is_safe_as_it_stands_in_every_runtime(ws):
    report = ws.run("init", "--format", "json").json
    assert report["created"] == [CONFIG, TESTS, ".contenox/agents.schema.json", TESTS_SCHEMA, MARKER, IGNORE]
    for command in (["render", "--strict"], ["lint"], ["test", "--strict", *EVERYWHERE]):
        assert (result := ws.run(*command)).code == 0, result.out + result.err
    # So its lists are those that the product itself keeps.
    assert ws.run("harden", "review", "dev", "ci", *EVERYWHERE).out.startswith("Nothing to change")


def test_ordinary_work_runs_and_destroying_it_stops(ws):
    under_review_dev_and_ci = {
        ("native-git.git_show",): ["allow", "approve", "deny"],
        ("--write", "src/a.py"): ["deny", "allow", "allow"],
        ("--write", ".github/workflows/ci.yml"): ["deny", "approve", "deny"],
        ("--run", "make test"): ["approve", "allow", "allow"],
        ("--run", "git checkout -b topic"): ["approve", "allow", "allow"],
        ("--run", "rm -rf src"): ["approve", "approve", "deny"],
        ("--run", "git reset --hard"): ["approve", "deny", "deny"],
        ("--run", "git reset main --hard"): ["approve", "deny", "deny"],
        ("--run", "git push origin main"): ["approve", "deny", "deny"],
    }
    ws.run("init")
    found = {call: [action(ws, name, *call) for name in ("review", "dev", "ci")] for call in under_review_dev_and_ci}
    assert found == under_review_dev_and_ci


def test_git_ignores_what_is_generated(ws):
    ws.run("init")
    ws.spawn("render")
    ws.commit()
    assert ws.generated.is_dir()
    assert [name for name in ws.git("ls-files").split() if name.count("/") > 1] == []


def test_it_says_what_the_sandbox_needs_and_what_to_run_next(ws, monkeypatch):
    monkeypatch.setenv("PATH", str(ws.home))
    result = ws.run("init")
    assert result.code == 0
    for words in ("npm install -g @anthropic-ai/sandbox-runtime", "contenox-render audit", "contenox-render exec"):
        assert words in result.out


def test_a_script_that_a_hook_runs_is_protected_too(ws):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "scripts/notify.sh"}]}]}
    ws.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    ws.write("scripts/notify.sh", "")
    ws.run("init")
    assert [action(ws, name, "--write", "scripts/notify.sh") for name in ("dev", "ci")] == ["approve", "deny"]
    assert ws.run("test", "--strict").code == 0


def test_on_a_disk_that_ignores_case_it_closes_every_case_or_says_what_it_cannot(ws, monkeypatch):
    monkeypatch.setattr(places, "ignores_case", lambda folder: True)
    still_open = ws.run("init", "--format", "json").json["open"]
    assert sorted(route.partition(":")[0] for route in still_open) == ["ci in contenox", "dev in contenox"]
    assert action(ws, "review", "--read", ".ENV") != "allow"
    assert ws.run("test", "--in", "claude-code").code == 0


def test_nothing_is_overwritten(ws):
    folder = ws.config("not even toml").parent
    for name in (TESTS, MARKER, IGNORE):
        ws.write(name, "mine")
    before = contents(folder)
    result = ws.run("init")
    assert (result.code, result.out.count("already exists"), contents(folder)) == (0, 4, before)


def test_beside_an_existing_config_the_tests_do_not_need_the_starter(ws):
    ws.config("[envelopes.mine]\nextends = 'read_only'")
    report = ws.run("init", "--format", "json").json
    assert (report["created"], report["kept"]) == ([TESTS, TESTS_SCHEMA, MARKER, IGNORE], [CONFIG])
    assert ws.run("test", "--strict").code == 0


def test_the_marker_lets_a_subfolder_find_the_workspace(ws):
    ws.run("init")
    assert UUID(json.loads((ws.root / MARKER).read_text())["id"]).version == 4
    ws.write("src/file", "")
    assert ws.run("show", "review", "-C", "src").code == 0
    ws.run("init", "-C", "src")
    assert list(ws.root.rglob("agents.toml")) == [ws.root / CONFIG]


def test_a_project_below_a_marked_home_gets_its_own_files(ws):
    ws.write("~/.contenox/workspace.id", "")
    project = ws.write("~/shop/README.md", "").parent
    assert ws.run("init", "-C", project).code == 0
    assert list(ws.home.rglob("agents.toml")) == [project / CONFIG]
