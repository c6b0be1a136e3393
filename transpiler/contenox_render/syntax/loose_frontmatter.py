"""The words of frontmatter that may be half typed: its own keys, and their values. Nested tables are passed over."""

import re

from contenox_render.syntax.loose_words import Word

_FRONTMATTER = re.compile(r"(?ms)\s*+^---[ \t]*\n(.*?)(?:^---[ \t]*$|\Z)")
_LINE = re.compile(r"(?m)^(?:(?P<key>[\w\0][\w\0-]*+)(?P<colon>[ \t]*:)?)?(?P<rest>[^#\n]*)")
_VALUE = re.compile(r"""(?!-\s)[^\s,\[\]"']+""")
_NESTED_KEY = re.compile(r":(?:\s|$)")


def frontmatter_words(text: str) -> list[Word]:
    frontmatter = _FRONTMATTER.match(text)
    words: list[Word] = []
    key = ""
    for line in _LINE.finditer(text, *frontmatter.span(1)) if frontmatter else ():
        if line["key"]:
            words.append(Word("key", (line["key"],), line["key"], line.span("key")))
            key = line["key"] if line["colon"] else ""
        if _NESTED_KEY.search(line["rest"]):
            key = ""
        if key:
            words += (Word("value", (key,), each[0], each.span()) for each in _VALUE.finditer(text, *line.span("rest")))
    return words
