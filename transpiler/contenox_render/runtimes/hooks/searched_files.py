"""List the files that a runtime's search would read. Both runtimes search with ripgrep, hidden files included.

Where we cannot tell whether ripgrep skips a file, it counts as read.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.files.disk import read_file
from contenox_render.files.paths import ancestors
from contenox_render.model.braces import brace_fault, expand_braces

MAX_ENTRIES = 200_000

# Strongest first. The last is read only inside a repository.
_IGNORE_FILES = (".rgignore", ".ignore", ".gitignore")
_MAX_IGNORE_BYTES = 2**20
# A pattern with more stars than this could make a regular expression take very long.
_MAX_STARS = 8
_TOKEN = r"(?as)(?:(?<=/)|^)\*\*(?:/|$)|\*+|\\.|\[[!^]?[\w.-]+\]|."
# All that ripgrep takes for the common types. With any other type, every file counts.
FILE_TYPES = {
    "py": (".py", ".pyi"),
    "js": (".js", ".jsx", ".cjs", ".mjs", ".vue"),
    "ts": (".ts", ".tsx", ".cts", ".mts"),
    "go": (".go",),
    "rust": (".rs",),
    "java": (".java", ".jsp", ".jspx", ".properties"),
    "css": (".css", ".scss"),
    "html": (".html", ".htm", ".ejs"),
    "yaml": (".yaml", ".yml"),
}


class TooManyFilesError(Exception):
    """The search covers more than `MAX_ENTRIES` files and folders."""


class _Pattern(NamedTuple):
    """One line of an ignore file, or one `--glob`."""

    regex: str
    keeps: bool
    only_folders: bool


def _as_bytes(text: str) -> str:
    """ripgrep matches bytes, so that one `?` does not match an accented letter."""
    return text if text.isascii() else text.encode(errors="replace").decode("latin-1")


def _regex(glob: str) -> str | None:
    """Translate a glob of gitignore's kind. Return None for syntax that we are not sure of."""
    parts = []
    for token in re.findall(_TOKEN, glob):
        if token in ("[", "{", "}", "\\"):
            return None
        if token.startswith("*"):
            is_deep = token == "**/" or (token == "**" and ("/" + glob).endswith("/**") and "*" not in glob[-3:-2])
            parts.append("[^/]*" if not is_deep else "(?:.*/)?" if token == "**/" else ".+")
        elif token.startswith("["):
            if any(low > high for low, high in re.findall(r"(?=([^\[!^])-([^\]]))", token)):
                return None
            parts.append(token.replace("[!", "[^"))
        else:
            parts.append("[^/]" if token == "?" else re.escape(token[-1]))
    return "".join(parts) if glob.count("*") <= _MAX_STARS else None


def _pattern(line: str, *, keeps: bool, may_be_anchored: bool = True) -> _Pattern | None:
    """Where a pattern is not understood, one that keeps files keeps them all, and one that hides files hides none."""
    glob = line.removesuffix("/")
    regex = _regex(_as_bytes(glob).removeprefix("/"))
    if regex is None:
        return _Pattern(".*", keeps, only_folders=False) if keeps else None
    return _Pattern(regex if "/" in glob and may_be_anchored else f"(?:.*/)?{regex}", keeps, line.endswith("/"))


class _PatternList:
    """Patterns for the paths below one folder. The last that matches decides."""

    def __init__(self, folder: str, patterns: Sequence[_Pattern | None]) -> None:
        self._skipped = len(_as_bytes(folder).rstrip("/")) + 1
        self._patterns = [each for each in reversed(patterns) if each]
        self._regexes: dict[bool, re.Pattern[str]] = {}

    def keeps(self, path: str, *, is_folder: bool) -> bool | None:
        """Return None if no pattern matches."""
        if is_folder not in self._regexes:
            groups = (f"({each.regex})" if is_folder or not each.only_folders else "((?!))" for each in self._patterns)
            self._regexes[is_folder] = re.compile("|".join(groups) or "(?!)", re.DOTALL)
        found = self._regexes[is_folder].fullmatch(_as_bytes(path), self._skipped)
        return self._patterns[found.lastindex - 1].keeps if found and found.lastindex else None


def _ignore_file(folder: str, name: str, root: str) -> _PatternList:
    """Read an ignore file for a search of `root`."""
    try:
        data = read_file(os.path.join(folder, name), _MAX_IGNORE_BYTES)
        lines = [line.rstrip() for line in data.decode().split("\n")] if len(data) <= _MAX_IGNORE_BYTES else ["!*"]
    except (OSError, UnicodeDecodeError):
        lines = ["!*"]
    lines = [line for line in lines if line.strip("!/") and not line.startswith("#")]
    is_above = len(folder) < len(root)
    if is_above:
        # The runtimes' ripgreps misapply a file above the root: a pattern with a slash may match elsewhere or nowhere.
        names = ((line, line.removeprefix("!").removeprefix("**/").removesuffix("/")) for line in lines)
        kept = ((line, name) for line, name in names if line[0] == "!" or "/" not in name)
        lines = ["!" + name.rpartition("/")[2] if line[0] == "!" and "/" in name else line for line, name in kept]
    patterns = [_pattern(line.removeprefix("!"), keeps=line[0] == "!") for line in lines]
    if is_above:
        # In Claude Code such a file also fails to hide a name with a leading dot that lies directly in the root.
        below = re.escape(_as_bytes(root[len(folder.rstrip("/")) + 1 :]))
        patterns.append(_Pattern(rf"{below}/\.[^/]*", keeps=True, only_folders=False))
    return _PatternList(folder, patterns)


class _Ignores(NamedTuple):
    """The ignore files in force in one folder, each with its rank: its place in `_IGNORE_FILES`."""

    lists: tuple[tuple[int, _PatternList], ...] = ()
    in_repository: bool = False

    def entering(self, folder: str, names: Sequence[str], root: str) -> "_Ignores":
        """Return those in force in a folder that holds these names."""
        lists, in_repository = self.lists, self.in_repository or ".git" in names
        if ".git" in names:
            lists = tuple(each for each in lists if each[0] < _IGNORE_FILES.index(".gitignore"))
            if os.path.isfile(os.path.join(folder, ".git/info/exclude")):
                lists += ((len(_IGNORE_FILES), _ignore_file(folder, ".git/info/exclude", root)),)
        for rank, name in enumerate(_IGNORE_FILES if in_repository else _IGNORE_FILES[:-1]):
            if name in names:
                lists = tuple(sorted(((rank, _ignore_file(folder, name, root)), *lists), key=lambda each: each[0]))
        return self if lists is self.lists and in_repository == self.in_repository else _Ignores(lists, in_repository)

    def hide(self, path: str, *, is_folder: bool) -> bool:
        for _, patterns in self.lists:
            if (keeps := patterns.keeps(path, is_folder=is_folder)) is not None:
                return not keeps
        return False


class Search:
    """One search of a folder. A glob that matches a file or a folder beats the ignore files and the type."""

    def __init__(self, root: str, globs: Sequence[str], file_type: str = "", *, uses_ignore_files: bool) -> None:
        self._root, self._uses_ignore_files = root, uses_ignore_files
        self._endings = FILE_TYPES.get(file_type, ("",))
        # ripgrep reads a glob as a line of an ignore file, where these are comments.
        globs = [glob.rstrip() for glob in globs if glob.strip() and not glob.startswith("#")]
        self._needs_a_match = any(not glob.startswith("!") for glob in globs)
        patterns = []
        # A glob with a slash counts from ripgrep's own folder, which we do not know. So it may match at any depth
        # if it adds files, and is left out if it hides them.
        for glob in globs:
            keeps, text = not glob.startswith("!"), glob.removeprefix("!").removeprefix("./")
            for each in ["["] if brace_fault(text) else expand_braces(text):
                if keeps or "/" not in each.removeprefix("**/").removesuffix("/"):
                    patterns.append(_pattern(each, keeps=keeps, may_be_anchored=False))
        self._globs = _PatternList("/", patterns) if patterns else None
        self._ignores: dict[str, _Ignores] = {}

    def folders(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each folder that is entered, with the names of all its files. Raises `TooManyFilesError`."""
        above = _Ignores()
        for folder in reversed(ancestors(self._root)[1:]) if self._uses_ignore_files else ():
            present = [name for name in (".git", *_IGNORE_FILES) if os.path.exists(os.path.join(folder, name))]
            above = above.entering(folder, present, self._root)
        pending, count = [(self._root, above)], 0
        while pending:
            folder, ignores = pending.pop()
            try:
                with os.scandir(folder) as found:
                    entries = list(found)
            except OSError:
                continue
            if (count := count + len(entries)) > MAX_ENTRIES:
                raise TooManyFilesError
            files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
            others = [entry for entry in entries if not entry.is_file(follow_symlinks=False)]
            if self._uses_ignore_files:
                ignores = ignores.entering(folder, files + [entry.name for entry in others], self._root)
            self._ignores[folder] = ignores
            yield folder, files
            for entry in others:
                is_entered = entry.is_dir(follow_symlinks=False) and entry.name != ".git"
                if is_entered and self._takes(entry.path, ignores, is_folder=True):
                    pending.append((entry.path, ignores))

    def reads(self, folder: str, name: str) -> bool:
        """Return whether the search reads a file of a folder that it has entered."""
        return self._takes(os.path.join(folder, name), self._ignores.get(folder, _Ignores()), is_folder=False)

    def _takes(self, path: str, ignores: _Ignores, *, is_folder: bool) -> bool:
        if self._globs and (keeps := self._globs.keeps(path, is_folder=is_folder)) is not None:
            return keeps
        if not is_folder and (self._needs_a_match or not path.endswith(self._endings)):
            return False
        return not ignores.hide(path, is_folder=is_folder)
