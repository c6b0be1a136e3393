"""Repeating the last render's words. This module runs before any other work, so it must import next to nothing."""

import os
import sys

from contenox_render.cli.cache import CacheEntry
from contenox_render.read.places import CACHE_FOLDER, Places, home_folder
from contenox_render.syntax.disk import Disk


def _entry(argv: list[str], places: Places) -> CacheEntry:
    return CacheEntry(places.state(CACHE_FOLDER), "last-render", (argv, os.getcwd()))


def repeat_render(argv: list[str]) -> int | None:
    """The exit code, once the last run's words are printed; or None if there is work to do."""
    try:
        start = argv[argv.index("-C") + 1] if "-C" in argv else "."
        places = Places(os.path.abspath(start), Disk(), home_folder(), "--no-home" not in argv)
        last = _entry(argv, places).recall()
    except (OSError, IndexError):
        return None
    if last is None:
        return None
    out, err, exit_code = last
    sys.stderr.write(err)
    sys.stdout.write(out)
    return int(exit_code)


def remember_render(argv: list[str], disk: Disk, places: Places, out: str, err: str, exit_code: int) -> None:
    if os.path.isdir(places.state()):
        _entry(argv, places).remember(disk, (out, err, exit_code))
