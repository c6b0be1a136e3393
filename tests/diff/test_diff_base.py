"""Which workspaces `--base` covers, and what it takes for their past."""

import shutil

import pytest

from support import CONFIG

TIGHT = '[envelopes.default]\nshell = "deny"\n'
MARKER = ".contenox/workspace.id"


def moved(ws, *options):
    """The verdict of each thing that has one, by its workspace and name."""
    result = ws.run("diff", "--base", "HEAD", "--format", "json", *options)
    assert result.code == (result.json["verdict"] in ("wider", "unknown"))
    found = (each for each in result.json["policies"] if each["verdict"] != "equivalent")
    return {(each.get("workspace", ""), each["name"]): each["verdict"] for each in found}


def workspace(ws, folder, text=TIGHT):
    ws.write(f"{folder}/{MARKER}", "{}")
    ws.write(f"{folder}/src/main.c", "int main;\n")
    return ws.write(f"{folder}/{CONFIG}", text)


def link(path, target):
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def test_a_nested_workspace_is_named_and_so_are_its_files(ws):
    workspace(ws, "apps/web")
    workspace(ws, "apps/api")
    ws.commit()
    workspace(ws, "apps/web", TIGHT.replace("deny", "approve"))
    assert moved(ws) == {("apps/web", "default"): "wider"}
    assert "  apps/web/.contenox/agents.toml:2, for default in apps/web\n" in ws.run("diff", "--base", "HEAD").out
    assert moved(ws, "-C", "apps/api") == {}


def test_a_new_nested_workspace_shows_what_it_loses_unless_git_ignores_it(ws):
    workspace(ws, ".")
    ws.write(".gitignore", "vendor/\n")
    ws.commit()
    workspace(ws, "vendor", "")
    ws.write(f"hidden/{CONFIG}", "")
    assert moved(ws) == {}
    ws.write(f"hidden/{MARKER}", "{}")
    assert moved(ws) == {("hidden", "default"): "wider"}


def test_a_nested_workspace_that_goes_is_compared_with_the_one_around_it(ws):
    workspace(ws, ".", "")
    workspace(ws, "web")
    ws.commit()
    shutil.rmtree(ws.root / "web/.contenox")
    assert moved(ws) == {("web", "default"): "wider"}


def test_a_deleted_marker_is_judged_from_a_subfolder_too(ws):
    workspace(ws, ".")
    ws.commit()
    (ws.root / MARKER).unlink()
    assert moved(ws) == {("*", "default"): "wider"}
    assert moved(ws, "-C", "src") == {("", "default"): "wider"}


@pytest.mark.parametrize("ignored", ["", "workspace.id"])
def test_a_marker_that_is_kept_out_of_git_counts_on_both_sides(ws, ignored):
    workspace(ws, ".")
    (ws.root / MARKER).unlink()
    ws.write(".gitignore", ignored)
    ws.commit()
    ws.write(MARKER, "{}")
    assert moved(ws) == moved(ws, "-C", "src") == {}
    ws.config("")
    assert moved(ws, "-C", "src") == {("", "default"): "wider"}


def test_a_nested_workspace_that_does_not_load_counts_only_if_it_changed(ws):
    workspace(ws, "fixture", "broken")
    ws.commit()
    assert moved(ws) == {}
    workspace(ws, "fixture", "still broken")
    assert moved(ws) == {("fixture", "./"): "unknown"}


@pytest.mark.parametrize("variables", [{}, {"GIT_WORK_TREE": "."}, {"GIT_INDEX_FILE": "index"}])
def test_in_a_hook_of_a_linked_worktree(ws, monkeypatch, variables):
    workspace(ws, "svc")
    ws.commit()
    ws.git("worktree", "add", "-q", ws.home / "linked")
    ws.write(f"~/linked/svc/{CONFIG}", "")
    monkeypatch.chdir(ws.home / "linked/svc")
    for name, value in ({"GIT_DIR": str(ws.root / ".git/worktrees/linked")} | variables).items():
        monkeypatch.setenv(name, value)
    assert moved(ws) == {("", "default"): "wider"}


def test_a_repository_that_is_kept_apart_from_its_work_tree(ws, monkeypatch):
    workspace(ws, "svc")
    ws.commit()
    monkeypatch.setenv("GIT_DIR", str(shutil.move(ws.root / ".git", ws.home / "kept")))
    workspace(ws, "svc", "")
    assert moved(ws, "-C", "svc") == {("", "default"): "wider"}


def test_a_renamed_folder_keeps_its_past(ws):
    workspace(ws, "svc")
    ws.commit()
    (ws.root / "svc").rename(ws.root / "api")
    assert moved(ws, "-C", "api")["", "./"] == "unknown"
    ws.git("add", "-A")
    assert moved(ws) == moved(ws, "-C", "api") == {}
    workspace(ws, "api", "")
    assert moved(ws) == {("api", "default"): "wider"}
    assert moved(ws, "-C", "api") == moved(ws, "-C", "api/src") == {("", "default"): "wider"}


def test_a_new_folder_has_the_past_of_the_workspace_around_it(ws):
    workspace(ws, ".")
    ws.commit()
    ws.write("docs/new.md", "")
    assert moved(ws, "-C", "docs") == {}


def test_a_link_to_a_workspace_that_now_leads_to_another(ws):
    workspace(ws, "tight")
    workspace(ws, "loose", "")
    link(ws.root / "current", "tight")
    ws.commit()
    link(ws.root / "current", "loose")
    assert moved(ws) == {("current", "default"): "wider"}
    assert moved(ws, "-C", "current") == {("", "default"): "wider"}


@pytest.mark.parametrize("target", ["../deep/../real.toml", "{home}/alias/config/real.toml"])
def test_a_link_is_followed_step_by_step_and_back_into_the_revision(ws, target):
    ws.write("config/inner/keep", "")
    ws.write(".contenox/README.md", "")
    real = ws.write("config/real.toml", TIGHT)
    link(ws.root / "deep", "config/inner")
    link(ws.home / "alias", ws.root)
    link(ws.root / CONFIG, target.format(home=ws.home))
    ws.commit()
    assert moved(ws) == {}
    real.write_text("")
    assert moved(ws) == {("", "default"): "wider"}


@pytest.mark.parametrize(
    ("name", "target"), [(CONFIG, "same.toml"), (".contenox/agents/more", "folder"), (".contenox/agents/more", "gone")]
)
def test_a_new_link_out_of_the_repository_is_unknown(ws, name, target):
    workspace(ws, ".")
    ws.agent()
    ws.write("~/same.toml", TIGHT)
    ws.write("~/folder/README.md", "")
    ws.commit()
    link(ws.root / name, ws.home / target)
    assert moved(ws) == {("", name): "unknown"}
    ws.commit()
    assert moved(ws) == {}


def test_a_policy_that_is_committed_among_the_generated_ones(ws):
    workspace(ws, ".")
    ws.commit()
    ws.run()
    stray = ws.write(".contenox/.generated/hitl-policy-open.json", '{"default_action": "allow"}')
    assert moved(ws) == {}
    ws.git("add", "-f", stray.parent)
    assert moved(ws) == {("", ".contenox/.generated/hitl-policy-open.json"): "unknown"}


def test_a_submodule_with_a_workspace_is_unknown_once_it_changes(ws):
    workspace(ws, "lib")
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "first"]):
        ws.git("-C", "lib", *words)
    ws.commit()
    assert moved(ws) == {}
    workspace(ws, "lib", "")
    assert moved(ws) == {("lib", "./"): "unknown"}


def test_other_line_ends_do_not_change_a_refused_declaration(ws):
    ws.write(".claude/agents/notes.md", "Only\nprose.\n")
    ws.commit()
    ws.write(".claude/agents/notes.md", "Only\r\nprose.\r\n")
    assert moved(ws) == {}


def test_no_configuration_on_either_side(ws):
    ws.commit()
    assert "neither side has a .contenox/agents.toml" in ws.run("diff", "--base", "HEAD").err
    workspace(ws, "web")
    assert ws.run("diff", "--base", "HEAD").err == ""
