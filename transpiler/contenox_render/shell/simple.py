"""Read simple commands as contenox does: assignments, words and redirects, with their here-documents."""

import re
from typing import NamedTuple

from contenox_render.shell.script import Assignment, Script, UnparsableError, Word
from contenox_render.shell.words import NAME, WORD_END, WordReader

_BLANKS = re.compile(r"(?>(?:[ \t\r]|\\\n)*)(?:#[^\n]*)?")
_COMMAND_END = re.compile(r"[\n;|()]|&(?!>)|\Z")
_REDIRECT = re.compile(rf"([0-9]*+|\{{{NAME}\}})(<<<|<<-?|>>|<>|[<>]&|>\||[<>](?!\())|&>>?")
_ASSIGNMENT = re.compile(rf"({NAME})(\+?)=")
_SUBSCRIPT = re.compile(rf"{NAME}\[")
_ORDINARY_DECLARED = re.compile(rf"[-+]?{NAME}{WORD_END}")
_ORDINARY_DELIMITER = re.compile(r"""\\?[\w.-]+|'[\w .-]+'|"[\w .-]+\"""")
_WORD_END = re.compile(WORD_END)
_LINE = re.compile(r"([^\n]*)\n?")


class _Heredoc(NamedTuple):
    delimiter: str
    strips_tabs: bool
    expands: bool


class SimpleCommandReader(WordReader):
    """Reads simple commands as contenox's parser does."""

    def __init__(self, text: str, script: Script, *, bash: bool, nesting: int = 0) -> None:
        super().__init__(text, script, bash=bash, nesting=nesting)
        self.open_heredocs: list[_Heredoc] = []

    def skip_blanks(self) -> None:
        """Skip white space and a comment, up to the line break."""
        blanks = self.take(_BLANKS)
        if blanks and blanks[0].endswith("\\"):
            self.script.note_doubt("a comment that ends in a backslash")

    def skip_blank_lines(self) -> None:
        self.skip_blanks()
        while self.take_text("\n"):
            self.read_heredocs()
            self.skip_blanks()

    def at_command_end(self) -> bool:
        self.skip_blanks()
        return _COMMAND_END.match(self.text, self.position) is not None

    def read_simple_command(self) -> tuple[Word, ...]:
        """simple_command: (assignment | redirect)* (word | redirect)*"""
        words: list[Word] = []
        assigned: list[tuple[str, str | None]] = []
        while not self.at_command_end():
            if self.read_redirect():
                continue
            if not words and (assignment := self._read_assignment()):
                assigned.append(assignment)
            else:
                words.append(self.read_word())
        for name, value in assigned:
            self._record(name, value, standalone=not words)
        return tuple(words)

    def read_declaration(self) -> None:
        """Read what follows `export` and its like, which bash's grammar does not count as commands."""
        while not self.at_command_end():
            if self.read_redirect():
                self.script.note_doubt("an unusual declaration beside other bash-only syntax")
            elif assignment := self._read_assignment():
                self._record(*assignment, standalone=False)
            elif not self.take(_ORDINARY_DECLARED):
                self.script.note_doubt("an unusual declaration beside other bash-only syntax")
                self.read_word()

    def read_redirect(self) -> bool:
        """redirect: [descriptor] operator word"""
        redirect = self.take(_REDIRECT)
        if not redirect:
            return False
        self.script.note_obstacle("a redirect")
        descriptor, operator = redirect.groups("")
        if descriptor.startswith("{"):
            self.script.note_doubt("a `{name}>` redirect")
        if operator in ("", "<<<"):
            self.require_bash()
        self.skip_blanks()
        if _REDIRECT.match(self.text, self.position):
            self.script.note_doubt("a redirect that lacks its target")
        start = self.position
        target = self.read_word()
        if operator in ("<<", "<<-"):
            written = self.text[start : self.position]
            if not _ORDINARY_DELIMITER.fullmatch(written):
                self.script.note_doubt("an unusual here-document delimiter")
            self.open_heredocs.append(_Heredoc(target.text or written, operator == "<<-", target.text == written))
        return True

    def read_heredocs(self) -> None:
        """Read the bodies that begin after the line break just passed."""
        heredocs, self.open_heredocs = self.open_heredocs, []
        for heredoc in heredocs:
            body = self._take_body(heredoc)
            if "\\\n" + heredoc.delimiter in body + heredoc.delimiter or body.endswith("\\\n"):
                self.script.note_doubt("a backslash before the end of a here-document")
            if heredoc.expands:
                try:
                    self.inner_reader(body).read_heredoc_body()
                except UnparsableError:
                    # The runtime follows an open substitution past the delimiter.
                    self.script.note_doubt("a broken substitution in a here-document")
                    raise

    def _take_body(self, heredoc: _Heredoc) -> str:
        start = self.position
        while self.position < len(self.text) and (line := self.take(_LINE)):
            if (line[1].lstrip("\t") if heredoc.strips_tabs else line[1]) == heredoc.delimiter:
                return self.text[start : line.start()]
        if heredoc.delimiter in self.text[start:]:
            self.script.note_doubt("a here-document whose delimiter is not alone on its line")
        raise UnparsableError

    def _read_assignment(self) -> tuple[str, str | None] | None:
        """assignment: NAME=[word] | NAME=(word*)"""
        if self.bash and _SUBSCRIPT.match(self.text, self.position):
            self.script.note_doubt("an array subscript")
        assignment = _ASSIGNMENT.match(self.text, self.position)
        if not assignment or (assignment[2] and not self.bash):
            return None
        self.position = assignment.end()
        if self.take_text("("):
            self._read_array()
            return assignment[1], None
        return assignment[1], "" if self.take(_WORD_END) else self.read_word().text

    def _read_array(self) -> None:
        self.require_bash()
        self.skip_blank_lines()
        while not self.take_text(")"):
            start = self.position
            self.read_word()
            if "[" in self.text[start : self.position]:
                self.script.note_doubt("an array subscript")
            self.skip_blank_lines()
        if not self.at_command_end():
            self.script.note_doubt("words after an array")

    def _record(self, name: str, value: str | None, *, standalone: bool) -> None:
        self.script.note_obstacle("an assignment")
        self.script.assignments.setdefault(name, []).append(Assignment(value, standalone, len(self.script.commands)))
