"""Run a command in a sandbox, and end as it did.

This comes before every command of a confined agent, so it can start from a saved profile without loading the
workspace: from the cache while no file has changed, or, as one of contenox's stand-ins, from what `exec` saved.
"""

import os
import signal
import sys
from collections.abc import Sequence

from contenox_render.cli.cache import HomeEntry
from contenox_render.cli.launch import split_at_separator
from contenox_render.emit.sandbox import Profile
from contenox_render.enforce.sandbox.run import run_confined
from contenox_render.model.diagnostic import Diagnostic, Invalid


def _print(diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        from contenox_render.cli.console import Console

        with Console() as console:
            console.diagnostics(diagnostics)
        sys.stderr.flush()


def run_and_report(profile: Profile, command: Sequence[str], cwd: str) -> int:
    """Return the command's exit code. If a signal to us ended it, we end by that signal too, as a shell expects."""
    try:
        confined = run_confined(profile, command, cwd, os.environ)
    except Invalid as invalid:
        _print(invalid.diagnostics)
        return 2
    _print(confined.remarks)
    if confined.signal_number:
        signal.signal(confined.signal_number, signal.SIG_DFL)
        signal.raise_signal(confined.signal_number)
    return confined.exit_code


def cache_entry(argv: list[str]) -> HomeEntry:
    """The command plays no part, so it is neither in the key nor on the disk."""
    return HomeEntry(("sandbox", split_at_separator(argv)[0], os.getcwd()))


def run_if_unchanged(argv: list[str]) -> int | None:
    """Run `sandbox POLICY -- COMMAND` with the last run's profile. Return None if that has to be compiled anew."""
    command = split_at_separator(argv)[1]
    if not command or (last := cache_entry(argv).recall()) is None:
        return None
    saved_profile, cwd = last
    return run_and_report(Profile.from_json(saved_profile), command, cwd)


def _run_as_stand_in(folder: str, command: list[str]) -> int:
    # Inside, a program finds the real programs: it is confined already.
    os.environ["PATH"] = os.pathsep.join(each for each in os.get_exec_path() if each != os.path.join(folder, "bin"))
    with open(os.path.join(folder, "profile.json"), encoding="ascii") as stream:
        profile = Profile.from_json(stream.read())
    return run_and_report(profile, command, os.getcwd())


if __name__ == "__main__":
    sys.exit(_run_as_stand_in(sys.argv[1], sys.argv[2:]))
