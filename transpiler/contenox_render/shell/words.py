"""Read words as contenox does: quotes, backslashes and expansions.

tree-sitter-bash misreads these without saying so (adjacent backticks, substitutions in here-documents
and `${...}`, a backslash at a line break), so they are read here and never reach it.
"""

import re
from abc import ABC, abstractmethod

from contenox_render.shell.script import Script, UnparsableError, Word

NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
WORD_END = r"(?=[ \t\r\n;&|()]|[<>](?!\()|\Z)"

# Each level of nesting takes a handful of Python frames.
_MAX_NESTING = 32

_PLAIN_WORD = re.compile(r"""[^ \t\r\n;&|()<>'"`\\$*?\[\]{}~]++""" + WORD_END)
_WORD_END = re.compile(WORD_END)
_UNQUOTED_TEXT = re.compile(r"""[^ \t\r\n;&|()<>'"`\\$]+""")
_QUOTED_TEXT = re.compile(r'[^"`\\$]+')
_PATTERN_MARK = re.compile(r"[*?\[\]{}~]")
_VARIABLE = re.compile(rf'("?)\$(?:({NAME})|\{{({NAME})\}})\1')
_PARAMETER = rf"(?:{NAME}|[0-9]++|[@*#?$!-])"
_BARE_PARAMETER = re.compile(rf"{NAME}|[0-9@*#?$!-]")
_POSIX_BRACE_HEAD = re.compile(rf"#?{_PARAMETER}(?=\}})|(?!#|!){_PARAMETER}(?::?[-=?+]|[%#])")
_BASH_BRACE_HEAD = re.compile(
    rf"[#!]?{NAME}(?:\[(?:[@*]|[0-9]+)\])?(?=\}})|{NAME}(?:[/^,]|(?:: ?-?[0-9]+){{1,2}}(?=\}}))"
)
_BRACE_TEXT = re.compile(r"""[^}'"`\\$]+""")
_BACKTICK_BODY = re.compile(r"((?>(?:[^`\\]|\\.)*))`", re.DOTALL)
_BACKTICK_ESCAPE = re.compile(r"\\([$`\\])")
_ANSI_C_BODY = re.compile(r"'((?>(?:[^'\\]|\\.)*))'", re.DOTALL)
_HEREDOC_TEXT = re.compile(r"(?:[^`\\$]|\\.?)+", re.DOTALL)
_ARITHMETIC_TEXT = re.compile(r"[^()`$]+")
_OPERAND = r"(?>(?:[ (]|[-+](?![-+])|!(?!=))*)[A-Za-z0-9_]++[ )]*+"
_ORDINARY_ARITHMETIC = re.compile(rf"{_OPERAND}(?>(?:(?:[-+](?![-+])|[*/%^]|[<>=!]=|<<?|>>?|&&?|\|\|?){_OPERAND})*)")


class TooDeepError(Exception):
    """Expansions nest deeper than we follow them."""


class WordReader(ABC):
    """A cursor over shell text. What it finds inside words goes to `script`."""

    def __init__(self, text: str, script: Script, *, bash: bool, nesting: int = 0) -> None:
        self.text = text
        self.script = script
        self.bash = bash
        self.nesting = nesting
        self.position = 0

    @abstractmethod
    def read_statements(self, *, until_parenthesis: bool = False) -> None:
        """Read to the end of the text, or past the `)` that closes a substitution."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def take_text(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.position)
        if found:
            self.position += len(expected)
        return found

    def require_bash(self) -> None:
        if not self.bash:
            raise UnparsableError

    def read_word(self) -> Word:
        """word: (text | escape | 'quoted' | "quoted" | expansion)+"""
        if plain := self.take(_PLAIN_WORD):
            return Word(plain[0], literal=True)
        start = self.position
        parts: list[Word] = []
        while not self.take(_WORD_END):
            if parts and self.text[self.position] == "#":
                self.script.note_doubt("a `#` straight after a quote or an expansion")
            parts.append(self._read_part())
        if not parts:
            raise UnparsableError
        if self.text.startswith("(", self.position) and self.text[self.position - 1] in "?*+@!":
            self.script.note_doubt("an extended glob")
        if variable := _VARIABLE.fullmatch(self.text, start, self.position):
            return Word(None, variable=variable[2] or variable[3])
        return _joined(parts)

    def read_heredoc_body(self) -> None:
        while self.position < len(self.text):
            if not self.take(_HEREDOC_TEXT):
                self._read_expansion(quoted=True)

    def inner_reader(self, text: str) -> "WordReader":
        return type(self)(text, self.script, bash=self.bash, nesting=self.nesting + 1)

    def _read_part(self) -> Word:
        if run := self.take(_UNQUOTED_TEXT):
            return Word(run[0], literal=not _PATTERN_MARK.search(run[0]))
        if self.take_text("'"):
            return self._read_single_quoted()
        if self.take_text('"'):
            return self._read_double_quoted()
        if self.take_text("\\\n"):
            return Word("", literal=True)
        if self.take_text("\\"):
            escaped = self.text[self.position : self.position + 1]
            self.position += len(escaped)
            return Word(escaped)
        return self._read_expansion(quoted=False)

    def _read_single_quoted(self) -> Word:
        start, end = self.position, self.text.find("'", self.position)
        if end < 0:
            raise UnparsableError
        self.position = end + 1
        return Word(self.text[start:end], literal=True)

    def _read_double_quoted(self) -> Word:
        parts = []
        while not self.take_text('"'):
            if self.position >= len(self.text):
                raise UnparsableError
            if run := self.take(_QUOTED_TEXT):
                parts.append(Word(run[0], literal=True))
            elif self.take_text("\\\n"):
                continue
            elif self.take_text("\\"):
                escaped = self.text[self.position : self.position + 1]
                self.position += len(escaped)
                parts.append(Word(escaped if escaped in '$`"\\' else "\\" + escaped))
            else:
                parts.append(self._read_expansion(quoted=True))
        return _joined(parts)

    def _read_expansion(self, *, quoted: bool) -> Word:
        """expansion: `commands` | <(commands) | >(commands) | $..."""
        self.nesting += 1
        if self.nesting > _MAX_NESTING:
            raise TooDeepError
        word = Word(None)
        if self.take_text("`"):
            self._read_backticks()
        elif self.take_text("$(("):
            self._read_arithmetic()
        elif self.take_text("$("):
            self._read_substitution()
        elif self.take_text("${"):
            self._read_braces()
        elif self.take_text("$"):
            word = self._read_after_dollar(quoted=quoted)
        else:
            self.require_bash()
            self.position += len("<(")
            self._read_substitution()
        self.nesting -= 1
        return word

    def _read_after_dollar(self, *, quoted: bool) -> Word:
        if self.take(_BARE_PARAMETER):
            return Word(None)
        if self.bash and self.text.startswith("[", self.position):
            self.script.note_doubt("`$[...]` arithmetic")
        if self.bash and not quoted:
            if ansi_c := self.take(_ANSI_C_BODY):
                self.script.note_doubt("`$'...'` beside other bash-only syntax")
                return Word(ansi_c[1])
            if self.text.startswith(("'", '"'), self.position):
                return Word("")
        return Word("$", literal=quoted)

    def _read_substitution(self) -> None:
        self.script.substitutes = True
        self.read_statements(until_parenthesis=True)

    def _read_backticks(self) -> None:
        self.script.substitutes = True
        body = self.take(_BACKTICK_BODY)
        if not body:
            raise UnparsableError
        if any(hazard in body[1] for hazard in ("\\", "<<", "esac")):
            self.script.note_doubt("a backslash, a here-document or a `case` inside backticks")
        try:
            self.inner_reader(_BACKTICK_ESCAPE.sub(r"\1", body[1])).read_statements()
        except UnparsableError:
            # The runtime lets quotes and `$(` hide a backtick, so its substitution may end later.
            if "`" in self.text[self.position :]:
                self.script.note_doubt("backticks that may be nested")
            raise

    def _read_braces(self) -> None:
        """${ parameter [operator word] }"""
        if not self.take(_POSIX_BRACE_HEAD):
            if self.take(_BASH_BRACE_HEAD):
                self.require_bash()
            else:
                self.script.note_doubt("an unusual `${...}`")
        while not self.take_text("}"):
            if self.position >= len(self.text):
                raise UnparsableError
            if not self.take(_BRACE_TEXT):
                self._read_part()

    def _read_arithmetic(self) -> None:
        """$(( expression ))"""
        self.script.substitutes = True
        expression = []
        unclosed = 0
        while self.position < len(self.text) and (unclosed > 0 or not self.take_text("))")):
            if run := self.take(_ARITHMETIC_TEXT):
                expression.append(run[0])
            elif self.text[self.position] in "()":
                expression.append(self.text[self.position])
                unclosed += 1 if expression[-1] == "(" else -1
                self.position += 1
            else:
                expression.append(self._read_expansion(quoted=True).text or "0")
            if unclosed < 0 or self.position >= len(self.text):
                self.script.note_doubt("unusual arithmetic")
        if not _ORDINARY_ARITHMETIC.fullmatch("".join(expression)):
            self.script.note_doubt("unusual arithmetic")


def _joined(parts: list[Word]) -> Word:
    known = [part.text for part in parts if part.text is not None]
    if len(known) < len(parts):
        return Word(None)
    return Word("".join(known), literal=all(part.literal for part in parts))
