import os
import subprocess
import sys

import pytest

from contenox_render.edit.saving import FileChange, file_changes, masked_diff, save
from contenox_render.edit.snapshot import for_editing
from contenox_render.files.disk import Disk
from contenox_render.model.diagnostic import Invalid
from support import CONFIG


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(ws):
    real, link = ws.write("shared/real.toml", "a = 1\n"), ws.root / "link.toml"
    real.chmod(0o640)
    link.symlink_to(real)
    save(file_changes(Disk(), {str(link): b"a = 2\n", str(ws.root / "new/file.toml"): b"b = 1\n"}), ws.project())
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("a = 2\n", 0o640)
    assert os.listdir(real.parent) == ["real.toml"]
    assert (ws.root / "new/file.toml").read_text() == "b = 1\n"


@pytest.mark.parametrize(
    ("meanwhile", "words"),
    [
        (lambda path: path.write_text("b = 1\nc = 1\n"), "changed while"),
        (lambda path: path.chmod(0o444), "cannot write this file: It is read-only"),
    ],
)
def test_one_file_that_cannot_be_saved_leaves_all_as_they_are(ws, meanwhile, words):
    first, second = ws.write("a.toml", "a = 1\n"), ws.write("b.toml", "b = 1\n")
    changes = file_changes(Disk(), {str(first): b"", str(second): b""})
    meanwhile(second)
    with pytest.raises(Invalid, match=words):
        save(changes, ws.project())
    assert first.read_text() == "a = 1\n"
    assert second.read_text().startswith("b = 1\n")
    assert sorted(os.listdir(ws.root)) == ["a.toml", "b.toml"]


def test_a_file_that_appeared_meanwhile_is_not_replaced(ws):
    path = ws.write("a.toml", "theirs")
    with pytest.raises(Invalid, match="changed while"):
        save([FileChange(str(path), None, b"ours")], ws.project())
    assert path.read_text() == "theirs"


def test_a_diff_masks_the_lines_around_a_change(ws):
    before = b'api_key = "hunter2hunter2"\r\n'
    lines = masked_diff(FileChange(str(ws.root / "a.toml"), before, before + b"b = 1\r\n"), str(ws.root))
    assert (lines[0], lines[-1]) == ("--- a.toml", "+b = 1")
    assert "hunter2" not in "".join(lines)


@pytest.mark.parametrize("other", [CONFIG, "~/.contenox/agents.toml", ".contenox/agents/new.md"])
def test_a_change_to_any_file_that_was_read_saves_nothing(ws, other):
    ws.agent()
    config = ws.config("[envelopes.e]")
    project = for_editing(ws.project())
    project.build()
    ws.write(other, "# meanwhile\n")
    with pytest.raises(Invalid, match="changed while"):
        save(file_changes(project.fs, {str(config): b"# ours\n"}), project)
    assert "ours" not in config.read_text()


def test_the_next_run_removes_what_a_killed_one_staged(ws):
    ws.config("")
    staged, kept = ws.write(".contenox/.edit-0123456789ab", ""), ws.write(".contenox/.edit-notes", "")
    assert ws.run("lint", "--fix").code == 0
    assert (staged.exists(), kept.exists()) == (False, True)


def test_of_imports_at_once_each_is_saved_or_refused(ws):
    ws.write("s.json", '{"permissions": {"deny": ["Bash(rm:*)"]}}')
    config = ws.config("")
    command = [sys.executable, "-m", "contenox_render", "import", "s.json", "--write", "--name"]
    runs = {name: subprocess.Popen([*command, name], cwd=ws.root, stdout=subprocess.DEVNULL) for name in "abcd"}
    codes = {name: run.wait() for name, run in runs.items()}
    assert 0 in codes.values()
    assert codes == {name: 0 if f"[envelopes.{name}]" in config.read_text() else 2 for name in codes}


@pytest.mark.parametrize("by", ["marker", "link"])
def test_homes_file_is_not_edited_as_if_it_were_the_workspaces(ws, by):
    home = ws.write("~/.contenox/agents.toml", "# mine\n")
    settings = ws.write("~/project/s.json", '{"permissions": {}}')
    if by == "marker":
        ws.write("~/.contenox/workspace.id", "{}")
    else:
        (ws.home / "project/.contenox").mkdir()
        (ws.home / "project" / CONFIG).symlink_to(home)
    result = ws.run("import", "-C", settings.parent, "s.json", "--write")
    assert (result.code, "every project" in result.err, home.read_text()) == (2, True, "# mine\n")
