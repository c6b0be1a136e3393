import pytest
from hypothesis import HealthCheck, settings

from contenox_render.inventory.agentcookie import discovery
from support import Sandbox

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def ws(tmp_path, monkeypatch):
    """An empty workspace as the working directory, and an empty home."""
    sandbox = Sandbox(tmp_path.resolve())
    monkeypatch.chdir(sandbox.root)
    monkeypatch.setenv("HOME", str(sandbox.home))
    monkeypatch.setenv("CONTENOX_RENDER_DEBUG", "1")
    for name in ("NO_COLOR", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    return sandbox


@pytest.fixture(autouse=True)
def machine_root(tmp_path, monkeypatch):
    """The machine-wide manifest folder, moved to where a test may write."""
    folder = tmp_path.resolve() / "machine"
    folder.mkdir()
    monkeypatch.setattr(discovery, "MACHINE_ROOT", str(folder))
    return folder
