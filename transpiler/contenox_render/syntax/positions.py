"""Find where each key and value lies in TOML or JSON text that a real parser has already accepted."""

import re

import tomli

from contenox_render.model.origin import KeyPath, Layout, Span
from contenox_render.syntax.nodes import MAX_DEPTH, MAX_ENTRIES

_ONE_LINE_STRING = r""""(?>(?:[^"\\]++|\\.)*)"|'[^']*+'"""
_BASIC_BLOCK = r'''"""(?>(?:[^"\\]++|\\.|"{1,2}+(?!"))*)"{3,5}'''
_LITERAL_BLOCK = r"'''(?>(?:[^']++|'{1,2}+(?!'))*)'{3,5}"
_STRING = f"{_BASIC_BLOCK}|{_LITERAL_BLOCK}|{_ONE_LINE_STRING}"
# The second branch is a date and a time with a space between them.
_SCALAR = rf"(?s){_STRING}|\d{{4}}-\d\d-\d\d \d[^\s,\]}}#]*|[^\s,\]}}#]+"
_KEY = rf"(?s){_ONE_LINE_STRING}|[A-Za-z0-9_-]+"


class _Scanner:
    def __init__(self, text: str, is_json: bool) -> None:
        self.text = text
        self.is_json = is_json
        self.at = 0
        self.bare_items = re.compile(r"""[^\[\]{"'#]*""")
        self.word = re.compile(rf"""(?s){_STRING}|[^\s,=\[\]{{}}"'#]+""")
        self.layout = Layout({}, {}, [])
        self.blank, self.key_part, self.scalar = map(re.compile, (r"[ \t\r\n]*(#[^\r\n]*)?", _KEY, _SCALAR))

    def take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        found = pattern.match(self.text, self.at)
        assert found, "the text was accepted by a parser"
        self.at = found.end()
        return found

    def peek(self) -> str:
        """The next character that is not blank or in a comment."""
        while (found := self.take(self.blank))[1]:
            self.layout.comments.append(found.span(1))
        return self.text[self.at : self.at + 1]

    def accept(self, marks: str) -> bool:
        following = self.peek()
        accepted = bool(following) and following in marks
        self.at += accepted
        return accepted

    def key(self) -> list[tuple[str, Span]]:
        """key = part *( "." part )"""
        parts: list[tuple[str, Span]] = []
        while not parts or self.accept("."):
            self.peek()
            found = self.take(self.key_part)
            parts.append((self.unquote(found[0]), found.span()))
        return parts

    def unquote(self, written: str) -> str:
        if written[0] != '"' or "\\" not in written:
            return written[1:-1] if written[0] in "\"'" else written
        import json

        return str(json.loads(written) if self.is_json else tomli.loads(f"k = {written}")["k"])

    def pair(self, path: KeyPath) -> None:
        """pair = key ( "=" / ":" ) value"""
        for name, span in self.key():
            path += (name,)
            self.layout.keys.setdefault(path, span)
        self.accept("=:")
        self.value(path)

    def value(self, path: KeyPath) -> None:
        """value = array / inline-table / scalar"""
        self.peek()
        start = self.at
        # Past the limit nothing is shown, and going on could overflow the stack.
        if len(path) > MAX_DEPTH and self.text[start] in "[{":
            self.skip_value()
        elif self.accept("["):
            index = 0
            while not self.accept("]"):
                self.value((*path, index))
                self.accept(",")
                index += 1
                if index > MAX_ENTRIES and not self.is_json:  # It is refused whole, so its items need no places.
                    self.take(self.bare_items)
        elif self.accept("{"):
            while not self.accept("}"):
                self.pair(path)
                self.accept(",")
        else:
            self.take(self.scalar)
        self.layout.values[path] = (start, self.at)

    def skip_value(self) -> None:
        depth = 0
        while True:
            if self.accept("[{"):
                depth += 1
            elif self.accept("]}"):
                depth -= 1
            elif not self.accept(",=:"):
                self.take(self.word)
            if not depth:
                return

    def header(self, array_lengths: dict[KeyPath, int]) -> KeyPath:
        """header = "[" key "]" / "[[" key "]]" """
        start = self.at
        brackets = 2 if self.text.startswith("[[", start) else 1
        self.at += brackets
        parts = self.key()
        self.at += brackets
        path: KeyPath = ()
        for number, (name, span) in enumerate(parts, 1):
            path += (name,)
            self.layout.keys.setdefault(path, span)
            if number == len(parts) and brackets == 2:
                array_lengths[path] = array_lengths.get(path, 0) + 1
                self.layout.values.setdefault(path, (start, self.at))
            if path in array_lengths:
                path += (array_lengths[path] - 1,)
        self.layout.values[path] = (start, self.at)
        return path


def scan_toml(text: str) -> Layout:
    """Return the offsets of the keys, values and comments of valid TOML."""
    scanner = _Scanner(text, is_json=False)
    table: KeyPath = ()
    array_lengths: dict[KeyPath, int] = {}
    while following := scanner.peek():
        if following == "[":
            table = scanner.header(array_lengths)
        else:
            scanner.pair(table)
    return scanner.layout


def scan_json(text: str) -> Layout:
    """Return the offsets of the keys and values of valid JSON. The value of a `//` key counts as a comment."""
    scanner = _Scanner(text, is_json=True)
    scanner.value(())
    _, values, comments = scanner.layout
    comments.extend(span for path, span in values.items() if path and str(path[-1]).startswith("//"))
    return scanner.layout
