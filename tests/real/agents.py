"""Drive the real Claude Code and Copilot CLI through a list of tool calls, with no account and no network.

    run = claude(ws, [("Bash", {"command": "ls"})], policy="dev")     # through `exec dev -- claude`
    assert "README.md" in run.calls[0].text and not run.calls[0].asked

Each skips the test where its program is not on PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from real.scripted_model import TASK
from support import COMMAND

MODEL = Path(__file__).with_name("scripted_model.py")
UNSHARE = (["unshare", "--net"], ["unshare", "--net", "--map-current-user", "--keep-caps"])
SECONDS = 240


class Outcome(NamedTuple):
    text: str | None
    """What the model got back. None if the call was never made."""
    question: str | None
    """What Claude Code put to the person. Copilot has nobody to ask, and refuses the call."""

    @property
    def asked(self):
        return self.question is not None


class Run(NamedTuple):
    calls: list[Outcome]
    code: int
    err: str


@cache
def own_network():
    """The words that start a command in a network namespace of its own, or none where that is not permitted."""
    usable = (words for words in UNSHARE if subprocess.run([*words, "true"], capture_output=True).returncode == 0)
    return next(usable, []) if shutil.which("unshare") else []


@cache
def unpacked_programs():
    """Copilot unpacks itself into each new cache folder, which takes seconds."""
    return tempfile.TemporaryDirectory()


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def drive(ws, command, calls, *, policy, cwd, environment, approve=None):
    # Claude Code's sandbox makes sockets in it, and a socket's path has to be shorter than those of pytest's folders.
    with tempfile.TemporaryDirectory() as temporary:
        return _drive(ws, command, calls, policy, cwd, {"TMPDIR": temporary} | environment, approve)


def _drive(ws, command, calls, policy, cwd, environment, approve):
    # An export runs `contenox-render` by name.
    path = os.pathsep.join((os.path.dirname(sys.executable), os.environ["PATH"]))
    job = {
        "command": [*COMMAND, "exec", policy, "--", *command] if policy else command,
        "cwd": str(ws.root / cwd),
        "environment": {"HOME": str(ws.home), "PATH": path, "SHELL": "/bin/bash"} | environment,
        "calls": calls,
        "approve": approve,
        "own_network": bool(own_network()),
        "timeout": SECONDS,
    }
    done = subprocess.run(
        [*own_network(), sys.executable, MODEL], input=json.dumps(job), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    return Run(
        [Outcome(call.get("text"), call.get("question")) for call in found["calls"]], found["code"], found["err"]
    )


def claude(ws, calls, *, policy=None, options=(), approve=False, cwd=".", env=None):
    """Make `(tool, input)` calls in a trusted workspace. With no policy, only its settings files apply."""
    trusted = {str(ws.root): {"hasTrustDialogAccepted": True}}
    ws.write("~/.claude.json", json.dumps({"hasCompletedOnboarding": True, "projects": trusted}))
    streams = ["--input-format=stream-json", "--output-format=stream-json", "--permission-prompt-tool=stdio"]
    offline = {
        "ANTHROPIC_BASE_URL": "$MODEL_URL",
        "ANTHROPIC_API_KEY": "not-a-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    command = [program("claude"), *options, "--print", "--verbose", *streams]
    return drive(ws, command, calls, policy=policy, cwd=cwd, environment=offline | (env or {}), approve=approve)


def copilot(ws, calls, *, policy=None, options=(), model="claude-sonnet-4.5", cwd=".", env=None):
    """Make `(tool, input)` calls. An export needs `--trust-folder`; the model "gpt-5.4" has apply_patch and rg."""
    offline = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": model,
        "COPILOT_PROVIDER_BASE_URL": "$MODEL_URL/v1",
        "COPILOT_PROVIDER_API_KEY": "not-a-key",
        "XDG_CACHE_HOME": unpacked_programs().name,
    }
    command = [program("copilot"), *options, "--prompt", TASK]
    return drive(ws, command, calls, policy=policy, cwd=cwd, environment=offline | (env or {}))
