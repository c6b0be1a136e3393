"""Keep a workspace as it was around confined commands, however many run at once and however they end.

On Linux, an engine protects a missing file by mounting over an empty one that it makes. If it removes that file while
a second command runs, the second loses the protection, and if it is killed, the file stays. So we make those
placeholders ourselves, note them in a journal in home, and the last command to end removes them.
"""

import fcntl
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from contenox_render.emit.sandbox import Profile
from contenox_render.files.disk import read_file
from contenox_render.files.locking import locked
from contenox_render.files.paths import ancestors, is_within
from contenox_render.runtimes.sandbox.layout import ASIDE_SUFFIX, Layout

# Git takes its config and hooks from the folder that `commondir` names, and fails if that file is empty.
_CONTENT = {"commondir": b".\n"}


def git_redirects(layout: Layout) -> Iterator[str]:
    """Yield the files, usually missing, with which a command could give git another config."""
    if layout.repository and is_within(layout.repository.common_dir, layout.writable):
        yield os.path.join(layout.repository.common_dir, "commondir")
        if any(setting.key == "extensions.worktreeconfig" for setting in layout.git_settings):
            yield from {os.path.join(each, "config.worktree") for each in layout.repository[1:]}


def _remove_if_untouched(path: str) -> bool:
    """Return False if it is worth another try: a command can take away the right to change a folder."""
    try:
        if os.path.realpath(path) != path:
            return True
        if os.path.isdir(path):
            os.rmdir(path)
        elif read_file(path, 8) == _CONTENT.get(os.path.basename(path), b""):
            os.unlink(path)
    except OSError as fault:
        return not isinstance(fault, PermissionError)
    return True


def _rules(profile: Profile) -> str:
    return "\n".join(rule.glob for rule in profile.read_rules)


class Journal:
    """One command's share in what is kept for a workspace. `folder` is out of every confined command's reach."""

    def __init__(self, folder: str) -> None:
        self._folder, self._path = folder, os.path.join(folder, "journal.json")
        with locked(folder):
            self._running = os.open(os.path.join(folder, "running"), os.O_RDWR | os.O_CREAT, 0o600)
            # After a crash, the last command may have left something.
            self._tidy()
            fcntl.flock(self._running, fcntl.LOCK_SH)

    def _read(self) -> dict[str, Any]:
        entries: dict[str, Any] = {"placeholders": [], "links": {}, "link_targets": {}}
        with suppress(FileNotFoundError), open(self._path, encoding="ascii") as stream:
            entries |= json.load(stream)
        return entries

    def _write(self, entries: dict[str, Any]) -> None:
        with open(f"{self._path}.new", "w", encoding="ascii") as stream:
            json.dump(entries, stream)
        os.replace(stream.name, self._path)

    def link_targets(self, profile: Profile) -> list[str]:
        """Return what earlier commands had hidden because of a link. To delete the link must not be to show it."""
        return list(self._read()["link_targets"].get(_rules(profile), ()))

    def prepare(self, layout: Layout) -> list[str]:
        """Make each read-only path that is missing. Return every placeholder there is, other commands' too."""
        wanted = layout.read_only if sys.platform == "linux" else []
        with locked(self._folder):
            entries = self._read()
            missing = sorted({each for path in wanted for each in ancestors(path) if not os.path.lexists(each)})
            entries["placeholders"] = sorted({*entries["placeholders"], *missing})
            entries["links"] = {path: os.readlink(path) for path in layout.protected_links} | entries["links"]
            entries["link_targets"][_rules(layout.profile)] = sorted(layout.survey.link_targets)
            self._write(entries)
            folders = {*layout.profile.read_only_folders, *map(os.path.dirname, missing)}
            for path in missing:
                with suppress(OSError):  # Where we can make nothing, the engine decides what that means.
                    if path in folders or os.path.basename(path) == "hooks":
                        os.mkdir(path)
                    else:
                        with open(path, "xb") as stream:
                            stream.write(_CONTENT.get(os.path.basename(path), b""))
        return [path for path in entries["placeholders"] if os.path.isfile(path)]

    def _restore_links(self, links: dict[str, str]) -> Iterator[str]:
        for path, target in links.items():
            is_intact = os.path.islink(path) and os.readlink(path) == target
            if not is_intact and os.path.realpath(os.path.dirname(path)) == os.path.dirname(path):
                with suppress(OSError):
                    if os.path.lexists(path):
                        # It is kept, as the user may have made it while the command ran.
                        os.rename(path, f"{path}{ASIDE_SUFFIX}-{os.urandom(3).hex()}")
                    os.symlink(target, path)
                    yield path

    def _tidy(self) -> list[str]:
        entries = self._read()
        restored = list(self._restore_links(entries["links"]))
        fcntl.flock(self._running, fcntl.LOCK_UN)
        with suppress(BlockingIOError):  # Another command is running.
            fcntl.flock(self._running, fcntl.LOCK_EX | fcntl.LOCK_NB)
            left = [path for path in reversed(entries["placeholders"]) if not _remove_if_untouched(path)]
            if entries["placeholders"] or entries["links"]:
                self._write(entries | {"placeholders": sorted(left), "links": {}})
            fcntl.flock(self._running, fcntl.LOCK_UN)
        return restored

    def finish(self) -> list[str]:
        """Clean up after a command. Return the protected links that it had replaced, and that are now back."""
        with locked(self._folder):
            return self._tidy()
