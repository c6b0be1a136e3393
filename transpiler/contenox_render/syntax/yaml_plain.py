"""Read YAML that has no quotes or nesting, as Go's yaml.v3 does. Most frontmatter is that simple."""

import re

_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = r"[-+]?(?:0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64}|[1-9][0-9]{0,19}|0)"
_FLOAT = r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
_NOT_FINITE = r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
_TIMESTAMP = r"\d{4}-\d\d?-\d\d?(?:[Tt ]\d\d?:\d\d?:\d\d?(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?)?"

# Far from the parser's limits on nodes and on the length of a key.
_MAX_LINES = 100
# In a value, a colon before a blank or the line's end would start another mapping.
_LINE = re.compile(r"^([A-Za-z][A-Za-z0-9_-]{0,99}): +([A-Za-z0-9](?>(?:[^:\n]++|:[^ \n:])*))\n", re.MULTILINE)


class Timestamp:
    """An unquoted date. No field takes one, so only its kind matters."""


def unquoted_value(text: str) -> object:
    """Return the value of an unquoted scalar. `yes`, `no`, `on` and `off` stay strings."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if re.fullmatch(_INTEGER, digits):
        return int(digits, 0)
    if re.fullmatch(r"[-+]?0[0-7]{1,22}", digits):
        return int(digits, 8)
    if re.fullmatch(_FLOAT, digits):
        return float(digits)
    if re.fullmatch(_NOT_FINITE, text):
        return float(text.replace(".", ""))
    return Timestamp() if re.fullmatch(_TIMESTAMP, text) else text


def plain_fields(text: str) -> dict[str, object] | None:
    """Return the fields of a text whose every line is `key: unquoted value`, or None if it needs the parser."""
    lines = text.count("\n")
    # A tab, another kind of line break and what YAML refuses are all unprintable. " #" starts a comment.
    if lines > _MAX_LINES or " #" in text or not text.replace("\n", "").isprintable():
        return None
    fields = {key: unquoted_value(value.rstrip(" ")) for key, value in _LINE.findall(text)}
    return fields if fields and len(fields) == lines and text.endswith("\n") else None
