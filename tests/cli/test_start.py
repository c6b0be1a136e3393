"""What the commands that run often may import. No other command's code is among it."""

import json
import subprocess
import sys

import pytest

HEAVY = {"argparse", "attrs", "cattrs", "hashlib", "orjson", "tomli", "typing", "yaml"}
NEVER = {"difflib", "pygls", "sqlite3", "subprocess", "tomlrt", "tree_sitter", "yaml"}
FOR_THE_CACHE = {
    "cli.cache",
    "cli.main",
    "read.places",
    "files.disk",
    "files.paths",
}


@pytest.fixture
def imports(ws):
    """Other packages by their top name, and our modules without ours. Start-up's own are left out."""
    ws.config("[envelopes.e]\nextends = 'default'")
    ws.agent(fields="tools: Read, Bash")

    def imported(*argv, given=""):
        command = [sys.executable, "-v", "-c", "from contenox_render.cli.main import command; command()", *argv]
        done = subprocess.run(command, capture_output=True, text=True, input=given, check=True)
        names = [line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")]
        names = names[names.index("site") + 1 :]
        ours = {name.partition(".")[2] for name in names if name.startswith("contenox_render.")}
        packages = {name.rpartition(".")[0] for name in ours}
        return {name.partition(".")[0] for name in names}, ours - packages

    return imported


def below(modules, *packages):
    return {name for name in modules if name.startswith(packages)}


def test_a_full_render(imports):
    libraries, ours = imports()
    assert "attrs" in libraries
    assert libraries & (NEVER | {"hashlib", "shutil"}) == set()
    assert below(ours, "editor", "engine", "inventory", "reach", "runtimes", "shell", "solver") == set()
    assert below(ours, "cli.commands") == {"cli.commands.render"}
    operations = {name.removeprefix("render.") for name in below(ours, "render")}
    assert operations == {"output_folder", "render"}


def test_an_unchanged_render(imports):
    imports()
    libraries, ours = imports()
    assert libraries & (HEAVY | NEVER) == set()
    assert ours == FOR_THE_CACHE


def test_an_unchanged_exec(imports):
    argv = "exec", "e", "--", "true", "run", "helper", "go"
    imports(*argv)
    libraries, ours = imports(*argv)
    assert libraries & (HEAVY | NEVER) == set()
    assert ours == FOR_THE_CACHE | {"cli.launch", "runtimes.contenox.entry_points"}


@pytest.mark.parametrize("line", ["go test ./...", "cd src && ls *.py 2>&1 | tail -3"])
def test_an_unchanged_hook(ws, imports, line):
    call = {"tool_name": "Bash", "tool_input": {"command": line}}
    event = json.dumps({"hook_event_name": "PreToolUse", "cwd": str(ws.root), **call})
    imports("hook", "claude-code", "e", given=event)
    libraries, ours = imports("hook", "claude-code", "e", given=event)
    assert "runtimes.hooks.judge_line" in ours
    assert libraries & (NEVER | HEAVY - {"typing"}) == set()
    assert below(ours, "cli.commands", "editor", "inventory", "project", "resolve", "shell.line", "solver") == set()
