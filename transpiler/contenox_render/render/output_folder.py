"""The output folder: which files in it are ours, how it differs from a build, and bringing it up to date."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from contenox_render.files.disk import Disk, read_file
from contenox_render.files.locking import locked
from contenox_render.files.text_file import MIB
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin, Source

MANIFEST = ".contenox-render-files"
STAGING_PREFIX = ".contenox-render-tmp."

_DERIVED = re.compile(r"(?:hitl-policy|chain-agent)-[^/\\]*\.json")
_MAX_MANIFEST_BYTES = 16 * MIB
_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class FolderUpdate(NamedTuple):
    created: list[str]
    changed: list[str]
    removed: list[str]
    unchanged: list[str]

    @property
    def any(self) -> bool:
        return bool(self.created or self.changed or self.removed)


def _orphans(present: Iterable[str], ours: set[str], produced: Iterable[str]) -> list[str]:
    return sorted(ours.intersection(present).difference(produced))


class OutputFolder:
    """In `.generated/` every derived name is ours. Elsewhere only those that the manifest lists are."""

    def __init__(self, path: str, is_generated: bool, disk: Disk) -> None:
        self.path, self.is_generated, self.disk = path, is_generated, disk

    def file(self, name: str) -> str:
        return f"{self.path}{os.sep}{name}"

    def _fault(self, name: str, message: str, help: str = "") -> Diagnostic:
        return error("output", Origin(Source(self.file(name), name, "workspace")), message, help)

    def _survey(self) -> tuple[dict[str, bool], set[str]]:
        """What is in the folder, each with whether it is a regular file, and which names are ours."""
        present = self.disk.plain_files(self.path) if os.path.lexists(self.path) else {}
        listed: Iterable[str] = present if self.is_generated else ()
        if not self.is_generated and present.get(MANIFEST):
            listed = re.split(
                r"\r?\n", read_file(self.file(MANIFEST), _MAX_MANIFEST_BYTES).decode("utf-8-sig", "replace")
            )
        # The manifest may come from a pull request, so it cannot make any other kind of file ours.
        return present, {name for name in listed if _DERIVED.fullmatch(name)}

    def _holds(self, name: str, data: bytes) -> bool:
        return read_file(self.file(name), len(data)) == data

    def compare(self, names: Sequence[str], content: Callable[[str], bytes], complete: bool) -> FolderUpdate:
        """What a render would change. `complete` says that `names` is all that the build produces."""
        present, ours = self._survey()
        changes = FolderUpdate([], [], _orphans(present, ours, names) if complete else [], [])
        for name in names:
            if name not in present:
                changes.created.append(name)
            elif present[name] and self._holds(name, content(name)):
                changes.unchanged.append(name)
            else:
                changes.changed.append(name)
        return changes

    def _obstacles(self, names: Sequence[str], orphans: list[str], present: dict[str, bool], ours: set[str]) -> None:
        faults = []
        leaving = set(orphans)
        spellings = {name.casefold(): name for name in present if name not in leaving}
        for name in (*names, *orphans, *(() if self.is_generated else (MANIFEST,))):
            if present.get(name) is False:
                faults.append(self._fault(name, "a link or folder is in this file's place", "move it away"))
            elif name in present and name not in ours and name != MANIFEST:
                message = f"this file is in the way, and is not ours: {MANIFEST} does not list it"
                faults.append(self._fault(name, message, "move it away, or choose another --out folder"))
            elif name not in present and name.casefold() in spellings and os.path.lexists(self.file(name)):
                faults.append(self._fault(name, f"on this disk, this is the same file as {spellings[name.casefold()]}"))
        if faults:
            raise Invalid(*faults)

    def _stage(self, name: str, data: bytes) -> None:
        descriptor = os.open(self.file(STAGING_PREFIX + name), _CREATE_FLAGS, 0o666)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)

    def _unstage(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(self.file(STAGING_PREFIX + name))

    def _publish(self, name: str) -> None:
        os.replace(self.file(STAGING_PREFIX + name), self.file(name))

    def _list_as_ours(self, names: Iterable[str]) -> None:
        if self.is_generated:
            return
        data = "".join(f"{name}\n" for name in sorted(names)).encode()
        if not (os.path.exists(self.file(MANIFEST)) and self._holds(MANIFEST, data)):
            self._stage(MANIFEST, data)
            self._publish(MANIFEST)
        self.disk.wrote(self.file(MANIFEST), self.disk.fingerprint(data))

    def write(self, names: Sequence[str], content: Callable[[str], bytes], complete: bool) -> FolderUpdate:
        """Every file is staged before any is replaced, so a full disk leaves the folder as it was."""
        try:
            with locked(self.path):
                try:
                    return self._write(names, content, complete)
                except BaseException:
                    for name in (*names, MANIFEST):
                        self._unstage(name)
                    raise
        except OSError as fault:
            reason = (
                "a file is in the folder's place"
                if fault.filename == self.path and os.path.isfile(self.path)
                else fault.strerror
            )
            origin = Origin(Source(self.path, self.path, "workspace"))
            raise Invalid(error("output", origin, f"cannot write here: {reason}")) from None

    def _write(self, names: Sequence[str], content: Callable[[str], bytes], complete: bool) -> FolderUpdate:
        present, ours = self._survey()
        changes = FolderUpdate([], [], _orphans(present, ours, names) if complete else [], [])
        self._obstacles(names, changes.removed, present, ours)
        for name in present:
            if name.startswith(STAGING_PREFIX):
                os.unlink(self.file(name))

        for name in names:
            data = content(name)
            self.disk.wrote(self.file(name), self.disk.fingerprint(data))
            if name in present and self._holds(name, data):
                changes.unchanged.append(name)
            else:
                self._stage(name, data)
                (changes.changed if name in present else changes.created).append(name)
        # Claimed before it exists and released after it is gone, a file of ours never looks like someone else's.
        self._list_as_ours({*ours, *names})
        for name in changes.removed:
            os.unlink(self.file(name))
        for name in (*changes.created, *changes.changed):
            self._publish(name)
        self._list_as_ours(names if complete else {*ours, *names})
        self.disk.plain_files(self.path)
        return changes
