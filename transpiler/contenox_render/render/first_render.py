"""A large first render, made aside and moved into place whole. That spares a rename for each file."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from contenox_render.files.disk import Disk, Fingerprint
from contenox_render.files.locking import locked
from contenox_render.files.two_processes import map_in_two_processes
from contenox_render.read.places import CACHE_FOLDER

DRAFT_FOLDER = "first-render"

_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def create_file(path: str, data: bytes) -> None:
    descriptor = os.open(path, _CREATE_FLAGS, 0o666)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def _discard(draft: str) -> None:
    if os.path.lexists(draft):
        from shutil import rmtree

        rmtree(draft, ignore_errors=True)


def _fill(draft: str, names: Sequence[str], content: Callable[[str], bytes], disk: Disk) -> list[Fingerprint]:
    def write(name: str, data: bytes) -> Fingerprint:
        create_file(f"{draft}{os.sep}{name}", data)
        return disk.fingerprint(data)

    def undo(name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(draft, name))

    os.mkdir(draft)
    return map_in_two_processes(lambda batch: list(map(write, batch, [content(name) for name in batch])), names, undo)


def create_whole(folder: str, names: Sequence[str], content: Callable[[str], bytes], disk: Disk) -> bool:
    """False, with nothing written, if the folder is there or anything fails: the ordinary way then says what."""
    cache = os.path.join(os.path.dirname(folder), CACHE_FOLDER)
    if os.path.lexists(folder) or os.path.islink(cache):
        return False
    draft = os.path.join(cache, DRAFT_FOLDER)
    try:
        with locked(cache):
            _discard(draft)  # Left by a render that was killed.
            if os.path.lexists(folder):
                return False
            try:
                fingerprints = _fill(draft, names, content, disk)
                os.rename(draft, folder)
            finally:
                _discard(draft)
    except OSError:
        return False
    for name, fingerprint in zip(names, fingerprints, strict=True):
        disk.wrote(f"{folder}{os.sep}{name}", fingerprint)
    disk.plain_files(folder)
    return True
