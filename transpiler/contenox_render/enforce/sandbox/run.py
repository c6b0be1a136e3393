"""Run one command in a profile, through `srt`."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from attrs import evolve

from contenox_render.emit.json_bytes import json_bytes
from contenox_render.emit.sandbox import Profile
from contenox_render.enforce.sandbox.engine import Engine, srt_settings
from contenox_render.enforce.sandbox.placeholders import Journal, git_redirects
from contenox_render.enforce.sandbox.process import Supervisor
from contenox_render.files.paths import ancestors, is_within
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, warning
from contenox_render.model.text import quote
from contenox_render.read.home_state import state_folder
from contenox_render.runtimes.sandbox.environment import (
    cache_exports,
    git_excludes,
    git_exports,
    global_git_config,
    link_commands,
)
from contenox_render.runtimes.sandbox.layout import ASIDE_SUFFIX, Layout, check_home, lay_out, settled_path

# The engine's sockets go here. Their paths have to be short, and outside home.
_SOCKETS_FOLDER = "/tmp"


class Confined(NamedTuple):
    """How a confined command ended."""

    exit_code: int
    signal_number: int
    """If it is not 0, we were sent this signal, and it ended the command."""
    remarks: list[Diagnostic]
    """What the sandbox kept from a command that failed, and which key would open it."""


def _journal_folder(home: str, workspace: str) -> str:
    return os.path.join(state_folder(home, workspace), "sandbox")


def _scratch_path(home: str, workspace: str) -> str:
    return os.path.join(home, ".cache", "contenox-render", "sandbox", os.path.basename(state_folder(home, workspace)))


def forget_sandbox(home: str, workspace: str) -> None:
    """Remove a workspace's sandbox caches, and any placeholder that a crash left in it. Both paths are real."""
    if os.path.isdir(journal := _journal_folder(home, workspace)):
        Journal(journal).finish()
    scratch = _scratch_path(home, workspace)
    for folder, names, _ in os.walk(scratch):
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path):
                with suppress(OSError):
                    os.chmod(path, 0o700)  # Go makes its module cache read-only.
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        for folder in ancestors(scratch)[1:4]:
            os.rmdir(folder)


def _scratch_folder(profile: Profile) -> str:
    """Make the folder that a workspace's confined commands share for caches and temporary files."""
    named = _scratch_path(profile.home, profile.workspace)
    if (folder := settled_path(named, profile.changeable)) is None:
        raise Invalid(
            error("sandbox", None, f"{quote(named)} lies behind a link that a command can change", "remove it")
        )
    for name in ("tmp", "caches"):
        os.makedirs(os.path.join(folder, name), mode=0o700, exist_ok=True)
    return folder


class _Run:
    """The files of one run. A command can read those in `folder`, and no other command can change them."""

    def __init__(self, profile: Profile, environment: Mapping[str, str], state: str) -> None:
        self.profile, self.environment = profile, environment
        self.engine = Engine(profile, environment)
        self.srt = self.engine.srt()
        self.journal = Journal(state)
        self.tmp, self.caches = (os.path.join(_scratch_folder(profile), name) for name in ("tmp", "caches"))
        name = f"run-{os.urandom(8).hex()}"
        self.folder = os.path.join(state, name)
        self.script = os.path.join(self.folder, "start", "script")
        """It deletes itself, which tells us that the engine got as far as the command."""
        sockets = _SOCKETS_FOLDER if os.access(_SOCKETS_FOLDER, os.W_OK) else tempfile.gettempdir()
        self.sockets = os.path.join(sockets, f"contenox-render-{name}")

    def _save(self, name: str, content: str | bytes) -> str:
        with open(os.path.join(self.folder, name), "wb") as stream:
            stream.write(os.fsencode(content))
        return stream.name

    def _script(self, layout: Layout, placeholders: list[str], command: Sequence[str], cwd: str) -> Iterator[str]:
        """The command is in a script because the engine would quote it three times over, which limits its size."""
        yield f"PATH=$PATH:/bin rm -f {shlex.quote(self.script)}"
        for name, value in self.environment.items():
            if self.engine.environment.get(name) != value and name not in layout.credentials and name.isidentifier():
                yield f"export {name}={shlex.quote(value)}"
        # A pager would wait for keys on a terminal that it cannot open.
        yield f"export TMPDIR={shlex.quote(self.tmp)} PAGER=cat GIT_PAGER=cat"
        yield from link_commands(layout.home_links)
        yield from cache_exports(self.profile, self.environment, shlex.quote(self.caches))
        excludes = self._save("exclude", git_excludes(layout.git_ignores, layout.top, (*layout.hidden, *placeholders)))
        config = self._save("gitconfig", global_git_config(layout.git_settings))
        yield from git_exports(shlex.quote(config), shlex.quote(excludes))
        yield f"cd {shlex.quote(cwd)} && exec {shlex.join(command)}\n"

    def prepare(self, command: Sequence[str], cwd: str) -> tuple[Layout, list[str]]:
        """Write the files of the run. Return its layout, and the words that start the engine."""
        for folder in (self.folder, os.path.dirname(self.script), self.sockets):
            os.mkdir(folder, 0o700)
        for path in self.profile.writable:
            if not os.path.lexists(path) and settled_path(path, self.profile.changeable):
                with suppress(OSError):
                    os.makedirs(path)  # The engine skips a folder that is missing.
        layout = lay_out(self.profile, self.environment, self.journal.link_targets(self.profile))
        layout = evolve(
            layout,
            readable=[*layout.readable, self.folder, *self.engine.files_needed_inside()],
            writable=[*layout.writable, self.tmp, self.caches, os.path.dirname(self.script)],
            read_only=[*layout.read_only, *git_redirects(layout)],
        )
        if is_within(cwd, [self.profile.home]) and not is_within(cwd, (*layout.readable, *layout.writable)):
            message = f"the current folder, {quote(cwd)}, is hidden in the sandbox"
            raise Invalid(error("sandbox", None, message, "start the command in the workspace"))
        script = self._save(self.script, "\n".join(self._script(layout, self.journal.prepare(layout), command, cwd)))
        settings = self._save("settings.json", json_bytes(srt_settings(layout)))
        return layout, [self.srt, "--settings", settings, "--", "/bin/sh", "-c", f". {shlex.quote(script)}", "sandbox"]

    def has_started(self) -> bool:
        return not os.path.exists(self.script)

    def clean_up(self) -> list[str]:
        """Return the protected links that had to be put back."""
        for folder in (self.folder, self.sockets):
            shutil.rmtree(folder, ignore_errors=True)
        return self.journal.finish()


def run_confined(
    profile: Profile, command: Sequence[str], cwd: str, environment: Mapping[str, str], *, quiet: bool = False
) -> Confined:
    """Run a command with our own streams, or with none if `quiet`. Raises `Invalid` if the engine cannot start it."""
    check_home(profile)
    run = _Run(profile, environment, _journal_folder(profile.home, profile.workspace))
    supervisor = Supervisor(run.clean_up, quiet=quiet)
    try:
        layout, argv = run.prepare(command, cwd)
        for_engine = {name: value for name, value in run.engine.environment.items() if name not in layout.credentials}
        # The engine starts outside the workspace, where it would put placeholders of its own.
        ending = supervisor.run(argv, run.folder, for_engine | {"TMPDIR": run.sockets}, run.has_started)
        has_started = run.has_started()
    finally:
        restored = run.clean_up()
        supervisor.release()
    remarks = []
    for link in restored:
        message = f"the link {quote(profile.written(link))} is protected, but was replaced; it is back as it was"
        remarks.append(warning("sandbox", None, message, f"what took its place now ends in {ASIDE_SUFFIX}-…"))
    if ending.exit_code and not ending.signal_number:
        if not has_started:
            run.engine.explain_failure(ending.output)
        from contenox_render.enforce.sandbox.hints import hints

        remarks += hints(layout, command, cwd, ending.output, environment)
    return Confined(ending.exit_code, ending.signal_number, remarks)
