"""Read, write and remove one installed copy of a policy, in `~/.contenox/`.

A copy is recorded before it exists and forgotten after it is gone, so after a kill it is still known to be ours.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from contenox_render.files.disk import FILE, MISSING, digest
from contenox_render.files.locking import locked
from contenox_render.files.text_file import MIB
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error, warning
from contenox_render.model.origin import Origin, Source
from contenox_render.read.installed import (
    Record,
    copy_path,
    installed_name,
    read_record,
    record_bytes,
    record_path,
    records_folder,
)
from contenox_render.read.places import NO_HOME, Places
from contenox_render.render.output_folder import STAGING_PREFIX

Installed = Literal["current", "stale", "no"]

_MAX_COPY_BYTES = 256 * MIB


class Copy(NamedTuple):
    """What is in home at the place of one policy's copy."""

    policy: str
    name: str
    path: str
    record: Record | None
    data: bytes | None
    """None unless a regular file is there."""
    is_taken: bool
    """Whether anything is there."""

    @property
    def origin(self) -> Origin:
        return Origin(Source(self.path, self.path, "home"))

    @property
    def is_as_we_wrote_it(self) -> bool:
        return bool(self.record and self.data is not None and digest(self.data).hex() in self.record.digests)

    def state(self, wanted: bytes | None) -> Installed:
        """Compare the copy with the bytes that it should hold, which are None if its source is gone."""
        if self.record is None or not self.is_taken:
            return "no"
        return "current" if wanted is not None and self.data == wanted else "stale"

    def obstacle(self, wanted: bytes) -> Diagnostic | None:
        """Return why the copy cannot be written. A file that already holds the wanted bytes is no obstacle."""
        if self.is_taken and self.data is None:
            return error("output", self.origin, "a link or folder is in the place of the copy", "move it away")
        if self.is_taken and self.record is None and self.data != wanted:
            return error("output", self.origin, "this file is in the way, and we did not write it", "move it away")
        return None


def find_copy(places: Places, policy: str, name: str | None = None) -> Copy:
    """Look at a policy's copy, by default under the name that this workspace gives it."""
    name = name or installed_name(places.workspace, policy)
    path = copy_path(places, name)
    kind = places.fs.kind(path)
    data = places.fs.read(path, _MAX_COPY_BYTES) if kind == FILE and not os.path.islink(path) else None
    return Copy(policy, name, path, read_record(places, name), data, kind != MISSING)


@contextmanager
def changing_home(places: Places) -> Iterator[None]:
    """Hold the lock on `~/.contenox`, for `write_atomically`. Raises `Invalid` if home cannot be written."""
    if places.real_home == NO_HOME:
        raise usage_error("there is no home folder to keep the policy in", "set HOME to an absolute path")
    folder = records_folder(places)
    try:
        with locked(os.path.dirname(folder)):
            os.makedirs(folder, exist_ok=True)
            for name in os.listdir(folder):
                if name.startswith(STAGING_PREFIX):
                    os.unlink(os.path.join(folder, name))
            yield
            if not os.listdir(folder):
                os.rmdir(folder)
    except OSError as fault:
        origin = Origin(Source(os.path.dirname(folder), "~/.contenox", "home"))
        raise Invalid(error("output", origin, f"cannot write here: {fault.strerror}")) from None


def write_atomically(places: Places, path: str, data: bytes) -> None:
    """Write a file under `~/.contenox`. It is staged among the records, where no runtime looks."""
    staged = os.path.join(records_folder(places), f"{STAGING_PREFIX}{os.getpid()}")
    try:
        with open(staged, "xb") as stream:
            stream.write(data)
        os.replace(staged, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(staged)
        raise


def _keep_edit(places: Places, copy: Copy, edited: bytes) -> Diagnostic:
    path = os.path.join(records_folder(places), f"{copy.name}.edited-{digest(edited).hex()[:8]}")
    write_atomically(places, path, edited)
    help = f"what it held is kept as {path}; make such a change in the policy's source"
    return warning("output", copy.origin, "this copy was changed after it was installed, and is now restored", help)


def write_copy(places: Places, copy: Copy, wanted: bytes, source: str) -> list[Diagnostic]:
    """Write a copy and its record, within `changing_home`. Return a warning if the copy had been edited."""
    if copy.data == wanted and copy.is_as_we_wrote_it and copy.record and copy.record.source == source:
        return []
    warnings, digests = [], [digest(wanted).hex()]
    if copy.data not in (None, wanted) and copy.is_as_we_wrote_it:
        digests.append(digest(copy.data or b"").hex())
    elif copy.data is not None and copy.data != wanted:
        warnings.append(_keep_edit(places, copy, copy.data))
    write_atomically(
        places, record_path(places, copy.name), record_bytes(Record(places.workspace, copy.policy, digests, source))
    )
    if copy.data != wanted:
        write_atomically(places, copy.path, wanted)
    return warnings


def remove_copy(places: Places, copy: Copy) -> Diagnostic | None:
    """Remove a copy and its record. What someone else has put in its place stays, and the warning says so."""
    if copy.is_as_we_wrote_it:
        os.unlink(copy.path)
    os.unlink(record_path(places, copy.name))
    if copy.is_taken and not copy.is_as_we_wrote_it:
        message = "this copy was changed after it was installed, so it stays, as a hand-written policy"
        return warning("output", copy.origin, message, "delete it if it is not wanted")
    return None
