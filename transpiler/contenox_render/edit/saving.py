"""Describe changes to a user's files, and save them. Every command saves through `save`.

project = for_editing(project)
files = edited(project.fs, edits)
save(file_changes(project.fs, files), project)
"""

import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from contenox_render.edit.snapshot import Snapshot
from contenox_render.files.disk import MISSING, read_file
from contenox_render.files.file_system import FileSystem
from contenox_render.files.locking import locked
from contenox_render.files.paths import is_inside, shown_from
from contenox_render.files.text_file import saved_lines
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import mask_secrets
from contenox_render.project import Project
from contenox_render.report import Document
from contenox_render.syntax.toml_file import MAX_TOML_BYTES

_STAGED_NAME = re.compile(r"\.edit-[0-9a-f]{12}")


class FileChange(NamedTuple):
    """One file's content before and after an edit."""

    path: str
    before: bytes | None
    """None for a file that does not exist yet."""
    after: bytes | None
    """None for a file that is removed."""

    def diff(self, label: str | None = None) -> list[str]:
        """Return the lines of a unified diff. They may hold secrets: show `masked_diff` instead."""
        from difflib import unified_diff

        label = label or self.path
        old_label, new_label = ("/dev/null" if data is None else label for data in (self.before, self.after))
        return list(unified_diff(saved_lines(self.before), saved_lines(self.after), old_label, new_label, lineterm=""))


def file_changes(fs: FileSystem, files: Mapping[str, bytes | None]) -> list[FileChange]:
    """List what saving these contents would change. `fs` is the one that they were worked out from."""
    changes = (
        FileChange(path, None if fs.kind(path) == MISSING else fs.read(path, MAX_TOML_BYTES), after)
        for path, after in sorted(files.items())
    )
    return [change for change in changes if change.before != change.after]


def masked_diff(change: FileChange, working_folder: str) -> list[str]:
    """Return the change as a unified diff, with anything that looks like a secret hidden."""
    return [line[:1] + mask_secrets(line[1:]) for line in change.diff(shown_from(working_folder, change.path))]


def change_document(change: FileChange, working_folder: str) -> Document:
    """Return the change as it appears in a JSON report."""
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


def refuse_homes_file(project: Project, path: str) -> None:
    """Raise `Invalid` if what looks like a file of the workspace is the one in home, which every project reads."""
    places = project.places
    if places.workspace == places.real_home != places.start:
        message = "this is your home folder's file, so the edit would apply to every project"
        raise _refusal(path, message, "run `contenox-render init` at the top of this project first")
    if places.workspace != places.real_home and is_inside(path, places.workspace):
        twin = os.path.join(places.real_home, os.path.relpath(path, places.workspace))
        if project.fs.real(path) == project.fs.real(twin) and not is_inside(project.fs.real(path), places.workspace):
            message = f"this file is a link to {twin}, so the edit would apply to every project"
            raise _refusal(path, message, "replace the link with a file of the project's own")


def _check_unchanged(changes: Sequence[FileChange], project: Project) -> None:
    def stale_files() -> Iterator[str]:
        for path, before, _ in changes:
            with _writing(path):
                if (read_file(path, len(before or b"")) if os.path.exists(path) else None) != before:
                    yield path
        if isinstance(project.fs, Snapshot):
            yield from project.fs.changed_files()

    if path := next(stale_files(), None):
        message = "this file changed while the command was running, so nothing was saved"
        raise _refusal(path, message, "run the command again")


def _take_on_owner_and_mode(staged: str, target: str) -> None:
    status = os.stat(target)
    # A rename would replace a read-only file without a word.
    if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only")
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(staged, status.st_uid, status.st_gid)
    os.chmod(staged, stat.S_IMODE(status.st_mode))


def _stage(change: FileChange, target: str) -> str:
    """Write the new content beside the target, and return that file's path."""
    staged = os.path.join(os.path.dirname(target), f".edit-{os.urandom(6).hex()}")
    with _writing(change.path), open(staged, "xb") as stream:
        if change.before is not None:
            _take_on_owner_and_mode(staged, target)
        stream.write(change.after or b"")
        stream.flush()
        os.fsync(stream.fileno())
    return staged


def _remove_staged_files(folder: str) -> None:
    """Under the folder's lock, each one is ours or was left by a killed run."""
    with suppress(OSError):
        for name in filter(_STAGED_NAME.fullmatch, os.listdir(folder)):
            os.unlink(os.path.join(folder, name))


def save(changes: Iterable[FileChange], project: Project) -> None:
    """Save the changes under a lock, each file atomically. A link is written through.

    `project` is the one from `for_editing`. Raises `Invalid`, with nothing saved, if a file that was read through it
    has changed since, or if one of the files cannot be written. Call it with no changes too: it tidies up.
    """
    wanted = [change for change in changes if change.before != change.after]
    targets = {change.path: os.path.realpath(change.path) for change in wanted}
    folders = {os.path.dirname(target): path for path, target in targets.items()}
    for change in wanted:
        refuse_homes_file(project, change.path)
    if os.path.isdir(state := os.path.realpath(project.places.state())):
        folders.setdefault(state, state)
    with ExitStack() as held:
        for folder in sorted(folders):  # In one order for everyone, so that no two runs wait for each other.
            with _writing(folders[folder]):
                held.enter_context(locked(folder))
            held.callback(_remove_staged_files, folder)
        staged = {each.path: _stage(each, targets[each.path]) for each in wanted if each.after is not None}
        if wanted:
            _check_unchanged(wanted, project)
        for path, target in targets.items():
            with _writing(path):
                if path in staged:
                    os.replace(staged[path], target)
                else:
                    os.unlink(path)
