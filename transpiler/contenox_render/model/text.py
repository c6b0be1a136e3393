"""Make users' text safe to show in a terminal or in Markdown, and build the small pieces of messages."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from contenox_render.model.credentials import SECRET_NAME, credential_spans, merged
from contenox_render.model.credentials import names_a_secret as names_a_secret

if TYPE_CHECKING:  # The hook imports this module before every call, and `origin` would load attrs.
    from contenox_render.model.origin import KeyPath, Span

MAX_QUOTED = 100
# Comparing every misspelt name with thousands of others would take minutes.
MAX_SUGGESTION_CANDIDATES = 50
HIDDEN = "<redacted>"
BARE_KEY = r"[A-Za-z0-9_-]+"

_ACTION = "(?:allow|approve|deny)"
_WORDS_OF_CONTEXT = 6
_TOML_ESCAPES = {'"': '\\"', "\\": "\\\\", "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r"}


def _code_point(char: str) -> str:
    return f"\\u{ord(char):04X}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08X}"


def visible(text: str) -> str:
    """Escape each character that could move a cursor, reorder a line or hide in it."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _TOML_ESCAPES.get(char) or _code_point(char) for char in text)


def toml_string(text: str) -> str:
    return '"' + visible(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def toml_key(name: str) -> str:
    return name if re.fullmatch(BARE_KEY, name) else toml_string(name)


def clip(text: str, limit: int = MAX_QUOTED) -> str:
    """Shorten text for a message. Credentials are hidden first, as half of one can no longer be recognised."""
    text = hide_credentials(text)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def quote(text: str) -> str:
    """Quote text for a message, shortened and without credentials. For text to be saved, use `toml_string`."""
    return toml_string(clip(text))


def dotted(path: "KeyPath") -> str:
    """Spell a key path as TOML does, with `[n]` for an array's items."""
    steps = (f"[{step}]" if isinstance(step, int) else "." + toml_key(clip(step)) for step in path)
    return "".join(steps).removeprefix(".")


def without_spans(text: str, spans: "Iterable[Span]") -> str:
    pieces: list[str] = []
    at = 0
    for start, end in spans:
        pieces += text[at:start], HIDDEN
        at = end
    return "".join(pieces) + text[at:]


def hide_credentials(text: str) -> str:
    """Replace what is surely a credential. This is safe on any text, our own sentences included."""
    return without_spans(text, credential_spans(text))


def hide_in_words(words: Sequence[str]) -> list[str]:
    """Hide the credentials among a program's arguments, where the flag before a word may give it away."""
    hidden = [hide_credentials(word) for word in words]
    for index, (flag, word) in enumerate(pairwise(words), 1):
        if flag.startswith("-") or word.startswith("-p"):
            lead = " ".join(words[max(0, index - _WORDS_OF_CONTEXT) : index]) + " "
            starts = [start - len(lead) for start, _ in credential_spans(lead + word) if start >= len(lead)]
            if starts and word[: starts[0]] in ("", "-p"):
                hidden[index] = word[: starts[0]] + HIDDEN
    return hidden


def hide_in_document(value: Any) -> Any:
    """Apply `hide_credentials` to every string and key of plain data."""
    if isinstance(value, str):
        return hide_credentials(value)
    if isinstance(value, dict):
        hidden: dict[Any, Any] = {}
        for key, item in value.items():
            shown = hide_in_document(key)
            hidden[f"{shown} ({len(hidden) + 1})" if shown in hidden else shown] = hide_in_document(item)
        return hidden
    if not isinstance(value, list | tuple):
        return value
    return hide_in_words(value) if all(isinstance(item, str) for item in value) else list(map(hide_in_document, value))


def _named_values(line: str) -> "Iterator[Span]":
    """To the line's end or, for a name inside a string, as a header's is in a command, to that string's."""
    keys = re.compile(rf"""{SECRET_NAME}(?:["']?\s++[:=]|["'][:=]|:)\s*+(?!["']?{_ACTION}\b)(?=\S)""")
    at, can_count_quotes = 0, '\\"' not in line and "'" not in line
    while key := keys.search(line, at):
        is_in_a_string = can_count_quotes and line.count('"', at, key.end()) % 2
        closing = line.find('"', key.end()) if is_in_a_string else -1
        end = closing if closing > key.end() else len(line)
        yield key.end(), end
        at = end + 1


@lru_cache(maxsize=8)  # A minified file has all its findings on one long line.
def secret_spans(line: str) -> "list[Span]":
    """Find the credentials in a line of a user's file, and whatever follows a key that is named like one."""
    return merged([*credential_spans(line), *_named_values(line)])


def mask_secrets(line: str) -> str:
    """Hide all that may be a secret in the user's own text. It is too eager for a sentence of ours."""
    return without_spans(line, secret_spans(line))


def listing(words: Iterable[str], last: str = "and", most: int | None = None) -> str:
    """Join words as "a, b and c". Past `most`, the rest are counted."""
    items = list(words)
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def nearest(word: str, candidates: Collection[str]) -> str | None:
    """Return the candidate that `word` is most likely a misspelling of, if any."""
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
    """Return `did you mean "x"? ` to open a help text, or nothing if no candidate is close."""
    return asking_if(nearest(word, candidates))


def asking_if(guess: str | None) -> str:
    return f"did you mean {quote(guess)}? " if guess else ""


def markdown_code(text: str) -> str:
    """Wrap text in a Markdown code span that nothing in the text can close."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or not text.strip() else ""
    return f"{fence}{padding}{visible(text)}{padding}{fence}"
