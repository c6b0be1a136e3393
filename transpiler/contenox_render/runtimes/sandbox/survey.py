"""Walk the workspace once, and list the files that a profile hides or makes read-only right now.

An engine takes paths. It can expand globs itself, but takes many times as long, and knows nothing of git.
"""

import os
import re
from collections.abc import Iterable, Iterator

from contenox_render.emit.sandbox import Profile, provisions
from contenox_render.engine.glob import literal_pieces
from contenox_render.engine.glob_syntax import pattern_texts
from contenox_render.files.disk import read_file
from contenox_render.files.paths import is_inside, is_within
from contenox_render.runtimes.sandbox.git import Git, control_paths

_MAX_BUNDLE_BYTES = 2**22
_ANY_NAME = "/\0"
"""A path below a folder that only a pattern for the whole folder matches."""
_KERNEL_FOLDERS = ("/dev", "/proc", "/sys")


def _cue(pattern: str, workspace: str) -> str:
    """Return text that a path holds if it matches the pattern, even with the workspace's own path cut off."""
    pieces = literal_pieces(pattern)
    # Any other pattern may match a part of the workspace's own path: see `Profile.matches`.
    if not (pattern.startswith("**/") and pattern.endswith("/**") and len(pieces) == 1):
        pieces = [piece for piece in pieces if piece.lower() not in workspace.lower()]
    return max(pieces, key=len, default="")


def _cue_search(patterns: Iterable[str], profile: Profile) -> re.Pattern[str]:
    """Return one search for the cues of all the patterns. It rules out most folders without a look at each file."""
    cues = sorted({".git", *(_cue(pattern, profile.workspace) for pattern in patterns)})
    return re.compile("|".join(map(re.escape, cues)), re.IGNORECASE if profile.ignores_case else 0)


def _literal_start(pattern: str) -> str:
    """Return the names of a pattern that come before its first wildcard."""
    return re.sub(r"(?s)[^/]*[*?\[].*", "", pattern)


def _is_public_bundle(path: str) -> bool:
    if not path.endswith(tuple(f"/{name}" for name in provisions().public_certificates)):
        return False
    try:
        content = read_file(path, _MAX_BUNDLE_BYTES)
    except OSError:
        return False
    return len(content) <= _MAX_BUNDLE_BYTES and b"BEGIN CERTIFICATE" in content and b"PRIVATE KEY" not in content


class Survey:
    """The outcome of one walk. Its paths are real and absolute."""

    def __init__(self, profile: Profile, git: Git, roots: Iterable[str], link_targets: Iterable[str] = ()) -> None:
        """`roots` are the folders to walk. `link_targets` were hidden earlier, for a link that may be gone now."""
        self.hidden: set[str] = set()
        self.committed: set[str] = set()
        """Files that the rules would hide, but whose content git holds."""
        self.public: set[str] = set()
        """Lists of certificate authorities that the rules would hide."""
        self.link_targets: set[str] = set()
        self.read_only: set[str] = set()
        self._profile, self._git, self._opened = profile, git, profile.opened_secrets
        hiding = [text for rule in profile.read_rules if rule.action != "allow" for text in pattern_texts(rule.glob)]
        protecting = [text for glob in profile.read_only_globs for text in pattern_texts(glob)]
        everything = [] if profile.read_default == "allow" else ["**"]
        self._cues = _cue_search((*hiding, *protecting, *everything), profile)
        self._has_exceptions = any(rule.action == "allow" for rule in profile.read_rules)
        roots = [root for root in roots if not is_within(root, self._opened)]
        for root in roots:
            if not any(is_inside(root, other) for other in roots):
                self._walk(root, root)
        for start in self._starts_out_of_reach(hiding, roots):
            self._walk_from(start)
        for target in link_targets:
            self._hide_link_target(target)

    def _starts_out_of_reach(self, patterns: list[str], roots: list[str]) -> Iterator[str]:
        """Yield where patterns start that the walk does not get to: outside its folders, or behind a link."""
        starts = {os.path.normpath(os.path.join(self._profile.workspace, _literal_start(each))) for each in patterns}
        for start in sorted(starts):
            # `/**/x` would mean a walk of the whole disk.
            if start != os.sep and not (is_within(start, roots) and os.path.realpath(start) == start):
                yield start

    def _walk_from(self, start: str) -> None:
        real = os.path.realpath(start)
        if os.path.exists(real) and self._hides(start, is_folder=os.path.isdir(real)):
            (self._hide if real == start else self._hide_link_target)(real)
        elif os.path.isdir(real):
            self._walk(real, start)

    def _hides(self, path: str, *, is_folder: bool) -> bool:
        if is_within(path, self._opened) or (is_folder and self._has_exceptions):
            return False
        rule = self._profile.hiding_rule(path + _ANY_NAME if is_folder else path)
        if rule is None or not is_folder:
            return rule is not None
        return any(self._profile.matches(text, path) for text in pattern_texts(rule.glob) if text.endswith("**"))

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as found:
                return list(found)
        except PermissionError:
            # A command can close a folder to this walk, and the next one can open it again.
            self.hidden.add(folder)
        except (FileNotFoundError, NotADirectoryError):
            pass
        return []

    def _walk(self, top: str, named: str) -> None:
        """`named` is the path by which the rules know `top`. It differs behind a link."""
        folders = [top]
        while folders:
            folder = folders.pop()
            entries, name = self._entries(folder), named + folder[len(top) :]
            has_cue = self._cues.search(name.removeprefix(self._profile.workspace)) is not None
            if has_cue or self._cues.search("/".join([entry.name for entry in entries])):
                for entry in entries:
                    needs_a_look = has_cue or self._cues.search(entry.name)
                    if not (needs_a_look and self._settle(entry, os.path.join(name, entry.name))):
                        folders += self._to_enter(entry)
            else:
                folders += [path for entry in entries if entry.is_dir() for path in self._to_enter(entry)]

    def _to_enter(self, entry: os.DirEntry[str]) -> list[str]:
        return [entry.path] if entry.is_dir(follow_symlinks=False) and entry.path not in _KERNEL_FOLDERS else []

    def _settle(self, entry: os.DirEntry[str], path: str) -> bool:
        """Note what becomes of one entry. Return True if nothing below it needs a look."""
        is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
        if entry.name == ".git":
            self.read_only |= set(filter(os.path.exists, control_paths(entry.path))) if is_folder else {entry.path}
            return True
        if self._is_protected(path):
            self.read_only.add(entry.path)
        if not self._hides(path, is_folder=is_folder):
            return False
        if entry.is_symlink():
            self._hide_link_target(os.path.realpath(entry.path))
        else:
            self._hide(entry.path)
        return True

    def _is_protected(self, path: str) -> bool:
        profile = self._profile
        if not is_inside(path, profile.workspace) or os.path.dirname(path) in self.read_only:
            return False
        relative = path[len(profile.workspace) :]
        if any(f"/{name}/" in relative for name in provisions().package_folders):
            return False
        return any(profile.matches(glob, path) for glob in profile.read_only_globs)

    def _hide_link_target(self, target: str) -> None:
        is_above_us = any(is_within(each, [target]) for each in (self._profile.workspace, self._profile.home))
        if os.path.exists(target) and not is_above_us and not is_within(target, (*_KERNEL_FOLDERS, *self._opened)):
            is_new = target not in self.link_targets
            self.link_targets.add(target)
            if is_new:
                self._hide(target)

    def _hide(self, top: str) -> None:
        """Hide a file or a whole folder, except for what is committed."""
        paths = [top]
        while paths:
            path = paths.pop()
            if is_within(path, self._opened) or os.path.basename(path) == ".git":
                continue
            if os.path.islink(path):
                self._hide_link_target(os.path.realpath(path))
            elif os.path.isdir(path):
                if self._git.has_folder(path) or any(is_inside(each, path) for each in self._opened):
                    paths += [entry.path for entry in self._entries(path)]
                else:
                    self.hidden.add(path)
            elif self._git.holds_content(path):
                self.committed.add(path)
            elif _is_public_bundle(path):
                self.public.add(path)
            else:
                self.hidden.add(path)
