"""Run a command in a sandbox and end as it did. As a program, this is what each of contenox's stand-ins starts.

It has to stand alone: a stand-in takes its profile as `exec` saved it, and loads no workspace.
"""

import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence

from contenox_render.cli.console import Console
from contenox_render.emit.sandbox import PathRule, Profile
from contenox_render.enforce.sandbox_run import run_confined
from contenox_render.model.diagnostic import Invalid


def run_and_report(
    console: Console, profile: Profile, command: Sequence[str], cwd: str, environment: Mapping[str, str]
) -> int:
    """Return the command's exit code. If a signal to us ended it, we end by that signal too, as a shell expects."""
    confined = run_confined(profile, command, cwd, environment)
    console.diagnostics(confined.remarks)
    if confined.signal_number:
        sys.stderr.flush()
        signal.signal(confined.signal_number, signal.SIG_DFL)
        signal.raise_signal(confined.signal_number)
    return confined.exit_code


def _saved_profile(folder: str) -> Profile:
    with open(os.path.join(folder, "profile.json"), encoding="ascii") as stream:
        fields = json.load(stream)
    for name, value in fields.items():
        if isinstance(value, list):
            fields[name] = tuple(PathRule(*each) if isinstance(each, list) else each for each in value)
    return Profile(**fields)


def _main(folder: str, command: list[str]) -> int:
    # Inside, a program finds the real programs: it is confined already.
    path = [each for each in os.get_exec_path() if each != os.path.join(folder, "bin")]
    environment = {**os.environ, "PATH": os.pathsep.join(path)}
    with Console() as console:
        try:
            return run_and_report(console, _saved_profile(folder), command, os.getcwd(), environment)
        except Invalid as invalid:
            console.errors(invalid.diagnostics)
            return 2


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1], sys.argv[2:]))
