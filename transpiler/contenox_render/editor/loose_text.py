"""Find the keys and values of a file that is being typed, and so may not parse. Nothing is decided from them.

After a fault, reading goes on at the next line. Nested tables in frontmatter are passed over.
"""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from contenox_render.model.origin import KeyPath, Span
from contenox_render.syntax.nodes import MAX_DEPTH

CURSOR = "\0"
"""The scanners take it for a letter, so that there is a word even where none is typed yet."""

Part = Literal["header", "list-header", "key", "value"]


class Word(NamedTuple):
    part: Part
    path: KeyPath
    """A key's path ends with its own name."""
    text: str
    span: Span
    """Inside the quotes."""
    quote: str = ""
    is_closed: bool = True

    @property
    def is_value(self) -> bool:
        return self.part == "value"


Scan = Callable[[str], list[Word]]


def word_at(words: Iterable[Word], offset: int) -> Word | None:
    """Return the word at an offset. Its quotes, and the place just after it, count as part of it."""
    return next((w for w in words if w.span[0] - len(w.quote) <= offset <= w.span[1]), None)


def word_being_typed(scan: Scan, text: str, offset: int) -> tuple[Word | None, list[Word]]:
    """Return the word that a letter typed here would join, with the span to replace, and the other words."""
    words = scan(text[:offset] + CURSOR + text[offset:])
    typed = next((word for word in words if word.span[0] <= offset < word.span[1]), None)
    if typed is None:
        return None, words
    # An unclosed quote runs on over whatever follows it on the line.
    span = typed.span[0], typed.span[1] - 1 if typed.is_closed else offset
    return typed._replace(span=span), [word for word in words if word is not typed]


def value_of(words: Iterable[Word], path: KeyPath) -> str:
    return next((word.text for word in words if word.is_value and word.path == path), "")


_SPACES = re.compile(r"[ \t]*")
_BLANK = re.compile(r"(?>(?:\s++|#.*+)*)")
_REST_OF_LINE = re.compile(r".*")
_STRINGS = (
    re.compile(r'(""")((?>(?:[^"\\]++|\\[\s\S]|"(?!""(?!")))*))(""")'),
    re.compile(r"(''')((?>(?:[^']++|'(?!''(?!')))*))(''')"),
    re.compile(r'(")((?>(?:[^"\\\n]++|\\.)*))("?)'),
    re.compile(r"(')([^'\n]*+)('?)"),
)
_BARE_KEY = re.compile(r"""[^\s.,=#"'\[\]{}]+""")
_BARE_VALUE = re.compile(r"""[^\s,=#"'\[\]{}]+""")
# No entry of a list looks like a header or like `key =`, so such a line ends a list that was left open.
_STATEMENT = re.compile(r"""\[+[ \t]*[A-Za-z_\0]|(?>(?:[\w.\0-]|"[^"\n]*+")+)[ \t]*=""")


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.words: list[Word] = []
        self.list_lengths: dict[KeyPath, int] = {}

    def skip(self, pattern: re.Pattern[str]) -> str:
        """Gives the character that follows."""
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return self.text[self.at : self.at + 1]

    def accept(self, mark: str) -> bool:
        accepted = self.skip(_SPACES) == mark
        self.at += accepted
        return accepted

    def word(self, part: Part, path: KeyPath) -> Word | None:
        if self.skip(_SPACES) in ('"', "'"):
            found = next(filter(None, (each.match(self.text, self.at) for each in _STRINGS)))
            word = Word(part, path, found[2], found.span(2), found[1], bool(found[3]))
        elif bare := (_BARE_VALUE if part == "value" else _BARE_KEY).match(self.text, self.at):
            found, word = bare, Word(part, path, bare[0], bare.span())
        else:
            return None
        self.at = found.end()
        self.words.append(word if word.is_value else word._replace(path=(*path, word.text)))
        return self.words[-1]

    def key(self, part: Part, path: KeyPath) -> KeyPath:
        """key = word *( "." word )"""
        while len(path) < MAX_DEPTH and (word := self.word(part, path)):
            path = word.path
            if not self.accept("."):
                break
            if path in self.list_lengths:
                path += (self.list_lengths[path] - 1,)
        return path

    def header(self) -> KeyPath:
        """header = "[" key "]" / "[[" key "]]" """
        if not self.accept("["):
            return self.key("header", ())
        path = self.key("list-header", ())
        self.list_lengths[path] = self.list_lengths.get(path, 0) + 1
        return *path, self.list_lengths[path] - 1

    def pair(self, table: KeyPath) -> None:
        """pair = key "=" value"""
        path = self.key("key", table)
        if path != table and self.accept("="):
            self.value(path)

    def value(self, path: KeyPath) -> None:
        """value = list / inline-table / word"""
        if len(path) >= MAX_DEPTH:
            return
        if self.accept("["):
            self.entries(path)
        elif self.accept("{"):
            self.pair(path)
            while self.accept(","):
                self.pair(path)
            self.accept("}")
        else:
            self.word("value", path)

    def entries(self, path: KeyPath) -> None:
        index, before = 0, -1
        while before < self.at:
            before = self.at
            if self.skip(_BLANK) != "]" and _STATEMENT.match(self.text, self.at):
                self.at = before
                return
            if self.accept("]"):
                return
            if self.accept(","):
                index += 1
            else:
                self.value((*path, index))


def toml_words(text: str) -> list[Word]:
    scanner = _Scanner(text)
    table: KeyPath = ()
    while scanner.skip(_BLANK):
        if scanner.accept("["):
            table = scanner.header()
        else:
            scanner.pair(table)
        scanner.skip(_REST_OF_LINE)
    return scanner.words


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
