"""Work with paths as text. An unchanged render imports this module, so it must import next to nothing."""

import os


def ancestors(folder: str) -> list[str]:
    """Return the folder itself, then each one above it."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


def shown_from(folder: str, path: str) -> str:
    """Return a path relative to the folder if it is below it, so that a terminal or an editor can follow it."""
    return os.path.relpath(path, folder) if is_inside(path, folder) else path
