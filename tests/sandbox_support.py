"""A project in a scratch home, with made-up secrets, and commands confined in it by the real engines."""

import os
import shutil
import subprocess
import sys

import pytest

from support import COMMAND

SECRET = "made-up-secret-7"
ENVELOPE = """
[envelopes.e]
extends = "auto_edit"
shell = "allow"
files.read = { grant = "allow", deny_paths = ["**/payroll/**", "hr/private/**"], approve_paths = ["**/{*.pem,.env*}"] }
files.write = { grant = "allow", deny_paths = ["{**/.git/**,.git/**}", "vendor/**", "VERSION", "**/*.lock"] }
[sandbox.e]
"""

needs_srt = pytest.mark.skipif(not shutil.which("srt") or sys.platform != "linux", reason="needs srt, on Linux")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def move_to(ws, folder, monkeypatch):
    """Make another folder the workspace."""
    ws.root = folder
    folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder)


def committed_shop(ws, monkeypatch):
    """A fixture: a committed project in home, with secrets in it and beside it."""
    move_to(ws, ws.home / "shop", monkeypatch)
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "GIT_CONFIG_GLOBAL", "CARGO_HOME", "GOMODCACHE", "GOPATH"):
        monkeypatch.delenv(name, raising=False)
    ws.config(ENVELOPE)
    ws.write(".contenox/workspace.id", '{"id":"0"}')
    for name in ("src/app.py", ".env.example", "payroll/README", "VERSION", "vendor/lib.py"):
        ws.write(name, "public\n")
    ws.commit()
    for name in (".env", "deploy/site.pem", "payroll/may.csv", "hr/private/a.txt", "~/.ssh/id_rsa", "~/notes/a.txt"):
        ws.write(name, SECRET)
    ws.write("~/.gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\n")
    return ws


def move_to_a_part(shop, monkeypatch):
    """Make a committed subfolder of the project the workspace."""
    move_to(shop, shop.root / "part", monkeypatch)
    shop.config(ENVELOPE.replace("hr/private", "**/private"))
    shop.write(".contenox/workspace.id", '{"id":"1"}')
    shop.write("src/app.py", "")
    shop.git("add", ".")
    shop.git("commit", "-qm", "Part")


def confined(ws, line, **options):
    """Run a shell line in the sandbox of the envelope `e`."""
    return ws.spawn("sandbox", "e", "--", "sh", "-c", line, **options)


def start_confined(line, **options):
    """Start a line that first prints `ready`, and return once it has."""
    process = subprocess.Popen(
        [*COMMAND, "sandbox", "e", "--", "sh", "-c", line], stdout=subprocess.PIPE, text=True, **options
    )
    assert process.stdout.readline() == "ready\n"
    return process


def script(ws, name, text):
    path = ws.write(name, f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def with_on_path(folder):
    return os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def names_in(folder):
    """Unlike `rglob`, `os.walk` bears with a folder that is removed meanwhile."""
    paths = (os.path.join(top, name) for top, folders, files in os.walk(folder) for name in (*folders, *files))
    return {os.path.relpath(path, folder) for path in paths}
