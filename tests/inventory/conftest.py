import pytest

from contenox_render.inventory.agentcookie import discovery


@pytest.fixture(autouse=True)
def machine_root(tmp_path, monkeypatch):
    """The machine-wide manifest folder, moved to where a test may write."""
    folder = tmp_path.resolve() / "machine"
    folder.mkdir()
    monkeypatch.setattr(discovery, "MACHINE_ROOT", str(folder))
    return folder
