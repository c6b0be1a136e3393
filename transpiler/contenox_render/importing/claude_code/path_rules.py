"""Translate Claude Code's path patterns into globs, which may match more for a deny or ask and less for an allow."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from contenox_render.importing.draft import HOME_FOLDER
from contenox_render.model.braces import brace_fault, count_patterns, expand_braces

LEVELS_BELOW = 5
"""No glob means "anything below a folder with a wildcard in its name", so each level is spelt out."""
BELOW = "{" + ",".join("/*" * depth for depth in range(1, LEVELS_BELOW + 1)) + "}"

_HOMES = ("/home/**", "/Users/**", "/root/**")
_HOME = re.compile(rf"(?:~|\$HOME|\$\{{HOME\}}|/?(?:{HOME_FOLDER}))(?=/|$)")
_TOKEN = re.compile(r"\\.|\[\]?[^\]/]*\]|\*+|.", re.DOTALL)
_PLAIN_CLASS = re.compile(r"\[(?:\w(?:-\w)?)+\]", re.ASCII)
_WILD = re.compile(r"[*?\[]")
_MOST_ALTERNATIVES = 64

Segments = tuple[str, ...]


class Whereabouts(NamedTuple):
    workspace: str
    home: str


class Cover(NamedTuple):
    """Globs for at least the paths of a pattern."""

    globs: list[str]
    wild_folders: list[str]
    """Those that a folder may match, whose content needs `BELOW`."""
    is_broader: bool
    means_wild_folder: bool
    """The pattern is written for what lies below such a folder."""


def why_dead(pattern: str) -> str | None:
    """Return why a pattern does not work in Claude Code, or None if it does."""
    tokens = _TOKEN.findall(pattern)
    if pattern[0].isspace():
        return "a pattern with a leading space matches nothing"
    if ".." in pattern.split("/"):
        return "a pattern that holds .. matches nothing"
    if "[" in tokens:
        return "a pattern with an unclosed [ matches nothing"
    if re.match(r"\$HOME\b|\$\{HOME\}", pattern):
        return "$HOME is plain text there"
    if not _alternatives(pattern):
        return None
    is_cut = count_patterns(pattern) > _MOST_ALTERNATIVES
    return "braces are plain text there" + f", and only the first {_MOST_ALTERNATIVES} alternatives count here" * is_cut


def _alternatives(pattern: str) -> list[str]:
    """What its writer took its braces for."""
    if not re.search(r"\{.*,.*\}", pattern) or brace_fault(pattern):
        return []
    return [each for each in expand_braces(pattern)[:_MOST_ALTERNATIVES] if each]


def _token(token: str) -> str:
    """What a glob cannot spell, or would read otherwise, becomes a ?, which matches it."""
    if token.startswith("*") or _PLAIN_CLASS.fullmatch(token):
        return token if token[0] == "[" else "*"
    char = token.removeprefix("\\")
    return char if len(char) == 1 and char not in "*[\\{}," and char.isprintable() else "?"


def _segments(text: str) -> Segments:
    names = (name for name in text.split("/") if name not in ("", "."))
    return tuple(name if name == "**" else "".join(map(_token, _TOKEN.findall(name))) for name in names)


def _from_workspace(segments: Segments, workspace: Sequence[str]) -> Segments | None:
    """What is left of an absolute pattern once it has led to the workspace; None if it leads elsewhere."""
    if "**" in _without_open_end(segments)[: len(workspace)]:
        return None
    pairs = zip(workspace, segments, strict=False)
    return segments[len(workspace) :] if all(fnmatchcase(a.lower(), b.lower()) for a, b in pairs) else None


def _rooted(pattern: str, where: Whereabouts) -> list[tuple[str, Segments]]:
    """What leads each glob, and the rest. Neither names a folder of this machine."""
    if ".." in (names := pattern.split("/")):
        beside = _segments("/".join(names[len(names) - names[::-1].index("..") :]))
        return [("**/", beside) if _without_open_end(beside) else ("../", ("**",))]
    own_home = re.match(rf"/?{re.escape(where.home)}(?=/|$)", pattern) if where.home.strip("/") else None
    home = own_home or _HOME.match(pattern)
    written, rest = _segments(pattern), _segments(pattern[home.end() :] if home else pattern)
    # One slash leads to the project, though people write it for the file system's root too.
    is_in_project = not pattern.startswith(("//", "~", "$"))
    spellings = [written] * pattern.startswith("/") + [(*_segments(where.home), *rest)] * bool(home)
    for absolute in spellings:
        inside = _from_workspace(absolute, _segments(where.workspace))
        if inside is not None and (_without_open_end(inside) or not is_in_project):
            return [("**/", inside)]
    if home and not _without_open_end(rest):
        last = written[len(written) - len(rest) - 1 :]
        return [("**/", last)] if is_in_project else [("/", _segments(folder)) for folder in _HOMES]
    return [("**/" if home or is_in_project else "/", rest)]


def _open_end(segments: Segments) -> int:
    """How many of the last segments match any name."""
    return next((count for count, name in enumerate(reversed(segments)) if name not in ("*", "**")), len(segments))


def _without_open_end(segments: Segments) -> Segments:
    return segments[: len(segments) - _open_end(segments)]


def _joined(lead: str, segments: Segments) -> str:
    """contenox reads a wildcard before a ** as plain text, so such a segment becomes ** itself."""
    last = max((at for at, name in enumerate(segments) if name == "**"), default=0)
    names = ("**" if at < last and _WILD.search(name) else name for at, name in enumerate(segments))
    return re.sub(r"^/(?=\*\*)", "", re.sub(r"\*\*(?:/\*\*)+", "**", lead + "/".join(names)))


def _cover(lead: str, segments: Segments, is_folder: bool) -> Cover:
    named = _without_open_end(segments)
    is_folder = is_folder or named != segments
    if not named:
        return Cover([_joined(lead, ("**",))], [], False, False)
    if _WILD.search(named[-1]):
        glob = _joined(lead, named)
        return Cover([glob], [glob], not glob.endswith("/".join(named)), is_folder)
    glob = _joined(lead, (*named, "**"))
    is_broader = any(name != "**" and _WILD.search(name) for name in named)
    return Cover([glob if is_folder else glob.removesuffix("/**") + "{,/**}"], [], is_broader, False)


def cover(pattern: str, where: Whereabouts) -> Cover:
    """Return globs for at least the paths of a pattern, which includes everything below a folder that it matches."""
    if pattern[0].isspace():
        pattern = re.sub(r"\s*([*/])\s*", r"\1", pattern)
    pattern = re.sub(r"\\\s$", "?", pattern).strip().replace("${HOME}", "~") or "?"
    roots = (root for each in (pattern, *_alternatives(pattern)) for root in _rooted(each, where))
    covers = [_cover(lead, segments, pattern.endswith("/")) for lead, segments in roots]
    inner = pattern.removeprefix("./").removesuffix("/**").removesuffix("/")
    is_pinned = "/" in inner or pattern.startswith(("/", "~"))
    return Cover(
        [glob for each in covers for glob in each.globs],
        [glob for each in covers for glob in each.wild_folders],
        (is_pinned and not re.match(r"(?://)?\*\*/", inner)) or any(each.is_broader for each in covers),
        any(each.means_wild_folder for each in covers),
    )


def is_outside(pattern: str) -> bool:
    """Return whether a pattern starts outside the project."""
    return pattern.startswith(("//", "~")) or _HOME.match(pattern) is not None


def within(pattern: str) -> tuple[str, bool] | None:
    """Return a glob for at most the paths of an allow, and whether it matches all of them."""
    text = pattern.removeprefix("./")
    if re.search(r"[\\{},\[]|^\s|\s$", text) or not text.isprintable() or not text.strip("/."):
        return None
    segments = _segments(text)
    is_pinned = "/" in text.removesuffix("/")
    named = _without_open_end(segments)
    folders = () if is_pinned else ("**",)
    least_depth = segments[len(named) :].count("*") + text.endswith("/")
    is_open = named != segments or text.endswith("/")
    if not named:
        return ("**", True) if least_depth <= 1 and not text.endswith("/") else None
    if any(_WILD.search(name) for at, name in enumerate(named) if name != "**" and "**" in named[at:]):
        return None
    glob = "/".join((*folders, *named))
    if not any(_WILD.search(name) for name in named if name != "**"):
        return glob + ("/**" + "/*" * least_depth if is_open else "{,/**}"), True
    if least_depth > 1:
        return None
    return (glob + BELOW, False) if is_open else (glob, True)


def any_of(globs: Sequence[str], ending: str = "") -> list[str]:
    """Join globs with braces, so that a few match the same paths."""
    unique = list(dict.fromkeys(globs))
    floating = [glob.removeprefix("**/") for glob in unique if glob.startswith("**/")]
    groups = (floating[at : at + _MOST_ALTERNATIVES] for at in range(0, len(floating), _MOST_ALTERNATIVES))
    joined = [f"**/{group[0]}" if len(group) == 1 else f"**/{{{','.join(group)}}}" for group in groups]
    return [glob + ending for glob in (*joined, *(glob for glob in unique if not glob.startswith("**/")))]
