"""Find the workspace, the home folder and the shipped data.

An unchanged render imports this module, so it must import next to nothing.
"""

import os
import sys

from contenox_render.files.disk import FILE
from contenox_render.files.paths import ancestors, is_inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contenox_render.files.file_system import FileSystem

STATE_FOLDER = ".contenox"
CONFIG_NAME = "agents.toml"
MARKER_NAME = "workspace.id"
CACHE_FOLDER = ".render-cache"
# Nothing can be read or made below a device, so with no home every lookup there fails and no stray folder appears.
NO_HOME = os.path.join(os.path.abspath(os.devnull), "no-home")
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def shipped_file(name: str) -> str:
    """Return the path of a file in `shipped/`, which is inside the package in a wheel and at the top of a checkout."""
    top = PACKAGE_FOLDER
    if not os.path.isdir(os.path.join(top, "shipped")):
        top = os.path.dirname(os.path.dirname(top))
    return os.path.join(top, "shipped", name)


def home_folder() -> str:
    """Return the user's home folder, or `NO_HOME` if HOME is empty or relative, or the account has none."""
    home = os.path.expanduser("~")
    return os.path.abspath(home) if os.path.isabs(home) and os.environ.get("HOME") != "" else NO_HOME


def ignores_case(folder: str) -> bool:
    """Return whether the disk under a folder takes `.env` and `.ENV` for one file, as a default Mac's does."""
    try:
        names = os.listdir(folder)
    except OSError:
        names = []
    # A name that the folder does not list, yet that exists, is another spelling of one that it does.
    listed = set(names)
    for name in names:
        if name.isascii() and name.swapcase() not in listed:
            return os.path.lexists(os.path.join(folder, name.swapcase()))
    return sys.platform in ("darwin", "win32")


class Places:
    """The folders that one run reads. `home` is None when it is left out, or is the workspace itself."""

    def __init__(
        self, start: str, fs: "FileSystem", home: str, use_home: bool, workspace: str | None = None, revision: str = ""
    ) -> None:
        """Find the workspace from `start`, unless `workspace` names it. `revision` goes before every label."""
        self.fs, self.use_home, self.revision = fs, use_home, revision
        self.start = fs.real(start)
        self.real_home = real_home = fs.real(home)
        """Where the runtime enforces from, whether or not home is read."""
        self.above = [folder for folder in ancestors(self.start) if folder != real_home]
        candidates = ancestors(self.start) if use_home else self.above
        marked = (folder for folder in candidates if self.has(folder, MARKER_NAME))
        self.workspace = workspace or next(marked, self.start)
        self.home = home if use_home and real_home != self.workspace else None

    @property
    def ignores_case(self) -> bool:
        """Whether the workspace's disk ignores letter case. It is the real disk's answer, whatever `fs` shows."""
        return ignores_case(self.workspace)

    def has(self, root: str, name: str) -> bool:
        """Return whether a root's `.contenox/` holds a file of this name."""
        return self.fs.kind(os.path.join(root, STATE_FOLDER, name)) == FILE

    def state(self, *names: str) -> str:
        """Return a path in the workspace's `.contenox/`."""
        return os.path.join(self.workspace, STATE_FOLDER, *names)

    @property
    def roots(self) -> list[str]:
        """The workspace, then home if it is read."""
        return [self.workspace, self.home] if self.home else [self.workspace]

    def label(self, path: str) -> str:
        """Name a path in a way that is the same on every machine, where there is one."""
        revision = f"{self.revision}:" if self.revision else ""
        for root in self.roots:
            if is_inside(path, root):
                # Home itself is the workspace where no project is marked. Its files must not pass for a project's.
                prefix = "" if root == self.workspace != self.real_home else "~/"
                return revision + prefix + path[len(root) :].lstrip(os.sep).replace(os.sep, "/")
        return revision + path
