"""Recognise globs written in another tool's syntax, such as `.gitignore`'s, and translate them into contenox's."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from contenox_render.engine.glob_syntax import HOME_FOLDER, Flaw, glob_flaw, has_many_patterns
from contenox_render.model.braces import brace_fault, expand_braces, sample_braces
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.path_search import find_path

# Where ** cannot follow a wildcard, the depths below are spelt out.
_DEPTHS = "{" + ",".join("/*" * depth for depth in range(9)) + "}"
_PATTERN_GROUP = r"[@?+*]\(([^()]*\|[^()]*)\)"
# In .gitignore's manner, /secrets/ is no absolute path.
_TOP_OF_THE_PROJECT = r"^/(?!(?:etc|usr|var|opt|srv|home|root|mnt|run|proc|sys|boot|Users|System|Library)(?:/|$))"
_NO_EXCEPTIONS = "a list cannot have exceptions: remove this, and make the other glob narrower"


def _patterns(glob: str) -> list[str]:
    """A glob's brace alternatives as written. If there are hundreds, a sample that uses each choice."""
    return sample_braces(glob) if has_many_patterns(glob) else expand_braces(glob)


def _separates_with_backslashes(text: str) -> bool:
    """An escape stands before a mark, in a glob that separates with /."""
    bare = re.sub(r"\\\\|(?<!\\)\[[^\]]*\]", "-", text)
    return bool(re.search(r"\\\w", bare) or ("/" not in bare and re.search(r"\*\*\\|\w\\(?:[*.]|$)", bare)))


def _habit(text: str) -> Flaw | None:
    if text.startswith("!") or "!(" in text:
        return Flaw("! does not negate, so it is taken for a character of the name", _NO_EXCEPTIONS)
    if re.search(_PATTERN_GROUP, text):
        return Flaw("a group such as @(a|b) is plain text", "write {a,b}")
    if re.search(r"(?<!\\)\[![^\]]+\]", text):
        return Flaw("[!a] matches ! and a", "write [^a]")
    if _separates_with_backslashes(text):
        return Flaw("a backslash does not separate folders", "separate folders with /")
    if text.endswith("/") and text.strip("/") and not text.rstrip("/").endswith("**"):
        return Flaw("a trailing / is dropped, so it matches the folder but no file in it", "end it with /**")
    return None


def _pattern_fault(text: str) -> Flaw | None:
    return _habit(text) or glob_flaw(text)


def _without_wildcards_before_stars(text: str) -> str:
    head, stars, tail = text.rpartition("**")
    if not re.search(r"[*?\[]", head.replace("**", "")):
        return text
    if all(part in ("*", "**") or not re.search(r"[*?\[]", part) for part in head.split("/")):
        head = "/".join("**" if part == "*" else part for part in head.split("/"))
        return re.sub(r"(?:\*\*/)+\*\*", "**", head + stars + tail)
    return head.rstrip("/") + _DEPTHS + tail


def _respelt(text: str) -> str:
    if _separates_with_backslashes(text):
        text = re.sub(r"^[A-Za-z]:/", "**/", text.replace("\\", "/"))
    if home := re.match(HOME_FOLDER, text):
        text = "**/" + (text[home.end() :].removeprefix("**/") or "*")
    text = re.sub(_PATTERN_GROUP, lambda group: "{" + group[1].replace("|", ",") + "}", text)
    text = re.sub(r"(?<!\\)\[!(?=[^\]]+\])", "[^", text)
    text = re.sub(r"\*\*(?=\.[^/*]+$)", "**/*", text)
    if text.endswith("/") and text.strip("/"):
        text = re.sub(_TOP_OF_THE_PROJECT, "**/", text.rstrip("/").removesuffix("/**")) + "/**"
    return _without_wildcards_before_stars(text)


def _anchored(text: str) -> str:
    return text if text.startswith(("/", "**")) else "**/" + re.sub(r"^(?:\.\.?/+)+", "", text)


def _mended(glob: str, mend: Callable[[str], str]) -> str | None:
    """Every alternative is kept: in the user's own braces if mending the whole text comes to the same."""
    if has_many_patterns(glob):
        return None if brace_fault(whole := mend(glob)) else whole
    each = list(dict.fromkeys(map(mend, _patterns(glob))))
    joined = each[0] if len(each) == 1 else "{" + ",".join(each) + "}"
    if brace_fault(joined):
        return None
    whole = mend(glob)
    return whole if not brace_fault(whole) and set(_patterns(whole)) == set(_patterns(joined)) else joined


def live_patterns(glob: str) -> list[str]:
    """Return the brace alternatives of a glob that have no fault."""
    return [text for text in _patterns(glob) if not _pattern_fault(text)]


def without_dead_patterns(glob: str) -> str:
    """Return the glob without its faulty alternatives, unless all are faulty."""
    live = live_patterns(glob) if "{" in glob and not has_many_patterns(glob) else []
    return "{" + ",".join(live) + "}" if 0 < len(live) < len(_patterns(glob)) else glob


@lru_cache(maxsize=4096)
def glob_fault(glob: str) -> Flaw | None:
    """Return why a glob does not match what it seems to. An alternative beside its corrected form is no fault."""
    patterns = _patterns(glob)
    for text in patterns:
        if (fault := _pattern_fault(text) if text or not glob else None) is None:
            continue
        meant = (set(_patterns(each)) for each in (_respelt(text), _anchored(_respelt(text))) if not brace_fault(each))
        if not any(text not in each and each <= set(patterns) for each in meant):
            return fault
    return None


def meant_glob(glob: str, anchor: bool) -> str | None:
    """Return the glob that was meant, or None if that is unclear. With `anchor`, it matches absolute paths too."""
    mended = _mended(glob, lambda text: _anchored(_respelt(text)) if anchor else _respelt(text))
    if mended is None or glob_fault(mended) or any(text.startswith("!") for text in _patterns(glob)):
        return None
    # All of home is not all there is.
    matches_everything = any(not text.strip("*/.") for text in _patterns(mended))
    return None if matches_everything else mended


def covering(meant: str, written: str) -> str:
    """Return the meant glob, joined with the written one if that matches anything more: a deny must lose nothing."""
    with suppress(Undecided):
        if find_path([written], [meant], Budget()) is None:
            return meant
    both = f"{{{meant},{written}}}"
    return meant if brace_fault(both) or glob_fault(both) else both
