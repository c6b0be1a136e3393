"""Work with paths as text. An unchanged render imports this module, so it must import next to nothing."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def ancestors(folder: str) -> list[str]:
    """Return the folder itself, then each one above it."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


def is_within(path: str, folders: "Iterable[str]") -> bool:
    """Return whether a path is one of these files or folders, or lies in one."""
    return any(path == folder or is_inside(path, folder) for folder in folders)


def shown_from(folder: str, path: str) -> str:
    """Return a path relative to the folder if it is below it, so that a terminal or an editor can follow it."""
    return os.path.relpath(path, folder) if is_inside(path, folder) else path
