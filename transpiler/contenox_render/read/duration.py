"""Parse and print timeouts, which are written in Go's duration syntax."""

import re
from functools import lru_cache

from contenox_render.model.policy import MAX_WAIT_SECONDS, WAIT_FOREVER

FOREVER_WORDS = ("never", "forever", "indefinite")

_SECOND = 10**9
_NANOSECONDS = {
    "ns": 1,
    "us": 10**3,
    "\u00b5s": 10**3,
    "\u03bcs": 10**3,
    "ms": 10**6,
    "s": _SECOND,
    "m": 60 * _SECOND,
    "h": 3600 * _SECOND,
}
_TERM = rf"(?=\.?[0-9])([0-9]*+)(?:\.([0-9]*+))?({'|'.join(_NANOSECONDS)})"
DURATION = rf"[+-]?(?:{_TERM})+"
# More digits than this overflow Go's 64 bits, or are too fine for it to see.
_MAX_DIGITS = 20


def nanoseconds(text: str) -> int | None:
    """Return a duration's length, or None for text that is not a duration."""
    if text in ("0", "+0", "-0"):
        return 0
    if not re.fullmatch(DURATION, text):
        return None
    total = 0
    for whole, fraction, unit in re.findall(_TERM, text):
        fraction = fraction[:_MAX_DIGITS]
        total += int(whole.lstrip("0")[:_MAX_DIGITS] or 0) * _NANOSECONDS[unit]
        total += int(fraction or 0) * _NANOSECONDS[unit] // 10 ** len(fraction)
    return -total if text.startswith("-") else total


@lru_cache(maxsize=256)  # Envelopes restate the same few waits.
def wait_seconds(text: str) -> int:
    """Return a timeout in seconds. Raises `ValueError` with the complaint and the fix."""
    if text.lower() in FOREVER_WORDS:
        return WAIT_FOREVER
    total = nanoseconds(text)
    if total is None:
        raise ValueError(
            "is not a duration",
            'write numbers with the units h, m or s and no spaces, such as "90s", "1h30m" or "48h"; '
            'or "never", "forever" or "indefinite"',
        )
    if total <= 0:
        raise ValueError("is not above zero", 'write at least "1s"; to refuse without asking, use the grant "deny"')
    if total > MAX_WAIT_SECONDS * _SECOND:
        raise ValueError("is longer than 168h", 'write at most "168h", or "never" to wait without a limit')
    if total % _SECOND:
        raise ValueError("is not a whole number of seconds", f'write "{total // _SECOND + 1}s"')
    return total // _SECOND


def wait_in_words(seconds: int) -> str:
    """Write seconds as a timeout, such as `1h30m`."""
    if seconds == WAIT_FOREVER:
        return "never"
    parts = ((seconds // 3600, "h"), (seconds // 60 % 60, "m"), (seconds % 60, "s"))
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount)
