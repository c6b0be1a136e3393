"""Read a line as bash does, into a tree of chains, pipelines and commands."""

from __future__ import annotations

from typing import Literal

from contenox_render.shell.bash_words import WORD_ENDS, UnreadableError, Word, WordReader

MAX_LINE_CHARACTERS = 2**18

_CLOSERS = ("then", "elif", "else", "fi", "do", "done", "esac", "}")
_REFUSED = ("function", "select", "coproc", "in", "]]", "!")
_REDIRECTS = ("<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">&", ">|", ">", "&>>", "&>")

# The nodes are plain classes because a hook pays for each named tuple that it defines.


class Redirect:
    """A file that is opened, or `text` that is fed to the command: a here-document or a here-string."""

    def __init__(self, kind: Literal["read", "write", "text"], word: Word) -> None:
        self.kind, self.word = kind, word


class Simple:
    """A simple command. It may have no words."""

    def __init__(self) -> None:
        self.assignments: list[tuple[str, Word]] = []
        self.words: list[Word] = []
        self.redirects: list[Redirect] = []


class Compound:
    """A command made of lists. Those of a `choice` (`if`, `case`) may be skipped, and those of a `loop` repeated."""

    def __init__(self, kind: Literal["subshell", "group", "choice", "loop"]) -> None:
        self.kind = kind
        self.bodies: list[list[Chain]] = []
        self.words: list[Word] = []
        """What a `for` runs over, or a `case` compares."""
        self.variable = ""
        self.redirects: list[Redirect] = []


class Pipeline:
    """Commands joined by `|`. `joint` is the `&&` or `||` that comes before it in its chain, if any."""

    def __init__(self, joint: str, stages: list[Simple | Compound], *, is_negated: bool) -> None:
        self.joint, self.stages, self.is_negated = joint, stages, is_negated


class Chain:
    """Pipelines joined by `&&` and `||`."""

    def __init__(self, pipelines: list[Pipeline], *, in_background: bool) -> None:
        self.pipelines, self.in_background = pipelines, in_background


class BashReader(WordReader):
    """Reads one line. After an `UnreadableError`, `commands` has those that were read until then."""

    def __init__(self, line: str, nesting: int = 0) -> None:
        super().__init__(line, nesting)
        self.commands: list[Simple] = []
        self.texts: list[Word] = []
        """The here-documents and here-strings."""
        self._awaited: list[tuple[Word, Word, bool]] = []
        """Each here-document whose body starts on the next line, with its delimiter, and whether tabs are cut."""
        self._open_substitutions = 0

    def read_all(self) -> list[Chain]:
        if len(self.line) > MAX_LINE_CHARACTERS:
            raise UnreadableError(f"more than {MAX_LINE_CHARACTERS} characters")
        if "\0" in self.line:
            raise UnreadableError("a NUL character")
        chains = self._read_list()
        if self.peek():
            raise UnreadableError(f"an unexpected `{self._keyword(*_CLOSERS) or self.peek()}`")
        if self._awaited:
            raise UnreadableError("a here-document with no end")
        return chains

    def read_substitution(self) -> tuple[list[Chain], str | None]:
        start, outer, self._awaited = self.at, self._awaited, []
        self._open_substitutions += 1
        chains = self._read_list()
        self._expect(")")
        self._open_substitutions -= 1
        if self._awaited or (outer and "\n" in self.line[start : self.at]):
            raise UnreadableError("a here-document that crosses a substitution")
        self._awaited = outer
        return chains, _fixed_output(chains)

    def _skip_blanks(self) -> None:
        while self.take(" ", "\t") or self.take_continuation():
            pass
        if self.peek() == "#":
            end = self.line.find("\n", self.at)
            self.at = len(self.line) if end < 0 else end

    def _skip_blank_lines(self) -> None:
        self._skip_blanks()
        while self.take("\n"):
            awaited, self._awaited = self._awaited, []
            for body, delimiter, cuts_tabs in awaited:
                self._read_here_document(body, delimiter, cuts_tabs=cuts_tabs)
            self._skip_blanks()

    def _keyword(self, *keywords: str) -> str:
        """Return the one of these that comes next as a whole word, without passing it."""
        for keyword in keywords:
            if self.line.startswith(keyword, self.at):
                rest = self.line[self.at + len(keyword) : self.at + len(keyword) + 2]
                if (rest[:1] in WORD_ENDS and rest not in ("<(", ">(")) or rest == "\\\n":
                    return keyword
        return ""

    def _take_keyword(self, *keywords: str) -> str:
        keyword = self.take(self._keyword(*keywords))
        self._skip_blanks()
        return keyword

    def _expect(self, *closers: str) -> str:
        closer = self.take(")") if closers == (")",) else self._take_keyword(*closers)
        if not closer:
            raise UnreadableError(f"no `{closers[-1]}` where one is needed")
        return closer

    def _read_list(self) -> list[Chain]:
        chains: list[Chain] = []
        self._skip_blank_lines()
        while self.peek() and not self.line.startswith((")", ";;", ";&"), self.at) and not self._keyword(*_CLOSERS):
            pipelines = [self._read_pipeline("")]
            while joint := self.take("&&", "||"):
                self._skip_blank_lines()
                pipelines.append(self._read_pipeline(joint))
            end = "" if self.line.startswith((";;", ";&"), self.at) else self.take(";", "&")
            chains.append(Chain(pipelines, in_background=end == "&"))
            if not end and self.peek() != "\n":
                break
            self._skip_blank_lines()
        return chains

    def _read_pipeline(self, joint: str) -> Pipeline:
        is_negated = bool(self.take("! "))
        self._skip_blanks()
        start = self.at
        if self._take_keyword("time"):
            self._take_keyword("-p")
            # With another option it is meant as the program of that name.
            self.at = start if self.peek() == "-" else self.at
        stages = [self._read_command()]
        while not self.line.startswith("||", self.at) and self.take("|&", "|"):
            self._skip_blank_lines()
            stages.append(self._read_command())
        return Pipeline(joint, stages, is_negated=is_negated)

    def _read_command(self) -> Simple | Compound:
        if keyword := self._keyword(*_REFUSED, *_CLOSERS):
            raise UnreadableError("a function" if keyword == "function" else f"an unexpected `{keyword}`")
        opener = self.take("((", "(") or self._take_keyword("{", "if", "while", "until", "for", "case", "[[")
        if not opener:
            return self._read_simple()
        self.descend()
        command = self._read_test(opener) if opener in ("((", "[[") else self._read_compound(opener)
        self.nesting -= 1
        self._skip_blanks()
        while self._read_redirect(command.redirects):
            self._skip_blanks()
        return command

    def _read_compound(self, opener: str) -> Compound:
        if opener in ("(", "{"):
            command = Compound("subshell" if opener == "(" else "group")
            self._read_body(command, ")" if opener == "(" else "}")
        elif opener == "if":
            command, keyword = Compound("choice"), "elif"
            while keyword == "elif":
                self._read_body(command, "then")
                keyword = self._read_body(command, "elif", "else", "fi")
            if keyword == "else":
                self._read_body(command, "fi")
        elif opener == "case":
            command = self._read_case()
        else:
            command = Compound("loop")
            if opener == "for":
                self._read_loop_header(command)
            else:
                self._read_body(command, "do")
            self._read_body(command, "done")
        return command

    def _read_body(self, command: Compound, *closers: str) -> str:
        command.bodies.append(self._read_list())
        if not command.bodies[-1]:
            raise UnreadableError(f"no command before `{closers[-1]}`")
        return self._expect(*closers)

    def _read_loop_header(self, command: Compound) -> None:
        command.variable = self.take_name()
        self._skip_blanks()
        if not command.variable.isidentifier() or not self._take_keyword("in"):
            raise UnreadableError("an unusual `for`")
        while self.at_word():
            command.words.append(self.read_word())
            self._skip_blanks()
        self.take(";")
        self._skip_blank_lines()
        self._expect("do")

    def _read_case(self) -> Compound:
        command = Compound("choice")
        command.words.append(self.read_word())
        self._skip_blank_lines()
        self._expect("in")
        self._skip_blank_lines()
        while not self._take_keyword("esac"):
            separator = self.take("(") or "|"
            while separator:
                self._skip_blanks()
                command.words.append(self.read_word())
                self._skip_blanks()
                separator = self.take("|")
            self._expect(")")
            command.bodies.append(self._read_list())
            if not self.take(";;&", ";;", ";&") and not self._keyword("esac"):
                raise UnreadableError("an unusual `case`")
            self._skip_blank_lines()
        return command

    def _read_test(self, opener: str) -> Simple:
        """Read `[[ ... ]]` or `(( ... ))` as a command of that name."""
        command, name = Simple(), Word(self.at)
        name.add_quoted(opener)
        command.words.append(name)
        if opener == "((":
            self.read_arithmetic(name)
        while opener == "[[" and not self.take(self._keyword("]]")):
            if self.peek() == "#" or self.line.startswith("<<", self.at):
                raise UnreadableError("an unusual `[[ ... ]]`")
            if self.at_word() or not self.take("&&", "||", "|", "(", ")", "<", ">"):
                command.words.append(self.read_word())
            while self.take(" ", "\t") or self.take_continuation():
                pass
        self.commands.append(command)
        return command

    def _read_simple(self) -> Simple:
        command = Simple()
        self.commands.append(command)
        while True:
            if not self._read_redirect(command.redirects):
                if not self.at_word():
                    break
                if command.words or not self._read_assignment(command):
                    command.words.append(word := self.read_word())
                    if word.bare.endswith("}") and self.peek() in ("<", ">"):
                        raise UnreadableError("a `{name}>` redirect")
            self._skip_blanks()
        if self.peek() == "(":
            raise UnreadableError("a function, an array or an extended glob")
        if not (command.words or command.assignments or command.redirects):
            raise UnreadableError(f"no command before `{self.peek().strip() or 'its end'}`")
        return command

    def _read_assignment(self, command: Simple) -> bool:
        start, name = self.at, self.take_name()
        if name.isidentifier() and self.peek() == "[":
            raise UnreadableError("an array")
        if name.isidentifier() and self.take("=", "+="):
            command.assignments.append((name, self.read_optional_word()))
            return True
        self.at = start
        return False

    def _read_redirect(self, redirects: list[Redirect]) -> bool:
        start, descriptor = self.at, self.take_name()
        is_word = (descriptor and not descriptor.isdigit()) or self.line.startswith(("<(", ">("), self.at)
        operator = "" if is_word or (descriptor and self.peek() == "&") else self.take(*_REDIRECTS)
        if not operator:
            self.at = start
            return False
        # A file that is open for reading as stdout could be written through /dev/stdout.
        if len(descriptor) > 1 or (operator[0] == "<" and descriptor not in ("", "0")):
            raise UnreadableError("an unusual redirect")
        self._skip_blanks()
        word = self.read_word()
        if word.bare.isdigit() and self.peek() in ("<", ">") and operator[-1] != "&":
            raise UnreadableError("a redirect with no target")
        if operator in ("<&", ">&"):
            if self.line[word.start : word.end] not in ("1", "2", "-"):
                raise UnreadableError("an unusual redirect")
        elif operator.startswith("<<"):
            self.texts.append(word if operator == "<<<" else self._await_here_document(word, operator))
            redirects.append(Redirect("text", self.texts[-1]))
        else:
            redirects += [Redirect("read", word)] if "<" in operator else []
            redirects += [Redirect("write", word)] if ">" in operator else []
        return True

    def _await_here_document(self, delimiter: Word, operator: str) -> Word:
        if not delimiter.text or any(mark in self.line[delimiter.start : delimiter.end] for mark in "$`(\n\t"):
            raise UnreadableError("an unusual here-document delimiter")
        body = Word(self.at)
        self._awaited.append((body, delimiter, operator == "<<-"))
        return body

    def _read_here_document(self, body: Word, delimiter: Word, *, cuts_tabs: bool) -> None:
        body.start = self.at
        lines, continued = [], ""
        while True:
            if not self.peek():
                raise UnreadableError("a here-document with no end")
            body.end, end = self.at, self.line.find("\n", self.at)
            self.at = len(self.line) if end < 0 else end + 1
            line = self.line[body.end : self.at].removesuffix("\n")
            line = line.lstrip("\t") if cuts_tabs else line
            if line == delimiter.text and not continued:
                break
            # Bash also ends the body at a delimiter that is split over lines, or that a `)` follows.
            joined = (continued[:-1] + line).lstrip("\t")
            if (continued and delimiter.text in (line, joined)) or (
                self._open_substitutions and joined.startswith(delimiter.text) and ")" in joined
            ):
                raise UnreadableError("a here-document with an unclear end")
            is_continued = not delimiter.has_quotes and (len(line) - len(line.rstrip("\\"))) % 2
            continued = continued[:-1] + line if is_continued else ""
            lines.append(line + "\n")
        body.has_quotes = delimiter.has_quotes
        if delimiter.has_quotes:
            body.add_quoted("".join(lines))
        else:
            BashReader("".join(lines), self.nesting).read_quoted(body, "")


def _fixed_output(chains: list[Chain]) -> str | None:
    """Return the text of `cat <<'EOF' ... EOF`, which is how agents pass a commit message."""
    stages = [stage for chain in chains for pipeline in chain.pipelines for stage in pipeline.stages]
    if len(stages) != 1 or not isinstance(command := stages[0], Simple) or command.assignments:
        return None
    if [word.bare for word in command.words] != ["cat"] or [each.kind for each in command.redirects] != ["text"]:
        return None
    body = command.redirects[0].word
    return body.text.rstrip("\n") if body.has_quotes and not body.expansions and "~" not in body.bare else None
