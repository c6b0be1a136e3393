import os
import shutil
import subprocess
import sys

import pytest

import contenox_render
from contenox_render.read.places import PACKAGE_FOLDER
from support import CONFIG, REPOSITORY, contents, deny_rule

ENTRY = ".contenox/.render-cache/last-render"


@pytest.fixture
def rendered(ws):
    ws.config(f"policy.always_deny = [{deny_rule('**/hr')}]\n[envelopes.e]\nshell = 'allow'")
    ws.agent(body="{{skills}}")
    ws.run()
    return ws


def edit_in_place(path, old, new):
    """Same size and same modification time."""
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def heavy_imports(ws, **env):
    probe = "import sys; from contenox_render.cli.main import main; main([]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, env=os.environ | env)
    return {"attrs", "orjson", "yaml", "argparse"} & set(done.stdout.split())


def test_an_unchanged_render_imports_nothing_heavy(rendered):
    assert heavy_imports(rendered) == set()
    rendered.config("")
    assert "attrs" in heavy_imports(rendered)


def test_a_change_to_the_tool_itself_is_noticed(rendered, tmp_path):
    copy = shutil.copytree(PACKAGE_FOLDER, tmp_path / "site/contenox_render")
    shutil.copytree(REPOSITORY / "shipped", copy / "shipped", dirs_exist_ok=True)
    for changed in ("emit/rules.py", "shipped/agents.toml"):
        heavy_imports(rendered, PYTHONPATH=str(copy.parent))
        assert not heavy_imports(rendered, PYTHONPATH=str(copy.parent))
        with (copy / changed).open("a") as stream:
            stream.write("# changed\n")
        assert heavy_imports(rendered, PYTHONPATH=str(copy.parent))


@pytest.mark.parametrize("argv", [(), ("--strict",), ("--format", "json"), ("--out", "policies"), ("render", "e")])
def test_the_words_and_the_exit_code_are_those_of_a_full_run(rendered, full_runs, argv):
    rendered.run(*argv)
    full_runs.clear()
    cached = rendered.run(*argv)
    assert full_runs == []
    (rendered.root / ENTRY).unlink()
    assert cached == rendered.run(*argv)
    assert "runtime-differs" in cached.err


@pytest.mark.parametrize(
    "change",
    [
        lambda ws: edit_in_place(ws.root / CONFIG, b"'allow'", b"'deny' "),
        lambda ws: edit_in_place(ws.generated / "hitl-policy-e.json", b'"deny"', b'"DENY"'),
        lambda ws: (ws.generated / "hitl-policy-e.json").unlink(),
        lambda ws: ws.write(".contenox/.generated/hitl-policy-stray.json", "{}"),
        lambda ws: ws.write("~/.contenox/agents.toml", "[envelopes.mine]"),
        lambda ws: ws.write("~/.contenox/hitl-policy-e.json", "{}"),
        lambda ws: ws.write(".contenox/skills/pack.md", "Packs."),
        lambda ws: ws.agent("other", path=".claude/agents/deep/other.md"),
        lambda ws: (ws.root / ".contenox/agents/helper.md").unlink(),
        lambda ws: ws.write(ENTRY, (ws.root / ENTRY).read_bytes()[:-9]),
        lambda ws: ws.write(ENTRY, b""),
        lambda ws: edit_in_place(ws.root / ENTRY, b"up to date", b"up to DATE"),
    ],
)
def test_any_change_leads_to_a_full_run(rendered, full_runs, change):
    change(rendered)
    assert rendered.run().code == 0
    assert len(full_runs) == 1
    assert contents(rendered.generated) == contenox_render.load(rendered.root).files()


def test_other_options_lead_to_a_full_run_and_check_never_uses_the_cache(rendered, full_runs):
    assert "changed" in rendered.run("--as-runtime").out
    assert [rendered.run("--check").code for _ in range(2)] == [1, 1]
    assert len(full_runs) == 3


def test_git_ignores_the_cache(rendered):
    rendered.commit()
    assert ".render-cache" not in rendered.git("ls-files")
