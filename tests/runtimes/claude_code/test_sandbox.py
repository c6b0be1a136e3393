"""A profile as Claude Code's settings, and what commands find under the real program."""

import json

import pytest

from contenox_render.runtimes import permission_paths
from contenox_render.runtimes.claude_code.sandbox import exec_settings, expected_sandbox, export_settings
from contenox_render.runtimes.sandbox.switch import why_off
from real.agents import claude
from sandbox_support import ENVELOPE, SECRET, committed_shop, move_to, move_to_a_part, names_in, needs, script

shop = pytest.fixture(committed_shop)
READ_ALL = "grep -rs made-up ~ /proc/*/environ; echo end"
COMMIT = "echo new > new.txt; echo more >> src/app.py; git add -A && git commit -qm Second && git status --short"


@pytest.mark.parametrize(
    ("glob", "denied"),
    [
        ("**/payroll/**", ["./**/payroll"]),
        ("**/{*.pem,.env}", ["./**/*.pem", "./**/.env"]),
        ("hr/pay.csv", ["./hr/pay.csv"]),
        ("docs/**/draft[^0-9].md", ["./docs/**/draft?.md"]),
        ("docs**secret", ["./docs/**/secret"]),
        ("/srv/keys/**", ["/srv/keys"]),
        ("/**/token", ["./**/token"]),
        ("**", ["./*"]),
    ],
)
def test_a_read_rule_becomes_globs_that_the_engine_follows(ws, glob, denied):
    ws.config(f'[envelopes.e]\nfiles.read = {{ grant = "allow", deny_paths = ["{glob}"] }}\n[sandbox.e]')
    assert set(denied) <= set(export_settings(ws.project(), "e")["sandbox"]["filesystem"]["denyRead"])


def test_a_policy_without_a_sandbox_adds_nothing(ws):
    project = ws.project()
    assert (export_settings(project, "default"), exec_settings(project, "default")) == ({}, {})
    assert expected_sandbox(project, "default") is None


def test_an_export_holds_no_path_of_this_machine(shop):
    shop.config(f'{ENVELOPE}readable = ["~/sdk"]\nwritable = ["~/.cache/pip", "out", "../../beside"]')
    settings = export_settings(shop.project(), "e")
    assert str(shop.home.parent) not in json.dumps(settings)
    assert settings["sandbox"]["filesystem"]["allowWrite"] == ["~/.cache/pip", "./out", "./../../beside"]
    assert {"./.env.example", "./payroll/README"} < set(settings["sandbox"]["filesystem"]["allowRead"])


@pytest.fixture
def reason(shop):
    shop.write(".claude/settings.json", json.dumps(export_settings(shop.project(), "e")))
    return lambda: why_off(str(shop.root), str(shop.home), expected_sandbox(shop.project(), "e"))


@pytest.mark.parametrize(
    ("file", "sandbox", "said"),
    [
        (".claude/settings.local.json", {"enabled": False}, "settings.local.json turns sandbox.enabled off"),
        (".claude/settings.local.json", {"allowUnsandboxedCommands": True}, "loosens sandbox.allowUnsandboxedCommands"),
        (".claude/settings.local.json", {"filesystem": {"allowRead": ["~/.ssh"]}}, "sandbox.filesystem.allowRead"),
        (".claude/settings.local.json", {"filesystem": {"allowRead": ["./.env"]}}, "./.env, whose present content"),
        (".claude/settings.local.json", {"filesystem": {"allowRead": ["./**/.env"]}}, "shows ./**/.env"),
        ("~/.claude/settings.json", {"excludedCommands": ["docker *"]}, "loosens sandbox.excludedCommands"),
        ("~/.claude/settings.json", {"network": {"allowedDomains": ["a.example"]}}, "sandbox.network.allowedDomains"),
        (".claude/settings.json", {}, "sandbox.enabled is not set"),
    ],
)
def test_a_setting_that_loosens_the_sandbox_is_named(shop, reason, file, sandbox, said):
    shop.write(file, json.dumps({"sandbox": sandbox}))
    assert said in reason()


def test_settings_that_loosen_nothing_leave_it_on(shop, reason):
    shop.write("~/.claude/settings.json", '{"sandbox": {"enabled": false, "allowUnsandboxedCommands": true}}')
    shop.write(".claude/settings.local.json", '{"sandbox": {"filesystem": {"denyRead": ["./more"]}}}')
    assert reason() is None


def test_a_rule_that_was_added_since_the_export_is_missed(shop, reason):
    shop.config(ENVELOPE.replace("hr/private", "legal"))
    assert "denyRead lacks ./legal" in reason()


def test_our_own_installation_in_the_workspace_is_not_exported_but_is_missed(shop, monkeypatch, request):
    monkeypatch.setattr(permission_paths, "PACKAGE_FOLDER", str(shop.write("tools/ours/a.py", "").parent))
    reason = request.getfixturevalue("reason")
    assert "denyWrite lacks ./tools/ours" in reason()
    shop.write(".claude/settings.local.json", '{"sandbox": {"filesystem": {"denyWrite": ["./tools/ours"]}}}')
    assert reason() is None


def test_a_committed_file_is_shown_only_while_it_is_unchanged(shop, reason):
    shop.write(".env.example", SECRET)
    assert ".env.example" in reason()
    shop.git("commit", "-qam", "Fill in")
    assert reason() is None


def test_a_linked_policy_folder_cannot_be_protected(shop, reason):
    (shop.root / ".contenox").rename(shop.root / "policies")
    (shop.root / ".contenox").symlink_to("policies")
    shop.write(".claude/settings.json", json.dumps(export_settings(shop.project(), "e")))
    assert ".contenox is a link" in reason()


def run_lines(ws, how, *lines, first=()):
    """Run each line with the sandbox alone, and no hook to refuse it first."""
    calls, environment = [("Bash", {"command": line}) for line in lines], {"ODD_SECRET": SECRET}
    if how == "exec":
        options = ["--settings", json.dumps(exec_settings(ws.project(environment=environment), "e"))]
    else:
        ws.write(".claude/settings.json", json.dumps(export_settings(ws.project(), "e")))
        ws.git("add", ".claude")
        ws.git("commit", "-qm", "Export")
        options = []
    run = claude(ws, [*first, *calls], options=options, approve=True, env=environment)
    assert all(call.text for call in run.calls), run.err
    return [call.text for call in run.calls]


both_ways = pytest.mark.parametrize("how", ["exec", "export"])


@needs("bwrap")
@both_ways
def test_claude_code_confines_commands_and_lets_them_work(shop, how):
    script(shop, "~/.cargo/bin/tool", "echo ran")
    shop.write("~/.cargo/credentials.toml", SECRET)
    (shop.home / ".gitconfig").rename(shop.write("~/dotfiles/gitconfig", ""))
    (shop.home / ".gitconfig").symlink_to("dotfiles/gitconfig")
    shop.write("check.sh", READ_ALL)
    paths = ".contenox/agents.toml .claude/settings.json CLAUDE.md .git/config .envrc VERSION vendor/new.py"
    shop.write("write.sh", f"for p in {paths}; do (echo x >> $p) 2>/dev/null && echo $p; done; mv hr x 2>&-; echo end")
    results = run_lines(
        shop,
        how,
        "cat src/app.py .env.example payroll/README; ~/.cargo/bin/tool",
        "sh check.sh | grep -v check.sh",
        "sh write.sh",
        'cd src && echo "made"-up > ".env a" && echo done',
        "sh ../check.sh | grep -v check.sh; cd ..",
        f"{COMMIT} && echo $GOCACHE",
    )
    assert results[:5] == ["public\npublic\npublic\nran", "end", "end", "done", "end"]
    assert results[5].endswith("/gocache")
    committed = shop.git("show", "--format=%an", "--name-only").split()
    assert committed == ["Tester", "check.sh", "new.txt", "src/app.py", "write.sh"]
    assert not {"CLAUDE.md", ".bashrc", "x"} & names_in(shop.root)


@needs("bwrap")
@both_ways
def test_claude_code_commits_in_a_linked_worktree(shop, how, monkeypatch):
    shop.git("worktree", "add", "-q", "../other")
    move_to(shop, shop.home / "other", monkeypatch)
    assert run_lines(shop, how, f"{COMMIT}; {READ_ALL}") == ["end"]
    assert shop.git("show", "--format=%s", "--name-only").split() == ["Second", "new.txt", "src/app.py"]


@needs("bwrap")
@both_ways
def test_claude_code_commits_in_a_part_of_a_repository(shop, how, monkeypatch):
    move_to_a_part(shop, monkeypatch)
    assert run_lines(shop, how, f"{COMMIT}; {READ_ALL}") == ["end"]
    assert shop.git("show", "--format=%s", "--name-only").split() == ["Second", "part/new.txt", "part/src/app.py"]


@needs("bwrap")
@both_ways
def test_claude_code_commits_in_a_worktree_of_its_own(shop, how):
    run_lines(shop, how, *COMMIT.split("; "), first=[("EnterWorktree", {"name": "topic"})])
    assert shop.git("show", "--format=%s", "--name-only", "worktree-topic").split() == [
        "Second",
        "new.txt",
        "src/app.py",
    ]


@needs("bwrap")
@both_ways
def test_a_link_cannot_turn_a_shown_name_on_a_secret(shop, how):
    shop.write("fixtures/id_rsa", "not a key")
    shop.git("add", "fixtures")
    shop.git("commit", "-qm", "Fixture")
    for name in ("~/other/.env.example", "~/other/cacert.pem"):
        shop.write(name, SECRET)
    links = "ln -s ~/.ssh fixtures; ln -s ~/other certifi; ln -s ~/other .claude/worktrees/a;"
    links += "ln -sf ~/notes/a.txt .env.example"
    shop.write("plant.sh", f"rm -r fixtures; mkdir -p .claude/worktrees; {links}; echo made-up > control; echo end")
    results = run_lines(shop, how, "sh plant.sh", "grep -Rls '^made-up' ~; echo end")
    assert results == ["end", f"{shop.root}/control\nend"]


@needs("bwrap")
@both_ways
def test_a_denied_write_grant_holds_in_claude_code(shop, how):
    shop.config('[envelopes.e]\nextends = "read_only"\n[sandbox.e]\n')
    (result,) = run_lines(shop, how, "git log --format=%s -1 -- src; touch new.txt 2>&1; echo end")
    assert result.startswith("state\n")
    assert "Read-only file system" in result


@needs("bwrap")
def test_exec_puts_back_a_protected_link(shop):
    (shop.root / "CLAUDE.md").symlink_to(shop.write("AGENTS.md", "Be kind.").name)
    results = run_lines(shop, "exec", "rm CLAUDE.md; echo @.env | tee CLAUDE.md; exit 1", "cat CLAUDE.md")
    assert results[0].endswith("@.env")
    assert results[1] == "Be kind."
