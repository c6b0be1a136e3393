"""Plain, slow definitions and seeded generators, for the fast code to be checked against."""

import json
import re
from itertools import product

from contenox_render.engine.glob_syntax import clean
from contenox_render.model.origin import Source
from contenox_render.read.policy_file import read_policy

GLOB_PIECES = ("a", "b", ".", "/", "/", "*", "*", "?", "**", "**/", "/**", "[ab]", "[^a]", "{a,b/}", "\\a", "[")
SHORT_PATHS = sorted({clean("".join(chars)) for size in range(6) for chars in product("abx./", repeat=size)})
WIDE_PIECES = ("*", "*", "*", "?", "?", "?", "a", "/", "**/", "é", "€", "[^é]", "[^a]", "[é-€]", "[\ufffd]")
WIDE_PATHS = sorted({clean("".join(chars)) for size in range(4) for chars in product("a/é€😀\ufffd", repeat=size)})


def random_glob(chance, most=5, pieces=GLOB_PIECES):
    return "".join(chance.choices(pieces, k=chance.randint(1, most)))


def _expand(glob):
    found = re.search(r"\{([^{}]*)\}", glob)
    if found is None:
        return [glob]
    return [
        each for part in found[1].split(",") for each in _expand(glob[: found.start()] + part + glob[found.end() :])
    ]


def _take_class(pattern):
    """(whether a character is in it, the rest of the pattern), or None if it is malformed."""
    negated = pattern.startswith("^")
    rest, ranges = pattern[negated:], []
    while not (ranges and rest.startswith("]")):
        found = re.match(r"(\\.|[^\\\]-])(?:-(\\.|[^\\\]-]))?(?!-)", rest)
        if found is None:
            return None
        ranges.append((found[1][-1], (found[2] or found[1])[-1]))
        rest = rest[found.end() :]
    return (lambda char: any(low <= char <= high for low, high in ranges) != negated), rest[1:]


def _match_run(pattern, name):
    """Up to the next star: (the rest of the pattern, the rest of the name), or None."""
    while pattern and pattern[0] != "*":
        if not name or pattern == "\\":
            return None
        if pattern[0] == "[":
            holds, pattern = _take_class(pattern[1:]) or (None, None)
            if holds is None or not holds("\ufffd" if "\udc80" <= name[0] <= "\udcff" else name[0]):
                return None
        elif pattern[0] == "?":
            if name[0] == "/":
                return None
            pattern = pattern[1:]
        else:
            pattern = pattern.removeprefix("\\")
            if pattern[0] != name[0]:
                return None
            pattern = pattern[1:]
        name = name[1:]
    return pattern, name


def _path_match(pattern, name):
    if not pattern:
        return not name
    encoded = name.encode(errors="surrogateescape")
    most_skipped = len(encoded.partition(b"/")[0]) if pattern[0] == "*" else 0
    for skipped in range(most_skipped + 1):
        # A star skips bytes. What it leaves of a character is read as one broken character for each byte.
        rest = _match_run(pattern.lstrip("*"), encoded[skipped:].decode(errors="surrogateescape"))
        if rest and (rest[0] or not rest[1]):
            return _path_match(*rest)
    return False


def _stars_match(pattern, path):
    if "**" not in pattern:
        return _path_match(pattern, path)
    prefix, rest = pattern.split("**", 1)
    prefix, rest = prefix.removesuffix("/"), rest.removeprefix("/")
    if prefix:
        if path == prefix:
            return not rest
        if not path.startswith(prefix + "/"):
            return False
        path = path[len(prefix) + 1 :]
    starts = [0, *(at + 1 for at, char in enumerate(path) if char == "/")]
    return not rest or any(_stars_match(rest, path[start:]) for start in starts)


def slow_glob_match(glob, path):
    path, patterns = clean(path), map(clean, _expand(glob))
    return any(_stars_match(each, path) if set(each) & set("*?[") else each == path for each in patterns)


def rule(action, *when, tools="local_fs", tool="*", **more):
    conditions = [dict(zip(("key", "op", "value"), each, strict=True)) for each in when]
    return {"tools": tools, "tool": tool, "when": conditions, "action": action, **more}


def policy(*rules, **more):
    data = json.dumps({"rules": rules, **more}).encode()
    return read_policy(Source("/policy.json", "policy.json", "workspace"), lambda *_: data)
