"""`invisible-character`: a control, zero-width or bidirectional character in a rule."""

import unicodedata
from collections.abc import Iterator
from typing import get_args

from contenox_render.lint.finding import Finding, finding
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.origin import Stated
from contenox_render.model.policy import Operator
from contenox_render.model.text import quote

CODE: Code = "invisible-character"

# Python calls these printable, yet they show as nothing.
_BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"


def _texts(subject: Subject) -> Iterator[Stated[str]]:
    for use in subject.written(*get_args(Operator)):
        yield from use.rule.entries or [Stated(use.condition.value, use.origin)]
    for rule, origin in subject.written_rules:
        yield from (Stated(text, origin) for text in (rule.tools, rule.tool, *(each.key for each in rule.when)))


def _is_invisible(char: str) -> bool:
    return char in _BLANK_LETTERS or (not char.isprintable() and unicodedata.category(char) != "Cn")


def check(subject: Subject) -> Iterator[Finding]:
    for text, origin in _texts(subject):
        if not (text.isascii() and text.isprintable()) and (char := next(filter(_is_invisible, text), None)):
            name = f"U+{ord(char):04X} {unicodedata.name(char, 'a control character').lower()}"
            message = f"{quote(text)} holds {name}, so it does not match the text that it looks like"
            yield finding(CODE, origin, message, "remove the character, or type the entry again")
