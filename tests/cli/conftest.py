import pytest

from contenox_render.cli import dispatch


@pytest.fixture
def full_runs(monkeypatch):
    runs, real = [], dispatch.dispatch
    monkeypatch.setattr(dispatch, "dispatch", lambda argv: runs.append(argv) or real(argv))
    return runs
