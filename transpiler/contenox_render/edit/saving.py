"""Changes to users' files, and the one way that they are saved."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from contenox_render.files.disk import MISSING, read_file
from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import shown_from
from contenox_render.files.text_file import saved_lines
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import mask_secrets
from contenox_render.report import Document
from contenox_render.syntax.toml_file import MAX_TOML_BYTES


class FileChange(NamedTuple):
    path: str
    before: bytes | None
    """None for a file that does not exist yet."""
    after: bytes

    def diff(self, label: str | None = None) -> list[str]:
        """The lines of a unified diff. They are the file's own, so mask them before they are shown."""
        from difflib import unified_diff

        label = label or self.path
        old_label = "/dev/null" if self.before is None else label
        return list(unified_diff(saved_lines(self.before), saved_lines(self.after), old_label, label, lineterm=""))


def file_changes(fs: FileSystem, files: Mapping[str, bytes]) -> list[FileChange]:
    """What saving these contents would change. `fs` should be the one that they were worked out from."""
    changes = (
        FileChange(path, None if fs.kind(path) == MISSING else fs.read(path, MAX_TOML_BYTES), after)
        for path, after in sorted(files.items())
    )
    return [change for change in changes if change.before != change.after]


def masked_diff(change: FileChange, working_folder: str) -> list[str]:
    return [line[:1] + mask_secrets(line[1:]) for line in change.diff(shown_from(working_folder, change.path))]


def change_document(change: FileChange, working_folder: str) -> Document:
    diff = "".join(f"{line}\n" for line in masked_diff(change, working_folder))
    return {"file": shown_from(working_folder, change.path), "diff": diff}


def _refusal(path: str, message: str, help: str) -> Invalid:
    return Invalid(error("output", Origin(Source(path, path, "workspace")), message, help))


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as fault:
        raise _refusal(path, f"cannot write this file: {fault.strerror}", "it is left as it was") from None


def _check_unchanged(change: FileChange) -> None:
    present = read_file(change.path, len(change.before or b"")) if os.path.exists(change.path) else None
    if present != change.before:
        message = "this file changed while the edit was being worked out, so it is left as it is"
        raise _refusal(change.path, message, "run the command again")


def _take_on_owner_and_mode(staged: str, target: str) -> None:
    status = os.stat(target)
    # A rename would replace a read-only file without a word.
    if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only")
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(staged, status.st_uid, status.st_gid)
    os.chmod(staged, stat.S_IMODE(status.st_mode))


def _stage(change: FileChange, target: str, staged: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with open(staged, "xb") as stream:
        if change.before is not None:
            _take_on_owner_and_mode(staged, target)
        stream.write(change.after)
        stream.flush()
        os.fsync(stream.fileno())


def _save(changes: Sequence[FileChange], targets: Sequence[str], staged: Sequence[str]) -> None:
    for change, target, temporary in zip(changes, targets, staged, strict=True):
        with _writing(change.path):
            _check_unchanged(change)
            _stage(change, target, temporary)
    for change in changes:
        with _writing(change.path):
            _check_unchanged(change)
    for change, target, temporary in zip(changes, targets, staged, strict=True):
        with _writing(change.path):
            os.replace(temporary, target)


def save(changes: Iterable[FileChange]) -> None:
    """Every file is checked and staged before any is replaced. A link is written through. Raises `Invalid`."""
    real = [change for change in changes if change.before != change.after]
    targets = [os.path.realpath(change.path) for change in real]
    staged = [os.path.join(os.path.dirname(target), f".edit-{os.urandom(6).hex()}") for target in targets]
    try:
        _save(real, targets, staged)
    finally:
        for temporary in staged:
            with suppress(OSError):
                os.unlink(temporary)
