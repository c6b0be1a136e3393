"""Users' text, made safe to show, and the small pieces that messages are built from."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from contenox_render.model.origin import KeyPath

MAX_QUOTED = 100
# Comparing every misspelt name with thousands of others would take minutes.
MAX_SUGGESTION_CANDIDATES = 50
HIDDEN = "<redacted>"
BARE_KEY = r"[A-Za-z0-9_-]+"
SECRET_NAME = r"(?i:token|passw(?:or)?d|secret|api[_-]?key|access[_-]?key|private[_-]?key|authorization|credentials?)"

_TOML_ESCAPES = {'"': '\\"', "\\": "\\\\", "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r"}


def _code_point(char: str) -> str:
    return f"\\u{ord(char):04X}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08X}"


def visible(text: str) -> str:
    """Spell out whatever could move a cursor, reorder a line or hide in it."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _TOML_ESCAPES.get(char) or _code_point(char) for char in text)


def toml_string(text: str) -> str:
    return '"' + visible(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def toml_key(name: str) -> str:
    return name if re.fullmatch(BARE_KEY, name) else toml_string(name)


def clip(text: str, limit: int = MAX_QUOTED) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def quote(text: str) -> str:
    return toml_string(clip(text))


def dotted(path: KeyPath) -> str:
    """A key path as TOML spells it, with `[n]` for an array's items."""
    steps = (f"[{step}]" if isinstance(step, int) else "." + toml_key(clip(step)) for step in path)
    return "".join(steps).removeprefix(".")


def names_a_secret(name: str) -> bool:
    return re.search(SECRET_NAME + "$", name) is not None


@lru_cache(maxsize=8)  # A minified file has all its findings on one long line.
def mask_secrets(line: str) -> str:
    """Cut a line where it starts to give a value to something named like a credential."""
    found = re.search(rf"""{SECRET_NAME}["']?\s*[:=]\s*(?=\S)|://(?=[^/\s@]{{1,256}}@)""", line)
    return line[: found.end()] + HIDDEN if found else line


def listing(words: Iterable[str], last: str = "and", most: int | None = None) -> str:
    items = list(words)
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def nearest(word: str, candidates: Collection[str]) -> str | None:
    """The candidate that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    def folded(name: str) -> str:
        return re.sub(r"[-_ ]", "", name[:MAX_QUOTED]).lower()

    if len(candidates) > MAX_SUGGESTION_CANDIDATES:
        # A typo leaves one half of a name as it is.
        start, end = word[: len(word) // 2], word[len(word) // 2 :]
        alike = [name for name in candidates if name.endswith(end)] + [n for n in candidates if n.startswith(start)]
        candidates = alike[:MAX_SUGGESTION_CANDIDATES]
    spellings = {folded(name): name for name in sorted(candidates, reverse=True)}
    close = get_close_matches(folded(word), spellings, n=1, cutoff=0.65)
    return spellings[close[0]] if close else None


def did_you_mean(word: str, candidates: Collection[str]) -> str:
    """The opening of a help text, or nothing."""
    return asking_if(nearest(word, candidates))


def asking_if(guess: str | None) -> str:
    return f"did you mean {quote(guess)}? " if guess else ""
