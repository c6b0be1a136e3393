"""The sandbox's engine: its settings, where it is, and what to do when it cannot start."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from typing import NoReturn

from contenox_render.emit.sandbox import Profile, has_wildcard
from contenox_render.files.paths import ancestors, is_inside, is_within
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import clip, listing
from contenox_render.report import Document
from contenox_render.runtimes.sandbox.git import trusted_environment
from contenox_render.runtimes.sandbox.layout import Layout

INSTALL_SRT = "npm install -g @anthropic-ai/sandbox-runtime"
_OLDEST_NODE = 22
_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat", "rg": "ripgrep", "bash": "bash"}
_TRIAL_SECONDS = 20
_NAMESPACE_HELP = """\
on Ubuntu 24.04 and later, give bwrap an AppArmor profile that allows `userns`, or run
  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
in a container, start it with --security-opt seccomp=unconfined --security-opt systempaths=unconfined
elsewhere, check that the sysctl user.max_user_namespaces is not 0"""


def _entries(paths: Iterable[str]) -> list[str | Document]:
    """A path that holds a wildcard's character has to say that it is no glob."""
    return [{"path": path, "literal": True} if has_wildcard(path) or "]" in path else path for path in paths]


def srt_settings(layout: Layout) -> Document:
    """Return a layout as the content of a file for `srt --settings`."""
    # srt mounts a readable folder over a writable one inside it. To deny the inner one makes it mount that once more.
    covered = [path for path in layout.writable if any(is_inside(path, each) for each in layout.readable)]
    return {
        "network": {"allowedDomains": list(layout.profile.hosts), "deniedDomains": [], "allowLocalBinding": True},
        "filesystem": {
            "denyRead": _entries((layout.profile.home, *layout.hidden, *covered)),
            "allowRead": _entries(layout.readable),
            "allowWrite": _entries(layout.writable),
            "denyWrite": _entries(layout.read_only),
        },
        "credentials": {
            "envVars": [{"name": name, "mode": "deny"} for name in layout.credentials if name.isidentifier()]
        },
    }


def _refuse(message: str, help: str) -> NoReturn:
    raise Invalid(error("sandbox", None, f"the sandbox cannot start: {message}", help))


class Engine:
    """The programs that confine a command. They run unconfined, so none is taken from where a command can write."""

    def __init__(self, profile: Profile, environment: Mapping[str, str]) -> None:
        self._profile, self._whole_path = profile, environment.get("PATH", os.defpath)
        self.environment = trusted_environment(environment, profile.changeable)

    def _find(self, program: str) -> str | None:
        path = shutil.which(program, path=self.environment["PATH"])
        return None if path is None or is_within(os.path.realpath(path), self._profile.changeable) else path

    def srt(self) -> str:
        """Return the path of `srt`. Raises `Invalid` if there is none."""
        if sys.platform not in ("linux", "darwin"):
            _refuse("it runs on Linux and macOS only", "on Windows, use WSL 2")
        if path := self._find("srt"):
            return path
        if shutil.which("srt", path=self._whole_path):
            _refuse("srt lies where a confined command could replace it", f"install it elsewhere: {INSTALL_SRT}")
        _refuse("srt is not on PATH", f"with Node {_OLDEST_NODE} or later, run: {INSTALL_SRT}")

    def files_needed_inside(self) -> list[str]:
        """Return what the engine itself runs inside the sandbox, which home would hide if it is installed there."""
        srt = os.path.realpath(self.srt())
        needed = [folder for folder in ancestors(srt) if os.path.basename(folder) == "sandbox-runtime"][:1]
        for path in filter(None, map(self._find, ("socat", "bash"))):
            real = os.path.realpath(path)
            needed += [path, real, os.path.join(os.path.dirname(os.path.dirname(real)), "lib")]
        return [path for path in needed if is_within(path, [self._profile.home])]

    def _output(self, *command: str) -> tuple[int, str]:
        try:
            done = subprocess.run(
                command, env=self.environment, cwd=os.sep, input=b"", capture_output=True, timeout=_TRIAL_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as fault:
            return 1, str(fault)
        return done.returncode, (done.stdout + done.stderr).decode(errors="replace").strip()

    def check_helpers(self, *programs: str) -> None:
        """Raise `Invalid` if Linux lacks one of these programs, or refuses bubblewrap its namespaces."""
        if sys.platform != "linux":
            return
        if missing := [program for program in programs if not self._find(program)]:
            packages = " ".join(_PACKAGES[program] for program in missing)
            verb = "is" if len(missing) == 1 else "are"
            _refuse(f"{listing(missing)} {verb} not on PATH", f"on Debian or Ubuntu, run: sudo apt install {packages}")
        trial = ("--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc")
        exit_code, said = self._output("bwrap", *trial, "/bin/sh", "-c", ":")
        if exit_code:
            _refuse(f"this system does not let bubblewrap make user namespaces ({clip(said, 200)})", _NAMESPACE_HELP)

    def explain_failure(self, said: str) -> NoReturn:
        """Raise `Invalid` with the remedy for an `srt` that ended before it started the command."""
        version = re.match(r"v(\d+)", self._output("node", "--version")[1]) if self._find("node") else None
        if version is None or int(version[1]) < _OLDEST_NODE:
            found = f"is version {version[1]}" if version else "is not on PATH"
            _refuse(f"srt needs Node {_OLDEST_NODE} or later, and node {found}", "install it from nodejs.org")
        self.check_helpers("bwrap", "socat", "rg", "bash")
        if re.search(r"namespace|[ug]id.map|setgroups", said):
            _refuse("this system does not let srt make a second user namespace", _NAMESPACE_HELP)
        if "bwrap arguments" in said:
            _refuse("there are too many files to hide one by one", "deny the folder that holds them, or delete them")
        last_line = said.strip().rpartition("\n")[2]
        _refuse(f"srt failed: {clip(last_line, 300) or 'it gave no reason'}", f"try its latest version: {INSTALL_SRT}")
