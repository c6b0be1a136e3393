"""What `exec` does for a sandbox: check that the engine starts, and give contenox a stand-in for each program.

contenox starts only the programs of `_allowed_commands`, and looks them up on PATH. So a folder goes first on PATH,
with a script of each name that starts the real program in the sandbox.
"""

import os
import shlex

from contenox_render.emit.sandbox import Profile
from contenox_render.enforce.sandbox.engine import Engine
from contenox_render.files.disk import light_digest
from contenox_render.files.locking import locked
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.read.home_state import state_folder
from contenox_render.runtimes.contenox.entry_points import EntryPoint
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_COMMANDS, ALLOWED_DIR
from contenox_render.runtimes.sandbox.layout import check_home
from contenox_render.runtimes.sandbox.profile import allowed_programs, profile_of, shell_accesses
from contenox_render.runtimes.sandbox.switch import linked_settings, own_python

_STAND_IN_MODULE = "contenox_render.cli.sandboxed"


def _try_srt(profile: Profile, project: Project) -> None:
    """Run a command that does nothing, in this very profile."""
    from contenox_render.enforce.sandbox.run import run_confined

    run_confined(profile, ["/bin/sh", "-c", ":"], profile.workspace, project.environment, quiet=True)


def check_engine(project: Project, name: str, runtime: str) -> None:
    """Raise `Invalid`, with the remedy, if the policy has a sandbox whose engine cannot start under this runtime."""
    if (profile := profile_of(project, name)) is None:
        return
    check_home(profile)
    if fault := linked_settings(profile.workspace):
        raise Invalid(error("sandbox", None, *fault.split(": ", 1)))
    if runtime == "claude-code":
        Engine(profile, project.environment).check_helpers("bwrap", "socat")
    else:
        _try_srt(profile, project)


def _check_no_escape(project: Project, name: str, entry_point: EntryPoint) -> None:
    if entry_point.is_session:
        message = f"{quote(name)} has a sandbox, but under `{entry_point.name}` the client starts commands, outside it"
        raise Invalid(error("sandbox", None, message, "use `run` or `mission fire`, or a policy with no sandbox"))
    shell = SHELL_TOOL[0]
    for access in shell_accesses(project):
        programs, stated = access.entries(shell, ALLOWED_COMMANDS), access.stated(shell, ALLOWED_COMMANDS)
        origin = stated.origin if stated else None
        if not programs:
            message = f"{ALLOWED_COMMANDS} is empty for an agent here, so a command would escape the sandbox"
            raise Invalid(error("sandbox", origin, message, f"list the programs under [tools_policies.{shell}]"))
        if path := next((each for each in programs if os.sep in each or each in (os.curdir, os.pardir)), None):
            message = f"{ALLOWED_COMMANDS} names the path {quote(path)}, which would run outside the sandbox"
            raise Invalid(
                error("sandbox", origin, message, "write the program's name alone, and put its folder on PATH")
            )
        if folder := access.stated(shell, ALLOWED_DIR) if access.value(shell, ALLOWED_DIR) else None:
            message = f"{ALLOWED_DIR} of {shell} would refuse every command, as each is started by a script in home"
            raise Invalid(error("sandbox", folder.origin, message, "remove it: the sandbox confines the commands"))
    trusted = project.build().enforced_policy(name).trusted_binaries or {}
    if stated_trust := next((each for each in trusted.values() if each.value), None):
        message = "trusted_binaries would turn down every command, as each is started by a script in home"
        raise Invalid(error("sandbox", stated_trust.origin, message, "remove it: the sandbox confines the commands"))


def _write_stand_ins(profile: Profile, programs: list[str]) -> str:
    """Return the folder of stand-ins. The profile is saved too, so no later edit changes a running agent."""
    frozen_profile = profile.to_json()
    digest = light_digest(repr((frozen_profile, programs, own_python())).encode()).hex()[:16]
    top = os.path.join(state_folder(profile.home, profile.workspace), "stand-ins", digest)
    start = shlex.join([*own_python(), "-m", _STAND_IN_MODULE, top])
    files = {f"bin/{name}": f'#!/bin/sh\nexec {start} {shlex.quote(name)} "$@"\n' for name in programs}
    with locked(top):
        os.makedirs(os.path.join(top, "bin"), exist_ok=True)
        for name, text in (files | {"profile.json": frozen_profile}).items():
            # A missing stand-in would let the real program run, so each is replaced whole.
            with open(os.path.join(top, "new"), "wb") as stream:
                stream.write(os.fsencode(text))
            os.chmod(stream.name, 0o500)
            os.replace(stream.name, os.path.join(top, name))
    return os.path.join(top, "bin")


def confine_contenox(project: Project, name: str, entry_point: EntryPoint) -> dict[str, str]:
    """Return the variables under which contenox starts each command in the policy's sandbox: none if it has none.

    Raises `Invalid` if the engine cannot start, or a command could escape.
    """
    if (profile := profile_of(project, name)) is None:
        return {}
    _check_no_escape(project, name, entry_point)
    _try_srt(profile, project)
    programs = allowed_programs(project)
    folder = _write_stand_ins(profile, programs)
    # A lookup passes over a file that cannot be run, as on a disk that is mounted noexec, and finds the real program.
    if os.pathsep in folder or not all(os.access(os.path.join(folder, each), os.X_OK) for each in programs):
        message = f"the scripts in {quote(folder)} cannot be run from PATH, so commands would escape the sandbox"
        raise Invalid(
            error("sandbox", None, message, "set HOME to a folder that allows programs, with no : in its path")
        )
    return {"PATH": os.pathsep.join((folder, project.environment.get("PATH", os.defpath)))}
