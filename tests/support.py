"""A workspace on disk, and the command run in it."""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import contenox_render
from contenox_render.cli.main import main
from contenox_render.files.disk import Disk
from contenox_render.project import Project

REPOSITORY = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "contenox_render"]
CONFIG = ".contenox/agents.toml"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def transcript(self):
        """The exit code and both streams, for a snapshot."""
        text = f"exit {self.code}\n{self.out}" + (f"stderr:\n{self.err}" if self.err else "")
        text = text.replace(os.path.dirname(os.getcwd()), "<scratch>")
        return re.sub(r'[^\s"]*/shipped/', "<shipped>/", text)  # Both paths differ from one run to the next.


def deny_rule(glob, tools="local_fs"):
    return f'{{ tools = "{tools}", tool = "*", when_key = "path", when_op = "glob", when_value = "{glob}" }}'


class Sandbox:
    def __init__(self, folder):
        self.root, self.home = folder / "project", folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.generated = self.root / ".contenox/.generated"

    def write(self, name, content):
        path = self.home / name[2:] if name.startswith("~/") else self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def config(self, text):
        return self.write(CONFIG, dedent(text).lstrip("\n"))

    def agent(self, name="helper", fields="", body="Help.", path=None):
        lines = "".join(f"{line}\n" for line in dedent(fields).strip("\n").splitlines())
        text = f"---\nname: {name}\ndescription: About {name}\n{lines}---\n{body}\n"
        return self.write(path or f".contenox/agents/{name}.md", text)

    def run(self, *argv):
        """In this process, which is quick. `spawn` is for what only a real process shows."""
        out, err = (io.TextIOWrapper(io.BytesIO()) for _ in range(2))
        with redirect_stdout(out), redirect_stderr(err):
            code = main([str(word) for word in argv])
        out.flush()
        err.flush()
        return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def spawn(self, *argv, **options):
        done = subprocess.run([*COMMAND, *argv], capture_output=True, encoding="utf-8", timeout=120, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    def project(self, **options):
        where = {"start": str(self.root), "home": str(self.home), "working_folder": str(self.root)}
        return Project(**(where | {"fs": Disk(), "environment": {}} | options))

    def document(self, file_name, **options):
        return json.loads(contenox_render.load(self.root, **options).files()[file_name])

    def policy(self, name, **options):
        return self.document(f"hitl-policy-{name}.json", **options)

    def tasks(self, name="helper", **options):
        return {task["id"]: task for task in self.document(f"chain-agent-{name}.json", **options)["tasks"]}

    def diagnostics(self, **options):
        """(severity, code, line) for each, whether or not the workspace loads."""
        try:
            found = contenox_render.load(self.root, **options).diagnostics
        except contenox_render.InvalidInput as invalid:
            found = invalid.diagnostics
        return [(each.severity, each.code, each.line) for each in found]

    def git(self, *argv):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.run(
            ["git", *identity, *argv], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "state")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
