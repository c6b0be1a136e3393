"""Judge a shell line: each command that bash would run, in the folder where it would run, and each file it opens."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from contenox_render.runtimes.hooks.judge_command import CommandJudge
from contenox_render.runtimes.hooks.judge_files import FileJudge
from contenox_render.runtimes.hooks.requests import Ruling
from contenox_render.runtimes.hooks.rules import ANY_EFFECT, NO_EFFECT, READS_FILES, code
from contenox_render.runtimes.line_disk import UNKNOWN_FOLDER, Folders, LineDisk, Outcome
from contenox_render.shell import builtins, wrappers
from contenox_render.shell.bash import BashReader, Chain, Compound, Pipeline, Redirect, Simple
from contenox_render.shell.bash_words import UnreadableError, Word
from contenox_render.shell.expand import Argument
from contenox_render.shell.plain import base_name

_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_NO_FILE = {"read": ("/dev/null", "/dev/stdin"), "write": ("/dev/null", "/dev/stdout", "/dev/stderr")}
_EXIT_STATUS = ("$?", "${?}", "${PIPESTATUS[0]}", "${PIPESTATUS[1]}")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_MAX_FOLDERS = 8
_MAX_DEPTH = 8
# Counted each time that a command is judged, so that loops and launchers cannot multiply the work.
_MAX_WORDS = 20_000


class _Place(NamedTuple):
    """How a command comes to run."""

    depth: int = 0
    """How many launchers, such as `sudo` or `sh -c`, it is behind. There, only the rules that name it count."""
    fed: Sequence[Argument] = ()
    """The text on its standard input."""
    lost_because: str = ""
    """Why the allowlist does not apply to it."""
    gets_more_words: bool = False
    """It runs under `xargs`."""


class _TooMuchError(Exception):
    """The line holds more words than we judge."""


class LineJudge:
    """Collects the rulings on one line. `unconfined` is the reason why the policy's sandbox is off, if it is."""

    def __init__(self, files: FileJudge, unconfined: str = "") -> None:
        self.rulings: list[Ruling] = []
        self.commands: list[tuple[Sequence[str], Ruling]] = []
        self._files, self._policy, self._unconfined = files, files.policy, unconfined
        self._rules = CommandJudge(files.policy)
        self._disk = LineDisk(files)
        self._budget = _MAX_WORDS
        self._may_have_missed_a_program = False

    def read(self, line: str, cwd: str) -> None:
        """Judge a line that starts in `cwd`."""
        try:
            self._text(line, frozenset({cwd}), _Place())
        except _TooMuchError:
            self._may_have_missed_a_program = True
            self._ask(f"the line has more than {_MAX_WORDS:,} words, too many to check")
        if self._may_have_missed_a_program:
            self._second_opinion(line)
        if not line.isprintable() and re.search(_CONTROL_CHARACTER, line):
            self._ask("the line holds a control character")
        if not self.rulings:
            self.rulings.append(self._rules.by_grant("a line with no command"))

    def _ask(self, why: str) -> None:
        self.rulings.append(Ruling("approve", why))

    def _needs_grant(self, what: str, place: _Place) -> None:
        if not place.depth:
            self.rulings.append(self._rules.by_grant(f"{what}, which no allowlist covers,"))
            self._needs_sandbox(what)

    def _needs_sandbox(self, what: str) -> None:
        if self._unconfined:
            self._ask(f"{what} needs the policy's sandbox, but {self._unconfined}")

    def _text(self, line: str, folders: Folders, place: _Place) -> Outcome:
        reader = BashReader(line)
        try:
            chains = reader.read_all()
        except UnreadableError as unreadable:
            self._ask(f"the line cannot be read for sure: it has {unreadable}")
            self._needs_grant("such a line", place)
            # A shell runs what comes before a syntax error, so a deny must still hold.
            for command in reader.commands:
                self._simple(command, folders, place._replace(depth=place.depth + 1))
            self._may_have_missed_a_program = True
            return folders, folders
        return self._list(chains, folders, place)

    def _second_opinion(self, line: str) -> None:
        """Look for denied programs as contenox does, which follows functions and variables that we do not."""
        from contenox_render.shell.line import ShellLine

        found = ShellLine(line)
        for command in (*found.commands, *found.guessed):
            if command.program:
                self.rulings += self._rules.by_name([word.text or "$" for word in command.words])

    def _list(self, chains: Iterable[Chain], folders: Folders, place: _Place) -> Outcome:
        succeeded = failed = folders
        for chain in chains:
            before = succeeded | failed
            succeeded, failed = self._pipeline(chain.pipelines[0], before, place)
            for pipeline in chain.pipelines[1:]:
                if pipeline.joint == "&&":
                    succeeded, more = self._pipeline(pipeline, succeeded or failed, place)
                    failed |= more
                else:
                    more, failed = self._pipeline(pipeline, failed or succeeded, place)
                    succeeded |= more
            if chain.in_background:
                succeeded = failed = before
        return succeeded, failed

    def _pipeline(self, pipeline: Pipeline, folders: Folders, place: _Place) -> Outcome:
        folders = folders if len(folders) <= _MAX_FOLDERS else frozenset({UNKNOWN_FOLDER})
        for stage in pipeline.stages:
            if isinstance(stage, Simple):
                outcome = self._simple(stage, folders, place)
            else:
                outcome = self._compound(stage, folders, place)
            place = place._replace(fed=builtins.printed_by(stage) if len(pipeline.stages) > 1 else ())
        if len(pipeline.stages) > 1:
            # Bash runs each stage in a shell of its own, and zsh all but the last.
            return folders | outcome[0], folders | outcome[1]
        return outcome[::-1] if pipeline.is_negated else outcome

    def _compound(self, command: Compound, folders: Folders, place: _Place) -> Outcome:
        words = [*command.words, *(each.word for each in command.redirects)]
        self._substitutions(words, [], folders, place)
        if unknown := next((word for word in words if word.expansions), None):
            self._needs_grant(code(unknown.expansions[0]), place)
        if command.variable and not wrappers.is_harmless_variable(command.variable, is_exported=False):
            self._needs_grant(f"setting {code(command.variable)}", place)
        place = self._redirects(command.redirects, folders, place)
        if command.kind in ("subshell", "group"):
            outcome = self._list(command.bodies[0], folders, place)
            return outcome if command.kind == "group" else (folders, folders)
        after = self._bodies(command, folders, place)
        if command.kind == "loop" and after != folders and self._bodies(command, after, place) != after:
            after = self._bodies(command, after | {UNKNOWN_FOLDER}, place)
        return after, after

    def _bodies(self, command: Compound, folders: Folders, place: _Place) -> Folders:
        for body in command.bodies:
            folders = folders.union(*self._list(body, folders, place))
        return folders

    def _substitutions(self, words: Iterable[Word], command: Sequence[str], folders: Folders, place: _Place) -> None:
        for chains in (chains for word in words for chains in word.substitutions):
            self._list(chains, folders, _Place(place.depth, place.fed))
            self.rulings += self._rules.by_substitution(command)

    def _simple(self, command: Simple, folders: Folders, place: _Place) -> Outcome:
        values = [word for _, word in command.assignments]
        texts = [each.word for each in command.redirects if each.kind == "text"]
        words = [*values, *command.words, *(each.word for each in command.redirects)]
        self._substitutions(words, [word.text for word in command.words], folders, place)
        if any(builtins.hides_a_command(word.text) for word in values):
            self._ask("a variable's value holds a command, which arithmetic would run")
        # Printing the exit status is how agents check a command, and its value is only a number.
        harmless = _EXIT_STATUS if command.words and command.words[0].bare == "echo" else ()
        expansions = (each for word in (*values, *command.words, *texts) for each in word.expansions)
        causes = [f"{code(each)} cannot be known" for each in expansions if each not in harmless]
        for name, _ in command.assignments:
            if not wrappers.is_harmless_variable(name, is_exported=bool(command.words)):
                causes.append(f"{code(name)} can change what runs")
        place = self._redirects(command.redirects, folders, place)._replace(lost_because=next(iter(causes), ""))
        if not command.words:
            if causes or not command.assignments:
                self._needs_grant(f"setting {code(command.assignments[0][0])}" if values else "a bare redirect", place)
            return folders, folders
        outcomes = []
        for folder in sorted(folders):
            arguments = [each for word in command.words for each in self._disk.expand(word, folder)]
            unknown = next((each for each in arguments if not each.is_known), None)
            if unknown and not causes and not (harmless and any(each in unknown.text for each in harmless)):
                place = place._replace(lost_because=f"{code(unknown.text)} cannot be known")
            outcomes.append(self._command(arguments, folder, place))
        return frozenset().union(*(each[0] for each in outcomes)), frozenset().union(*(each[1] for each in outcomes))

    def _redirects(self, redirects: Iterable[Redirect], folders: Folders, place: _Place) -> _Place:
        """Judge the files that are opened, and return `place` with what is now on the standard input."""
        for redirect in redirects:
            word, kind = redirect.word, redirect.kind
            is_pipe = word.expansions == [word.text] and word.text.startswith(("<(", ">("))
            if kind == "text" or (is_pipe and kind == "read"):
                place = place._replace(fed=[Argument(word.text, not word.expansions)])
            if kind == "text" or is_pipe or word.text in _NO_FILE[kind]:
                continue
            for folder in sorted(folders):
                target, *more = self._disk.expand(word, folder)
                # A sandbox bounds what the line can open, whatever the name turns out to be.
                if (more or not target.is_fixed) and (self._unconfined or not self._policy.has_sandbox):
                    self._ask(f"the redirect {kind}s {code(word.text)}, which cannot be known")
                ruling = self._files.judge(kind, target.text, self._files.real(folder))
                self.rulings.append(ruling._replace(why=f"the redirect {kind}s {code(word.text)}: {ruling.why}"))
            # Bash itself connects to a host for a path such as /dev/tcp/HOST/PORT.
            if kind == "write" or word.expansions or "/dev/" in word.text:
                self._disk.may_have_changed = True
                if not place.depth:
                    grant = self._rules.by_grant("that")
                    self.rulings.append(grant._replace(why=f"the redirect {kind}s {code(word.text)}, and {grant.why}"))
        return place

    def _command(self, arguments: Sequence[Argument], folder: str, place: _Place) -> Outcome:
        self._budget -= len(arguments)
        if self._budget < 0:
            raise _TooMuchError
        words, here = [each.text for each in arguments], frozenset({folder})
        if not arguments[0].is_fixed or place.depth > _MAX_DEPTH:
            self._ask(f"the program {code(words[0])} cannot be known before the line runs")
            self._needs_grant("such a program", place)
            self._may_have_missed_a_program = True
            return here, here
        directory, _, program = words[0].rpartition("/")
        if program in wrappers.TRANSPARENT_WRAPPERS and directory in _SYSTEM_FOLDERS:
            if inner := wrappers.wrapped_command(arguments):
                self.rulings += self._rules.by_name(words)
                place = place._replace(gets_more_words=place.gets_more_words or program == "xargs")
                outcome = self._command(inner, folder, place)
                return outcome if words[0] == "command" else (here, here)
            if words[:2] in (["command", "-v"], ["command", "-V"]):
                self._program(arguments, folder, place)
                return here, here
            if inner is None:
                place = place._replace(lost_because=f"{code(program)} has an option that we do not know")
        target = builtins.new_folder(arguments, self._policy.home)
        if words[0] == "cd" and target and not place.lost_because and self._disk.stays_inside(target, folder):
            self.rulings += [*self._rules.by_name(words), Ruling("allow", "`cd` stays in the project")]
        elif words[0] == "export" and not place.lost_because and not builtins.changes_the_shell(words):
            self.rulings += [*self._rules.by_name(words), Ruling("allow", "the variables are harmless")]
        else:
            self._program(arguments, folder, place)
            after = self._inner_commands(arguments, folder, place)
            if "eval" in words[:2]:  # Its text runs in this very shell.
                here = after
        return self._disk.move(target, folder) if target else (here, here)

    def _program(self, arguments: Sequence[Argument], folder: str, place: _Place) -> None:
        words = [each.text for each in arguments]
        if place.depth:
            self.rulings += self._rules.by_name(words)
        else:
            fixed = next((at for at, each in enumerate(arguments) if not each.is_fixed), len(words))
            ruling = self._rules.by_words(words, fixed, place.lost_because or self._disguise(words))
            self.rulings.append(ruling)
            self.commands.append((words, ruling))
        if place.gets_more_words:
            self.rulings += self._rules.by_added_words(words)
        if builtins.evaluates_a_command(words):
            self._ask(f"{code(words[0])} would run a command that one of its words holds")
        if problem := self._disk.folder_problem(folder):
            self._ask(f"{code(words[0])} would run in {problem}")
        effect = self._policy.effect_of(words)
        if effect >= READS_FILES:
            self.rulings += self._disk.named_files(arguments[1:], folder)
        if (effect != NO_EFFECT or place.lost_because) and not place.depth:
            self._needs_sandbox(code(words[0]))
        self._disk.may_have_changed |= effect == ANY_EFFECT

    def _disguise(self, words: Sequence[str]) -> str:
        """Return why a command may do more than its first words say, if it may."""
        if builtins.changes_the_shell(words):
            return "it can change what later commands run"
        if not os.path.isabs(words[0]):
            return ""
        # The allowlist compares only the last part of an absolute path, and the agent can name its own files.
        paths = self._files.forms(words[0], "/")
        is_own = any(self._files.folders.relative(path) or path.startswith(("/proc/", "/dev/")) for path in paths)
        return "the program is a file of the project" if is_own else ""

    def _inner_commands(self, arguments: Sequence[Argument], folder: str, place: _Place) -> Folders:
        """Judge what a launcher or a shell runs, and return the folders that it may end in."""
        inner_place, here = place._replace(depth=place.depth + 1), frozenset({folder})
        text = wrappers.shell_text(arguments)
        texts = [text] if text else list(place.fed) if wrappers.runs_its_input(arguments) else []
        ends: list[Folders] = []
        for inner in wrappers.launched_commands(arguments):
            if " " in inner[0].text.strip():
                texts.append(inner[0])  # As in `watch 'ls -l'` or `su -c 'ls -l'`.
            else:
                ends += self._command(inner, folder, inner_place)
        for each in texts:
            if each.is_known:
                ends += self._text(each.text, here, _Place(inner_place.depth))
            if not (each.is_known and each.is_fixed):
                self._ask(f"{code(arguments[0].text)} would run text that cannot be known beforehand")
                self._may_have_missed_a_program = True
        if place.gets_more_words and not (ends or texts) and wrappers.runs_a_command(base_name(arguments[0].text)):
            self._ask(f"`xargs` would tell {code(arguments[0].text)} what to run")
        return here.union(*ends)
