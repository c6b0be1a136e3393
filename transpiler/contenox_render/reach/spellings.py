"""Work out the ways in which a call can name the files of a glob: from another root, in another case, by a search."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import CharSet, Pattern, clean, parse_glob
from contenox_render.files.paths import is_inside

MAX_SPELT_DEPTH = 16
TOO_DEEP_TO_SPELL = "**" + "/*" * (MAX_SPELT_DEPTH + 2)
# A shorter one would hide many ordinary files from a search.
MIN_SUBSTRING = 3

_GLOB_MARK = re.compile(r"[*?\[{}\\]")
# A substring that one of these holds would hide everyday files from a search.
_EVERYDAY_PATHS = (
    "src/ lib/ app/ apps/ pkg/ cmd/ internal/ packages/ docs/ tests/ test/ scripts/ config/ "
    ".py .go .rs .js .ts .tsx .java .md .txt .json .yaml .yml .toml .xml .html"
)


def is_floating(text: str) -> bool:
    """Whether a pattern matches in any folder."""
    return text.startswith("**")


def literal_glob(path: str) -> str:
    """Return a glob that matches the path, and as little else as the syntax allows."""
    return re.sub(r"[*?\[\]{},\\]", "?", path)


def from_outside(root: str) -> str:
    """Return a glob for the paths that are absolute, or leave the root to come back. `/**` would match every path."""
    top = root.split("/")[1] if root.startswith("/") else ""  # A Windows path starts with its drive.
    return "**" if not top or "," in top or _GLOB_MARK.search(top) else f"{{/{top}/**,../**}}"


def resolved_root(root: str, workspace: str, home: str) -> str | None:
    """Return a tool's root as an absolute path, or None if only the runtime can work it out."""
    root = home + root[1:] if root.partition("/")[0] == "~" else root
    return None if re.search(r"^~|[${]", root) else clean(posixpath.join(workspace, root))


def _remainders(text: str, folder: str) -> Iterator[str]:
    """What is left of a pattern once a path has gone through a folder."""
    segments = [segment for segment in text.split("/") if segment]

    def with_skips(places: Iterable[int]) -> set[int]:
        reached = set(places)
        for place, segment in enumerate(segments):
            reached |= {place + 1} if place in reached and segment == "**" else set()
        return reached - {len(segments)}

    places = with_skips([0])
    for name in filter(None, folder.split("/")):
        staying = {place for place in places if "**" in segments[place]}
        places = with_skips(staying | {place + 1 for place in places if glob_matches(segments[place], name)})
    return ("/".join(segments[place:]) for place in sorted(places))


def below_root(text: str, root: str, workspace: str, in_workspace: bool = False) -> list[str]:
    """Return the part of a pattern that lies below a root, as patterns from there. It starts at the workspace."""
    if text.startswith("../"):
        text = clean(posixpath.join(workspace, text))
    if text.startswith("/"):
        return list(_remainders(text, root))
    if root == workspace:
        return [text]
    if is_inside(root, workspace):
        return list(_remainders(text, posixpath.relpath(root, workspace)))
    if is_floating(text) and not in_workspace:
        return list(_remainders(text, root))
    if not is_inside(workspace, root):
        return []
    way_down = posixpath.relpath(workspace, root)
    return [f"{'**' if _GLOB_MARK.search(way_down) else way_down}/{text}"]


def last_name(text: str) -> str:
    """Return a pattern that keeps only the last name of this one, and matches it in any folder."""
    named = text.removesuffix("/**")
    _, slash, name = named.rpartition("/")
    is_in_a_folder = bool(slash) and not named.removesuffix(f"/{name}").endswith("**")
    return f"**/{'*/' * is_in_a_folder}{name}" if named == text else f"**/{name}/**"


def folders_above(text: str) -> list[str]:
    """Return patterns for the folders, from a tool's root, whose search can come upon the pattern's files."""
    segments = text.split("/")
    fixed = next((at for at, segment in enumerate(segments) if "**" in segment), None)
    above = ["/".join(segments[:length]) for length in range(1, len(segments) if fixed is None else fixed + 1)]
    return [".", *above, *([] if fixed is None else ["/".join([*segments[:fixed], "**"])])]


def sure_texts(pattern: Pattern, folders_only: bool = False) -> list[str]:
    """Return texts that every path of a pattern holds. `x/**` also matches a file named x, unless `folders_only`."""
    texts = [f"{prefix}/" for prefix in pattern.prefixes]
    if texts and not pattern.tail and not folders_only:
        texts[-1] = pattern.prefixes[-1]
    runs = groupby(pattern.tail or (), lambda token: isinstance(token, str))
    texts += ["".join(map(str, run)) for is_text, run in runs if is_text]
    return [text for text in texts if text.strip("/")]


def is_skipped(text: str, substrings: Sequence[str], folders_only: bool = False) -> bool:
    """Whether every path of a pattern holds one of the substrings."""
    return bool(substrings) and all(
        any(part in sure for sure in sure_texts(pattern, folders_only) for part in substrings)
        for pattern in parse_glob(text)
    )


def _most_telling(pattern: Pattern, folders_only: bool) -> str | None:
    """Of the texts that all its paths hold, the one that ordinary paths are least likely to."""
    pieces = [piece.strip() for text in sure_texts(pattern, folders_only) for piece in text.split(",")]
    usable = [piece for piece in pieces if len(piece) >= MIN_SUBSTRING]
    return max(usable, key=lambda piece: (piece.lstrip("/") not in _EVERYDAY_PATHS, len(piece)), default=None)


def search_substrings(glob: str, folders_only: bool = False, ignore_case: bool = False) -> tuple[str, ...] | None:
    """Return the `_denied_path_substrings` that keep a search out of a glob's files, or None if none can.

    An absolute pattern needs none where it lies outside the tool's root, and gets none.
    """
    patterns = [each for each in parse_glob(glob) if each.tail is not None and not each.text.startswith("/")]
    if ignore_case:
        patterns = [each for pattern in patterns for each in parse_glob(last_name(pattern.text))]
    chosen = [_most_telling(pattern, folders_only) for pattern in patterns]
    return None if None in chosen else without_redundant(filter(None, chosen))


def without_redundant(substrings: Iterable[str]) -> tuple[str, ...]:
    """Return the substrings less those that hold another."""
    unique = list(dict.fromkeys(substrings))
    # A very short one is likely to be narrowed by hand, so none is left out for its sake.
    lasting = [each for each in unique if len(each) >= MIN_SUBSTRING]
    return tuple(each for each in unique if not any(other in each for other in lasting if other != each))


def _in_any_case(token: object) -> str:
    if isinstance(token, CharSet):
        return "?"
    if not isinstance(token, str):
        return "*"
    if len(cases := {token, token.lower(), token.upper()}) > 1 and all(len(each) == 1 for each in cases):
        return f"[{''.join(sorted(cases, reverse=True))}]"
    return "?" if token in "{}," else re.sub(r"[*?\[\\]", r"\\\g<0>", token)


@lru_cache(maxsize=1024)
def in_any_case(text: str) -> tuple[str, ...]:
    """Return globs that together match at least a pattern's paths in every letter case.

    What precedes `**` is plain text, so a folder's depths are spelt out, and the last glob takes whatever is deeper.
    """
    globs: list[str] = []
    for pattern in parse_glob(text):
        folder = next((prefix for prefix in reversed(pattern.prefixes) if prefix), "")
        if pattern.tail or not pattern.prefixes:
            globs.append("**/" * bool(pattern.prefixes) + "".join(map(_in_any_case, pattern.tail or ())))
        elif not folder:
            globs.append("**")
        else:
            depths = ",".join("/*" * depth for depth in range(MAX_SPELT_DEPTH + 1))
            start = "**/" * (len(pattern.prefixes) > 1)
            globs += [f"{start}{''.join(map(_in_any_case, folder))}{{{depths}}}", TOO_DEEP_TO_SPELL]
    return tuple(dict.fromkeys(globs))
