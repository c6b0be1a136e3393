"""Finding the workspace, the home directory and the shipped defaults.

An unchanged render imports this module, so it must import next to nothing.
"""

import os

from contenox_render.syntax.disk import FILE, Disk
from contenox_render.syntax.paths import ancestors, is_inside

STATE_FOLDER = ".contenox"
CONFIG_NAME = "agents.toml"
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def shipped_file(name: str) -> str:
    """A wheel carries `shipped/` inside the package; a checkout keeps it at the top."""
    top = PACKAGE_FOLDER
    if not os.path.isdir(os.path.join(top, "shipped")):
        top = os.path.dirname(os.path.dirname(top))
    return os.path.join(top, "shipped", name)


def home_folder() -> str:
    return os.path.abspath(os.path.expanduser("~"))


class Places:
    """The folders that one run reads. `home` is None when it is left out, or is the workspace itself."""

    def __init__(self, start: str, use_home: bool = True, disk: Disk | None = None) -> None:
        self.disk = disk or Disk()
        self.start = self.disk.real(os.path.abspath(start))
        self.use_home = use_home
        home = home_folder()
        real_home = self.disk.real(home)
        self.above = [folder for folder in ancestors(self.start) if folder != real_home]
        candidates = ancestors(self.start) if use_home else self.above
        self.workspace = next((folder for folder in candidates if self.has(folder, "workspace.id")), self.start)
        self.home = home if use_home and real_home != self.workspace else None

    def has(self, root: str, name: str) -> bool:
        return self.disk.kind(os.path.join(root, STATE_FOLDER, name)) == FILE

    def state(self, *names: str) -> str:
        """A path in the workspace's `.contenox/`."""
        return os.path.join(self.workspace, STATE_FOLDER, *names)

    @property
    def roots(self) -> list[str]:
        """Strongest first."""
        return [self.workspace, self.home] if self.home else [self.workspace]

    def label(self, path: str) -> str:
        """A name for a path that does not depend on the machine, where there is one."""
        for root, prefix in zip(self.roots, ("", "~/"), strict=False):
            if is_inside(path, root):
                return prefix + path[len(root) :].lstrip(os.sep).replace(os.sep, "/")
        return path
