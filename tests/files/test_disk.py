import pytest

from contenox_render.files.disk import Disk


@pytest.mark.parametrize("moved", ["top", "top/inner"])
def test_a_link_that_is_pointed_elsewhere_is_noticed_at_any_depth(tmp_path, moved):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
    (tmp_path / "top").symlink_to("a")
    (tmp_path / "a/inner").symlink_to("../a")
    disk = Disk()
    disk.real(f"{tmp_path}/top/inner/../a/missing")
    disk.real(f"{tmp_path}/top/inner/file")
    assert Disk().still_sees(disk.seen)
    (tmp_path / moved).unlink()
    (tmp_path / moved).symlink_to(tmp_path / "b")
    assert not Disk().still_sees(disk.seen)
