"""Read the words of a line as bash does: quotes, backslashes and expansions.

The rest of this package predicts contenox's reading, oddities included. This module and `bash` serve the hook, whose
lines a real shell runs. They accept only the syntax that they are sure of, and raise `UnreadableError` for the rest.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from contenox_render.shell.bash import Chain

WORD_ENDS = frozenset(" \t\n;&|()<>") | {""}
# Stands in `Word.bare` for a character that is quoted. No line that a shell runs can hold it.
QUOTED = "\0"

_MAX_NESTING = 32
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_SPECIAL_PARAMETERS = frozenset("@*#?$!-")
_ARITHMETIC_CHARACTERS = _NAME_CHARACTERS | frozenset(" \t+-*/%<>=!&|^~?:,")
_ANSI_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
# The forms of `${...}` that neither assign nor evaluate a variable's value. `re` compiles it on first use.
_PARAMETER = (
    r"(?a)#?(?:\w+(?:\[(?:[@*]|[0-9]+)\])?|[@*#?$!])(?=\})|\w+(?:: ?-?[0-9]+){1,2}(?=\})|\w+(?::?[-+?]|[#%/^,])"
)
# Inside `${...}` bash may drop the quotes and read the text again, so only text that means nothing then is accepted.
_PLAIN_QUOTING = r'"[\w ./:,-]*"|\\\w'


class UnreadableError(Exception):
    """The line holds something that we cannot read for sure. The text names it, as in "a function"."""


class Word:
    """One word, without its quotes."""

    def __init__(self, start: int) -> None:
        self.start = self.end = start
        self.text = ""
        """An expansion stands in it as it was written."""
        self.bare = ""
        """`text` with `QUOTED` in place of each character that the shell takes as it is."""
        self.expansions: list[str] = []
        """As written. With any, the word's value cannot be known before the line runs."""
        self.substitutions: list[list[Chain]] = []
        """The commands that run to make it. Arithmetic counts as a substitution with none."""
        self.has_quotes = False

    def add_quoted(self, text: str) -> None:
        self.text += text
        self.bare += QUOTED * len(text)


class WordReader(ABC):
    """A cursor over a line."""

    def __init__(self, line: str, nesting: int = 0) -> None:
        self.line, self.at, self.nesting = line, 0, nesting

    @abstractmethod
    def read_substitution(self) -> tuple[list[Chain], str | None]:
        """Read past the closing parenthesis. Return the commands, and what they print if that is fixed text."""

    @abstractmethod
    def read_all(self) -> list[Chain]:
        """Read the whole line."""

    def peek(self, ahead: int = 0) -> str:
        return self.line[self.at + ahead : self.at + ahead + 1]

    def take(self, *choices: str) -> str:
        """Pass the first of these texts that comes next, and return it; else an empty text."""
        for text in choices:
            if self.line.startswith(text, self.at):
                self.at += len(text)
                return text
        return ""

    def take_name(self) -> str:
        start = self.at
        while self.peek() in _NAME_CHARACTERS:
            self.at += 1
        return self.line[start : self.at]

    def take_continuation(self) -> bool:
        """Pass a backslash and line break between words. Inside one, it could join the halves of an operator."""
        if not self.line.startswith("\\\n", self.at):
            return False
        if self.line[self.at - 1 : self.at] not in " \t" and self.peek(2) not in (" ", "\t"):
            raise UnreadableError("a backslash and line break inside a word")
        self.at += 2
        return True

    def descend(self) -> None:
        self.nesting += 1
        if self.nesting > _MAX_NESTING:
            raise UnreadableError("too many levels of nesting")

    def at_word(self) -> bool:
        return self.peek() not in WORD_ENDS or self.line.startswith(("<(", ">("), self.at)

    def read_word(self) -> Word:
        if not self.at_word():
            raise UnreadableError(f"an unexpected `{self.peek().strip() or 'end'}`")
        return self.read_optional_word()

    def read_optional_word(self) -> Word:
        word = Word(self.at)
        while self.at_word() and not self.line.startswith("\\\n", self.at):
            self._read_part(word)
        word.end = self.at
        return word

    def read_quoted(self, word: Word, closer: str) -> None:
        """Read the inside of double quotes or, with no `closer`, of a here-document that the shell expands."""
        while (char := self.peek()) != closer:
            if not char:
                raise UnreadableError("an unclosed quote")
            if char in "$`":
                self._read_expansion(word, quoted=True)
            elif char == "\\" and self.peek(1) in ("$", "`", "\\", "\n", closer):
                word.add_quoted(self.peek(1).strip("\n"))
                self.at += 2
            else:
                start, self.at = self.at, self.at + 1
                while self.peek() not in '$`\\"':
                    self.at += 1
                word.add_quoted(self.line[start : self.at])
        self.at += len(closer)

    def _read_part(self, word: Word) -> None:
        char = self.peek()
        if char in "$`<>":
            self._read_expansion(word, quoted=False)
            return
        self.at += 1
        word.has_quotes |= char in "'\"\\"
        if char == '"':
            self.read_quoted(word, '"')
        elif char == "'":
            word.add_quoted(self._take_through("'"))
        elif char == "\\":
            if not self.peek():
                raise UnreadableError("a backslash at its end")
            word.add_quoted(self.peek())
            self.at += 1
        else:
            start = self.at - 1
            while self.peek() not in WORD_ENDS and self.peek() not in "$`'\"\\":
                self.at += 1
            word.text += self.line[start : self.at]
            word.bare += self.line[start : self.at]

    def _take_through(self, closer: str) -> str:
        start, end = self.at, self.line.find(closer, self.at)
        if end < 0:
            raise UnreadableError("an unclosed quote")
        self.at = end + 1
        return self.line[start:end]

    def _read_expansion(self, word: Word, *, quoted: bool) -> None:
        start, fixed = self.at, None
        self.descend()
        if self.take("`"):
            word.substitutions.append(self._read_backticks())
        elif self.take("$(("):
            self.read_arithmetic(word)
        elif self.take("$(", "<(", ">("):
            commands, printed = self.read_substitution()
            fixed = printed if quoted else None
            word.substitutions += [commands] if fixed is None else []
        elif self.take("${"):
            self._read_braces(word, quoted=quoted)
        elif not quoted and self.take("$'"):
            fixed, word.has_quotes = self._read_ansi_quotes(), True
        else:
            fixed = self._read_variable(quoted=quoted)
        self.nesting -= 1
        word.add_quoted(self.line[start : self.at] if fixed is None else fixed)
        word.expansions += [self.line[start : self.at]] if fixed is None else []

    def _read_variable(self, *, quoted: bool) -> str | None:
        """Return "$" if the dollar sign is only text."""
        self.at += 1
        if self.line.startswith(("[", "\\\n") if quoted else ("[", "\\\n", '"'), self.at):
            raise UnreadableError("an unusual use of `$`")
        if self.peek() in _SPECIAL_PARAMETERS:
            self.at += 1
            if self.line.startswith(("$(", "${", "$'"), self.at - 1):
                raise UnreadableError("an unusual use of `$$`")
            return None
        # In zsh, which a runtime may use in place of bash, these begin an expansion too.
        return None if self.take("=", "~", "^", "+") + self.take_name() else "$"

    def _read_backticks(self) -> list[Chain]:
        body = self._take_through("`")
        if "\\" in body:
            raise UnreadableError("a backslash inside backticks")
        return type(self)(body, self.nesting).read_all()

    def _read_ansi_quotes(self) -> str | None:
        """Return the text of `$'...'`, or None if it has an escape that we do not decode."""
        parts: list[str | None] = []
        while not self.take("'"):
            if not self.peek():
                raise UnreadableError("an unclosed quote")
            parts.append(_ANSI_ESCAPES.get(self.peek()) if self.take("\\") else self.peek())
            self.at += 1
        return None if None in parts else "".join(filter(None, parts))

    def _read_braces(self, word: Word, *, quoted: bool) -> None:
        head = re.compile(_PARAMETER).match(self.line, self.at)
        if head is None:
            raise UnreadableError("an unusual `${...}`")
        self.at = head.end()
        inner = Word(self.at)
        while not self.take("}"):
            char = self.peek()
            if char in ('"', "\\") and (plain := re.compile(_PLAIN_QUOTING).match(self.line, self.at)):
                self.at = plain.end()
            elif char in ("", "'", '"', "\\", "{", "(", ")", "\n"):
                raise UnreadableError("an unusual `${...}`")
            elif char in "$`":
                if self.peek(1) in ("'", '"'):
                    raise UnreadableError("an unusual `${...}`")
                self._read_expansion(inner, quoted=quoted)
            else:
                self.at += 1
        word.substitutions += inner.substitutions

    def read_arithmetic(self, word: Word) -> None:
        """Read past the `))` that closes an arithmetic expression."""
        inner, depth = Word(self.at), 0
        while depth or not self.take("))"):
            char = self.peek()
            if char == "$":
                self._read_expansion(inner, quoted=True)
                continue
            depth += (char == "(") - (char == ")")
            if depth < 0 or not (char in _ARITHMETIC_CHARACTERS or char in ("(", ")")):
                raise UnreadableError("unusual arithmetic")
            self.at += 1
        word.substitutions += inner.substitutions or [[]]
