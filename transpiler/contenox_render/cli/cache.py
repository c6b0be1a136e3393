"""Keep the result of a run for as long as nothing that it read changes. This runs first, so it imports little.

Only content decides: the caller's key, every input and output, and our own code.
"""

import marshal
import os
import sys

from contenox_render.cli.main import wants_colour
from contenox_render.files.disk import LIGHT_DIGEST_BYTES, Disk, light_digest, read_file
from contenox_render.read.places import CACHE_FOLDER, PACKAGE_FOLDER, STATE_FOLDER, Places, home_folder, shipped_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_MAX_BYTES = 64 * 2**20
_MAX_ENTRIES = 256
_IGNORE_FILE = ".gitignore"
_OUR_CODE = "contenox_render"
# Each of these files states its library's version, or is the library.
_LIBRARIES = ("orjson.orjson", "tomli._parser", "yaml")


class CacheEntry:
    """One result, made of what `marshal` can hold. `key` is all that it depends on besides files."""

    def __init__(self, folder: str, name: str, key: object) -> None:
        self._folder, self._name, self._key = folder, name, key

    def _seal(self, payload: bytes) -> bytes:
        """Binds an entry to one key and one folder on one disk, so a copied or committed entry is void."""
        shown = wants_colour(sys.stderr.isatty())
        context = self._key, home_folder(), shown, sys.version, PACKAGE_FOLDER, os.stat(self._folder).st_ino
        return light_digest(ascii(context).encode() + light_digest(payload))

    def recall(self) -> "Any":
        """Return the stored result, or None if it is missing or anything that it rests on has changed."""
        try:
            entry = read_file(os.path.join(self._folder, self._name), _MAX_BYTES)
            payload = entry[LIGHT_DIGEST_BYTES:]
            if entry[:LIGHT_DIGEST_BYTES] != self._seal(payload):
                return None
            seen, result = marshal.loads(payload)
            return result if Disk().still_sees(seen) else None
        except OSError:
            return None

    def _look_at_our_files(self, disk: Disk) -> None:
        for name, module in list(sys.modules.items()):
            if (name.startswith(_OUR_CODE) or name in _LIBRARIES) and module.__file__:
                disk.read(module.__file__, _MAX_BYTES)

    def _drop_oldest(self) -> None:
        with os.scandir(self._folder) as found:
            entries = [entry for entry in found if entry.name != _IGNORE_FILE]
        for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[:-_MAX_ENTRIES]:
            os.unlink(entry)

    def remember(self, disk: Disk, result: "Any") -> None:
        """Store a result with all that `disk` has seen. A failure to write is ignored: it only costs time."""
        if not disk.repeatable or os.path.islink(self._folder):
            return
        try:
            self._look_at_our_files(disk)
            os.makedirs(self._folder, exist_ok=True)
            payload = marshal.dumps((disk.seen, result))
            # An entry that is cut short, or mixed with another run's, fails its seal, so it needs no staging.
            for name, data in ((self._name, self._seal(payload) + payload), (_IGNORE_FILE, b"*\n")):
                path = os.path.join(self._folder, name)
                if os.path.lexists(path):
                    os.unlink(path)
                with open(path, "xb") as stream:
                    stream.write(data)
            self._drop_oldest()
        except OSError:
            return


class HomeEntry(CacheEntry):
    """A cache entry in home, for a result that decides what an agent may do.

    It is never kept in the workspace, where that agent writes. Whoever can write it can as well write the `agents.toml`
    and the enforced policies beside it.
    """

    def __init__(self, key: object) -> None:
        folder = os.path.join(home_folder(), STATE_FOLDER, CACHE_FOLDER)
        super().__init__(folder, light_digest(ascii(key).encode()).hex(), key)

    def make_folder(self) -> None:
        """Create the cache folder before the work, or its creation would make the entry stale at once."""
        try:
            os.makedirs(self._folder, exist_ok=True)
        except OSError:
            return

    def _look_at_our_files(self, disk: Disk) -> None:
        """Policy tests also go by the shipped facts about tools and commands."""
        super()._look_at_our_files(disk)
        for folder, _, names in os.walk(shipped_file("")):
            disk.entries(folder)
            for name in names:
                disk.read(os.path.join(folder, name), _MAX_BYTES)


def _entry(argv: list[str], places: Places) -> CacheEntry:
    return CacheEntry(places.state(CACHE_FOLDER), "last-render", (argv, os.getcwd()))


def repeat_render(argv: list[str]) -> int | None:
    """Print the last render's output again and return its exit code, or None if anything has changed."""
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
