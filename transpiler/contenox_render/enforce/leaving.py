"""Delete what we keep in home for a workspace, once it has no export and no installed copy."""

import os
import shutil
from contextlib import suppress

from contenox_render.project import Project
from contenox_render.read.home_state import STATES_FOLDER, state_folder
from contenox_render.read.installed import installed_policies
from contenox_render.read.places import CACHE_FOLDER, STATE_FOLDER
from contenox_render.runtimes.claude_sandbox import SCRIPTS_FOLDER
from contenox_render.runtimes.exports import exports_of


def forget_workspace(home: str, workspace: str) -> None:
    """Delete a workspace's log, stand-ins and launch settings, and the cache, whose entries name no workspace."""
    ours = os.path.join(home, STATE_FOLDER)
    for folder in (state_folder(home, workspace), os.path.join(ours, CACHE_FOLDER)):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        os.rmdir(os.path.join(ours, STATES_FOLDER))
    # The sandbox's scripts are shared by all workspaces.
    if not os.path.exists(os.path.join(ours, STATES_FOLDER)):
        shutil.rmtree(os.path.join(home, SCRIPTS_FOLDER), ignore_errors=True)


def forget_workspace_if_unused(project: Project) -> None:
    """Forget the project's workspace, unless an export or an installed copy still needs what is kept for it."""
    if not exports_of(project) and not installed_policies(project.places):
        forget_workspace(project.places.real_home, project.places.workspace)
