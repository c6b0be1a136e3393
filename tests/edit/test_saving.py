import os

import pytest

from contenox_render.edit.saving import FileChange, file_changes, masked_diff, save
from contenox_render.files.disk import Disk
from contenox_render.model.diagnostic import Invalid


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(ws):
    real, link = ws.write("shared/real.toml", "a = 1\n"), ws.root / "link.toml"
    real.chmod(0o640)
    link.symlink_to(real)
    save(file_changes(Disk(), {str(link): b"a = 2\n", str(ws.root / "new/file.toml"): b"b = 1\n"}))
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
        save(changes)
    assert first.read_text() == "a = 1\n"
    assert second.read_text().startswith("b = 1\n")
    assert sorted(os.listdir(ws.root)) == ["a.toml", "b.toml"]


def test_a_file_that_appeared_meanwhile_is_not_replaced(ws):
    path = ws.write("a.toml", "theirs")
    with pytest.raises(Invalid, match="changed while"):
        save([FileChange(str(path), None, b"ours")])
    assert path.read_text() == "theirs"


def test_a_diff_masks_the_lines_around_a_change(ws):
    before = b'api_key = "hunter2hunter2"\r\n'
    lines = masked_diff(FileChange(str(ws.root / "a.toml"), before, before + b"b = 1\r\n"), str(ws.root))
    assert (lines[0], lines[-1]) == ("--- a.toml", "+b = 1")
    assert "hunter2" not in "".join(lines)
