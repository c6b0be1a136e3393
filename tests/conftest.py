import shutil

import pytest
from hypothesis import HealthCheck, settings

from contenox_render.cli import dispatch
from contenox_render.inventory.agentcookie import discovery
from support import REPOSITORY, Sandbox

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


@pytest.fixture(params=["agents", "code-review", "hardened", "team"])
def golden(request, ws):
    """The folder in the checkout. Its workspace is copied, so that nothing above the checkout is read."""
    folder = REPOSITORY / "golden" / request.param
    shutil.copytree(
        folder, ws.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("rendered", "home", ".generated")
    )
    if (folder / "home").is_dir():
        shutil.copytree(folder / "home", ws.home, dirs_exist_ok=True)
    return folder


@pytest.fixture
def full_runs(monkeypatch):
    runs, real = [], dispatch.dispatch
    monkeypatch.setattr(dispatch, "dispatch", lambda argv: runs.append(argv) or real(argv))
    return runs
