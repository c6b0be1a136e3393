"""The words of TOML that may be half typed. After a fault, reading goes on at the next line."""

import re

from contenox_render.model.origin import KeyPath
from contenox_render.syntax.loose_words import Part, Word
from contenox_render.syntax.nodes import MAX_DEPTH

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
