"""Where we keep, in home, what belongs to one workspace: the hook's log, stand-ins, plugin folders.

It is all under one folder, so that `--remove` can delete it. The hook imports this module before every tool call.
"""

import os

from contenox_render.files.disk import light_digest
from contenox_render.read.places import STATE_FOLDER

STATES_FOLDER = ".render-state"


def state_folder(home: str, workspace: str) -> str:
    """Return the folder in home for a workspace, given its real path. The folder may not exist yet."""
    return os.path.join(home, STATE_FOLDER, STATES_FOLDER, light_digest(os.fsencode(workspace)).hex()[:16])
