"""Repeating the last render's answer when nothing that it looked at has changed.

It is decided by content alone: the options, every input and output, and the tool's own code. This module
runs before any other work, so it must import next to nothing.
"""

import marshal
import os
import sys

from contenox_render.read.places import PACKAGE_FOLDER, Places, home_folder
from contenox_render.report.terminal import wants_colour
from contenox_render.syntax.disk import Disk, digest, read_file

CACHE_FOLDER = ".render-cache"

_ENTRY = "last-render"
_MAX_BYTES = 64 * 2**20
_DIGEST_BYTES = 32
_OUR_CODE = "contenox_render"
# Each of these files states its library's version, or is the library.
_LIBRARIES = ("orjson.orjson", "tomli._parser", "yaml")


def _seal(argv: list[str], folder: str, payload: bytes) -> bytes:
    """Binds an entry to one command line and one folder on one disk, so a copied or committed entry is void."""
    shown = wants_colour(sys.stderr.isatty())
    context = argv, os.getcwd(), home_folder(), shown, sys.version, PACKAGE_FOLDER, os.stat(folder).st_ino
    return digest(ascii(context).encode() + digest(payload))


def replay(argv: list[str]) -> int | None:
    """The exit code, once the last run's words are printed; or None if there is work to do."""
    try:
        start = argv[argv.index("-C") + 1] if "-C" in argv else "."
        folder = Places(os.path.abspath(start), Disk(), home_folder(), "--no-home" not in argv).state(CACHE_FOLDER)
        entry = read_file(os.path.join(folder, _ENTRY), _MAX_BYTES)
        payload = entry[_DIGEST_BYTES:]
        if entry[:_DIGEST_BYTES] != _seal(argv, folder, payload):
            return None
        seen, out, err, exit_code = marshal.loads(payload)
        if not Disk().still_sees(seen):
            return None
    except (OSError, IndexError):
        return None
    sys.stderr.write(err)
    sys.stdout.write(out)
    return int(exit_code)


def remember(argv: list[str], disk: Disk, places: Places, out: str, err: str, exit_code: int) -> None:
    """The cache is only ever a short cut, so a failure to write it is no failure."""
    folder = places.state(CACHE_FOLDER)
    if not disk.repeatable or not os.path.isdir(places.state()) or os.path.islink(folder):
        return
    try:
        for name, module in list(sys.modules.items()):
            if (name.startswith(_OUR_CODE) or name in _LIBRARIES) and module.__file__:
                disk.read(module.__file__, _MAX_BYTES)
        os.makedirs(folder, exist_ok=True)
        payload = marshal.dumps((disk.seen, out, err, exit_code))
        # An entry that is cut short, or mixed with another run's, fails its seal, so it needs no staging.
        for name, data in ((".gitignore", b"*\n"), (_ENTRY, _seal(argv, folder, payload) + payload)):
            path = os.path.join(folder, name)
            if os.path.lexists(path):
                os.unlink(path)
            with open(path, "xb") as stream:
                stream.write(data)
    except OSError:
        return
