import shutil

import pytest

import contenox_render
from support import REPOSITORY, contents

GOLDEN = REPOSITORY / "golden"


@pytest.fixture(params=["agents", "code-review", "hardened", "team"])
def golden(request, ws):
    """The folder in the checkout. Its workspace is copied, so that nothing above the checkout is read."""
    folder = GOLDEN / request.param
    shutil.copytree(
        folder, ws.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("rendered", "home", ".generated")
    )
    if (folder / "home").is_dir():
        shutil.copytree(folder / "home", ws.home, dirs_exist_ok=True)
    return folder


def test_renders_the_committed_bytes(golden, request):
    files, rendered = contenox_render.load().files(), golden / "rendered"
    if request.config.getoption("--snapshot-update"):
        shutil.rmtree(rendered, ignore_errors=True)
        rendered.mkdir()
        for name, data in files.items():
            (rendered / name).write_bytes(data)
    committed = contents(rendered)
    assert sorted(files) == sorted(committed)
    for name, data in files.items():
        assert data.decode() == committed[name].decode(), f"{name} changed; if that is meant, run `make golden`"


def test_policy_tests_pass(golden, ws):
    result = ws.run("test", "--strict")
    assert result.code == 0, result.out + result.err


def test_renders_without_a_warning(golden, ws):
    result = ws.run("--strict")
    assert result.code == 0, result.err


def test_lint_is_silent(golden, ws):
    result = ws.run("lint")
    assert result.code == 0, result.out
