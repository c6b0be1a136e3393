"""Read statements as contenox does: the operators and reserved words between simple commands."""

import re

from contenox_render.shell.outline import MAX_TOKENS, PLACEHOLDER, is_well_formed
from contenox_render.shell.script import Command, Script, UnparsableError
from contenox_render.shell.simple import SimpleCommandReader
from contenox_render.shell.words import NAME, WORD_END

OPENERS = {"if", "while", "until", "{", "("}
DIVIDERS = {"then", "elif", "else", "do"}
CLOSERS = {"fi", "done", "esac", "}", ")"}
PIPES = {"|", "|&"}
JOINERS = {"&&", "||", *PIPES}

_CLOSER_OF = {"if": "fi", "while": "done", "until": "done", "for": "done", "case": "esac", "{": "}"}
_BLOCK_OF = {"then": "fi", "elif": "fi", "do": "done", **{closer: closer for closer in _CLOSER_OF.values()}}


class StatementList:
    """The statements read so far, as an outline that a grammar can check."""

    def __init__(self) -> None:
        self.outline: list[str] = []
        self.compound = False
        self.open_subshells = 0
        self.prefix: str | None = None
        """A `!`, `time` or function header that still lacks its command."""
        self.commands: dict[int, Command] = {}
        """By their place in the outline."""
        self.stray_keyword = False
        self._open_blocks: list[str] = []

    @property
    def last(self) -> str:
        return self.outline[-1] if self.outline else ";"

    @property
    def after_command(self) -> bool:
        return self.last == PLACEHOLDER or self.last in CLOSERS

    def add_reserved(self, *tokens: str) -> None:
        self._track_blocks(tokens[0].split()[0])
        self.outline += tokens
        self.compound = True
        self.prefix = None

    def _track_blocks(self, token: str) -> None:
        if token in _CLOSER_OF:
            self._open_blocks.append(_CLOSER_OF[token])
        elif token in _BLOCK_OF:
            self.stray_keyword |= self._open_blocks[-1:] != [_BLOCK_OF[token]]
            if token in CLOSERS:
                del self._open_blocks[-1:]
        # Some versions of the runtime's parser take it for a command wherever it does not fit, even inside an `if`.
        self.stray_keyword |= token == "else"

    def note_pipes(self, script: Script) -> None:
        """Record which command feeds which. Contenox follows text through the simplest pipes, and maybe others."""
        pipes = {at for at, token in enumerate(self.outline) if token in PIPES}
        for at in pipes:
            is_alone = self.outline[at] == "|" and pipes.isdisjoint((at - 2, at + 2))
            if is_alone and at - 1 in self.commands and at + 1 in self.commands:
                self.commands[at + 1].piped_from = self.commands[at - 1]
            else:
                script.intricate_pipe = True


_DECLARATIONS = {"declare", "export", "local", "nameref", "readonly", "typeset"}

_OPERATOR = r"&&|\|[|&]?|;;&?|;&?|&(?!>)|[\n()]"
_POSIX_RESERVED = r"if|then|elif|else|fi|while|until|for|do|done|case|esac|[{}!]"
_BASH_RESERVED = "|".join([_POSIX_RESERVED, r"\[\[|\]\]|time|function|select|coproc|let", *sorted(_DECLARATIONS)])
_POSIX_TOKEN = re.compile(rf"{_OPERATOR}|(?:{_POSIX_RESERVED}){WORD_END}")
BASH_TOKEN = re.compile(rf"\(\(|{_OPERATOR}|(?:{_BASH_RESERVED}){WORD_END}")
_IN, _DO, _ESAC, _TEST_END, _PORTABLE_FLAG = (re.compile(word + WORD_END) for word in ("in", "do", "esac", "]]", "-p"))
_NAME = re.compile(NAME + WORD_END)
_FUNCTION_NAME = re.compile(r"[\w:.-]+" + WORD_END)
_PARENTHESES = re.compile(r"[ \t\r]*\([ \t\r]*\)")
_UNARY_TEST = re.compile(r"(?:! +)?-[defhnrswxzL] +")
_BINARY_TEST = re.compile(r"(?:==?|!=|-(?:eq|ne|lt|le|gt|ge)) +")
_REST_OF_TEST = re.compile(r".*?(?:\]\]|\Z)", re.DOTALL)
_REST_OF_ARITHMETIC = re.compile(r".*?(?:\)\)|\Z)", re.DOTALL)


class StatementReader(SimpleCommandReader):
    """Reads lists, pipes and compound commands as contenox's parser does."""

    def read_statements(self, *, until_parenthesis: bool = False) -> None:
        outer_heredocs, self.open_heredocs = self.open_heredocs, []
        statements = StatementList()
        try:
            self._read_list(statements, until_parenthesis=until_parenthesis)
            self._finish(statements)
        except UnparsableError:
            if statements.stray_keyword:
                self.script.stray_keyword = True
                self.script.note_doubt("a reserved word out of place")
            raise
        statements.note_pipes(self.script)
        self.open_heredocs = outer_heredocs

    def _read_list(self, statements: StatementList, *, until_parenthesis: bool) -> None:
        while True:
            self.skip_blanks()
            if self.position >= len(self.text):
                if until_parenthesis:
                    raise UnparsableError
                break
            token = self.take(BASH_TOKEN if self.bash else _POSIX_TOKEN)
            if not token:
                self._read_command(statements)
            elif token[0] == ")" and until_parenthesis and not statements.open_subshells:
                break
            else:
                self._read_token(token[0], statements)

    def _finish(self, statements: StatementList) -> None:
        if self.open_heredocs:
            self.script.note_doubt("a here-document with no body")
        self._require_complete(statements)
        if not statements.compound:
            return
        self.script.note_obstacle("a compound command")
        if len(statements.outline) > MAX_TOKENS:
            self.script.note_doubt("a very long compound command")
        elif not is_well_formed(" ".join(statements.outline)):
            raise UnparsableError

    def _require_complete(self, statements: StatementList) -> None:
        if statements.prefix:
            self.script.note_doubt(f"{statements.prefix} with no command")
        if statements.last in JOINERS:
            raise UnparsableError

    def _begin_command(self, statements: StatementList) -> None:
        if statements.after_command:
            raise UnparsableError
        if statements.outline and statements.last == ";":
            self.script.note_obstacle("more than one statement")

    def _read_command(self, statements: StatementList) -> None:
        if statements.last in CLOSERS and self.read_redirect():
            while not self.at_command_end():
                if not self.read_redirect():
                    self.script.note_doubt("a word after the redirect of a compound command")
                    return
            return
        self._begin_command(statements)
        if statements.prefix == "a function":
            self.script.note_doubt("a function whose body is a simple command")
        start = self.position
        words = self.read_simple_command()
        if self.text.startswith("(", self.position):
            self._read_function_header(self.text[start : self.position].rstrip(), statements)
            return
        if words and words[0].text and not self.text.startswith(words[0].text, start):
            self._check_displaced_name(words[0].text, start)
        if words:
            statements.commands[len(statements.outline)] = Command(words)
            self.script.commands.append(statements.commands[len(statements.outline)])
        statements.outline.append(PLACEHOLDER)
        statements.prefix = None

    def _check_displaced_name(self, name: str, start: int) -> None:
        """Note a doubt about a reserved word after a redirect, on which versions of contenox's parser differ."""
        if self.text[start] not in "'\"\\" and (BASH_TOKEN if self.bash else _POSIX_TOKEN).fullmatch(name):
            self.script.note_doubt("a reserved word after a redirect or an assignment, or split by a line break")

    def _read_function_header(self, name: str, statements: StatementList) -> None:
        """function_header: NAME ( )"""
        if name.endswith(tuple("?*+@!")) or name.startswith(("<", ">", "&", *"0123456789")):
            self.script.note_doubt("an extended glob, or a redirect before a parenthesis")
        if not self.take(_PARENTHESES):
            raise UnparsableError
        if not _NAME.fullmatch(name):
            self.require_bash()
            if not _FUNCTION_NAME.fullmatch(name):
                self.script.note_doubt("an unusual function name")
        self._await_function_body(statements)

    def _await_function_body(self, statements: StatementList) -> None:
        self.script.note_obstacle("a function")
        statements.prefix = "a function"
        self.skip_blank_lines()

    def _read_token(self, token: str, statements: StatementList) -> None:
        if token == "\n":
            self._read_line_break(statements)
        elif token in (";;", ";&", ";;&"):
            self._read_case_break(token, statements)
        elif token[0] in ";&|":
            self._read_operator(token, statements)
        elif token in DIVIDERS or token in CLOSERS:
            self._end_body(token, statements)
        else:
            self._begin_command(statements)
            self._read_opener(token, statements)

    def _read_line_break(self, statements: StatementList) -> None:
        self.read_heredocs()
        if statements.prefix:
            self._require_complete(statements)
        if statements.after_command:
            statements.outline.append(";")

    def _read_operator(self, operator: str, statements: StatementList) -> None:
        if not statements.after_command:
            self._require_complete(statements)
            self._check_empty_body(statements)
            raise UnparsableError
        if operator == "|&":
            self.require_bash()
        if operator == "&":
            self.script.note_obstacle("a background `&`")
        statements.outline.append(";" if operator == "&" else operator)

    def _check_empty_body(self, statements: StatementList) -> None:
        """Note a doubt about an empty body, which older versions of contenox's parser accept."""
        if statements.last in OPENERS or statements.last in DIVIDERS:
            self.script.note_doubt("a compound command with an empty body")

    def _end_body(self, token: str, statements: StatementList) -> None:
        statements.stray_keyword |= token != ")" and statements.last in JOINERS
        self._require_complete(statements)
        self._check_empty_body(statements)
        if token == ")":
            statements.open_subshells -= 1
        if statements.after_command:
            statements.outline.append(";")
        statements.add_reserved(token)

    def _read_opener(self, token: str, statements: StatementList) -> None:
        if token in OPENERS:
            statements.open_subshells += token == "("
            statements.add_reserved(token)
        elif token == "!":
            if statements.prefix or statements.last in PIPES or self.text.startswith("(", self.position):
                self.script.note_doubt("a misplaced `!`")
            self.script.note_obstacle("a `!`")
            statements.prefix = "`!`"
        elif token in ("for", "select"):
            self._read_loop_header()
            statements.add_reserved(f"for {PLACEHOLDER} in {PLACEHOLDER} ;", "do")
        elif token == "case":
            self.skip_blanks()
            self.read_word()
            self.skip_blank_lines()
            self._expect(_IN, "an unusual `case`")
            statements.add_reserved(f"case {PLACEHOLDER} in")
            self._read_patterns(statements)
        else:
            self._read_bash_clause(token, statements)

    def _expect(self, pattern: re.Pattern[str], otherwise: str) -> None:
        if not self.take(pattern):
            self.script.note_doubt(otherwise)
            raise UnparsableError

    def _read_loop_header(self) -> None:
        """loop_header: for NAME [in word*] [;] do"""
        self.skip_blanks()
        if self.take_text("(("):
            self.require_bash()
            self.script.note_doubt("a C-style loop")
            self.take(_REST_OF_ARITHMETIC)
        else:
            self._expect(_NAME, "an unusual loop")
        self.skip_blanks()
        if not self.text.startswith(";", self.position):
            self.skip_blank_lines()
            if self.take(_IN):
                while not self.at_command_end():
                    self.read_word()
                self.take_text(";")
        else:
            self.position += 1
        self.skip_blank_lines()
        self._expect(_DO, "an unusual loop")

    def _read_case_break(self, token: str, statements: StatementList) -> None:
        if token != ";;":
            self.require_bash()
        self._require_complete(statements)
        if statements.last == ";" and statements.outline:
            statements.outline.pop()
        statements.add_reserved(";;")
        self._read_patterns(statements)

    def _read_patterns(self, statements: StatementList) -> None:
        """patterns: esac | [(] word (| word)* )"""
        self.skip_blank_lines()
        if self.take(_ESAC):
            statements.add_reserved("esac")
            return
        self.take_text("(")
        while True:
            self.skip_blanks()
            self.read_word()
            self.skip_blanks()
            if not self.take_text("|"):
                break
        if not self.take_text(")"):
            raise UnparsableError
        # The body may be empty, which the grammar allows for some arms only.
        statements.add_reserved(f"{PLACEHOLDER} )", PLACEHOLDER, ";")

    def _read_bash_clause(self, token: str, statements: StatementList) -> None:
        self.skip_blanks()
        if token == "]]":
            statements.stray_keyword = True
            raise UnparsableError
        if token == "time":
            self.take(_PORTABLE_FLAG)
            statements.prefix = "`time`"
            return
        if token == "function":
            self._expect(_FUNCTION_NAME, "an unusual function name")
            self.take(_PARENTHESES)
            self._await_function_body(statements)
            return
        if token in _DECLARATIONS:
            self.read_declaration()
        elif token == "[[":
            self._read_test()
        else:
            self.script.note_doubt(f"`{token}` beside other bash-only syntax")
            if token == "((":
                self.take(_REST_OF_ARITHMETIC)
            elif token == "let":
                self.read_simple_command()
            else:
                return
        statements.outline.append(PLACEHOLDER)
        statements.prefix = None

    def _read_test(self) -> None:
        """test: [[ unary word ]] | [[ word binary word ]]"""
        try:
            if not self.take(_UNARY_TEST):
                self.read_word()
                self.skip_blanks()
                self._expect(_BINARY_TEST, "an intricate `[[ ... ]]`")
            self.read_word()
            self.skip_blanks()
            self._expect(_TEST_END, "an intricate `[[ ... ]]`")
        except UnparsableError:
            self.script.note_doubt("an intricate `[[ ... ]]`")
            self.take(_REST_OF_TEST)
