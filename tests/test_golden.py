import shutil

from support import contents


def test_renders_the_committed_bytes(golden, ws, request):
    assert ws.run("--out", "rendered", "--summary").code == 0
    if request.config.getoption("--snapshot-update"):
        shutil.rmtree(golden / "rendered")
        shutil.copytree(ws.root / "rendered", golden / "rendered")
    files, committed = contents(ws.root / "rendered"), contents(golden / "rendered")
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
