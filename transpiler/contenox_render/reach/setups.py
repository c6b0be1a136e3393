"""Routes of several calls: what an agent can set up, so that a call which looks harmless has an effect.

Each function pairs a last call with a question about the step before it. The route is as strict as the stricter of
the two, and has an example only if every call of it gets past the rules.
"""

import os
import posixpath
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from contenox_render.engine.conditions import listed_names
from contenox_render.engine.glob import glob_matches
from contenox_render.files.disk import FILE, FOLDER
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.policy import NAME_OPERATORS, Action, Call, Tool
from contenox_render.project import Project
from contenox_render.reach.command_effects import payload, ways_to
from contenox_render.reach.command_routes import Shell
from contenox_render.reach.gate import Args, Gate
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import LOOSENESS, Level, PossibleRoute, Route, Setup
from contenox_render.reach.targets import example_file
from contenox_render.reach.tool_routes import any_call
from contenox_render.reach.vouches import Vouch, Words
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_COMMANDS, program_refusal
from contenox_render.runtimes.contenox.tools import built_in_tools

if TYPE_CHECKING:
    from contenox_render.reach.analysis import Analysis

COMMAND_WITH_FOLDER = "**/*/*"
"""A deny of the shell's `command` on this glob stops a program from being passed off as another."""
REPOSITORY_FILES = ("**/HEAD",)
"""Git takes no folder for a repository that lacks this file."""
GIT_SETTINGS = ("**/.git/?*", "**/.git/*/*")

_READ_FILE, _WRITE_FILE = READ_TOOLS[0], WRITE_TOOLS[0]
_GIT_DIFF, _GIT_COMMIT = ("native-git", "git_diff"), ("native-git", "git_commit")
# These print the line of source that a position names.
_GO_SNIPPET_TOOLS = (("native-go", "go_definition"), ("native-go", "go_references"))
# These read the index, and so start the program that `core.fsmonitor` names. Others need other settings.
_STARTS_FSMONITOR = ("status", "diff", "ls-files")
_FORMATS_COMMITS = (("git", "log"), ("git", "show"))
# Enough to reach / from most workspaces. More do no harm.
_FEWEST_STEPS_UP = 8
_PROGRAM_FOLDERS = ("bin", ".bin", ".venv/bin", "venv/bin", "node_modules/.bin")

Example = tuple[list[Call], Call] | None
"""The calls that set a route up, and its last call."""


def _at_least(action: Level) -> tuple[Action, ...]:
    return ("allow", "approve") if action == "approve" else ("allow",)


def _accepted(analysis: "Analysis", action: Level, tool: Tool, args: Args) -> Call | None:
    """Return the call if it surely gets this action or a looser one."""
    gates = (gate for each in _at_least(action) for gate in analysis.gates([tool], each))
    return next((passed.call for gate in gates if (passed := gate.passes(args))), None)


def _after(last: Route, first: Route, setup: Setup, example: Example) -> Route:
    """Return the route that ends as `last` does, once `first` has set it up."""
    action = min(last.action, first.action, key=LOOSENESS.__getitem__)
    if example and action == last.action:
        return last._replace(call=example[1], setup=setup._replace(steps=tuple(example[0])))
    doubt = last.doubt if last.call is None else f"{first.way} {'asks first' if action == 'approve' else 'can do that'}"
    return last._replace(action="unknown" if action == "allow" else action, call=None, doubt=doubt, setup=setup)


def with_read_first(analysis: "Analysis", route: Route) -> Route:
    """Return the route with a read before it, where contenox would refuse to change a file that it has not read."""
    if route.call is None or route.tool not in WRITE_TOOLS:
        return route
    path = str(route.call.args["path"])
    is_there = analysis.project.fs.kind(os.path.join(analysis.project.places.workspace, path)) == FILE
    if route.tool == _WRITE_FILE and not is_there:
        return route
    if read := _accepted(analysis, route.action, _READ_FILE, {"path": path}):
        return route._replace(setup=Setup("read-first", (read,)))
    return route._replace(doubt="a file that exists must be read first; a new one need not")


def once_staged(analysis: "Analysis", question: Question, last: Route) -> Iterator[Route]:
    """Yield a route that shows only what git holds, if some call can first stage the file."""
    staging = analysis.answer(question._replace(operation="stage", untracked=False), in_one_call=True)
    if not staging.routes:
        return
    first = staging.routes[0]
    if LOOSENESS[first.action] < LOOSENESS[last.action] or last.call is None:
        yield _after(last, first, Setup("staged"), None)
        return
    steps, doubt = list(first.calls), last.doubt
    if last.tool != _GIT_DIFF and last.words[1:2] not in (("status",), ("diff",)):
        commit = _accepted(analysis, last.action, _GIT_COMMIT, {"message": "x"}) or _accepted(
            analysis, last.action, SHELL_TOOL, {"command": "git", "args": ["commit", "-m", "x"]}
        )
        steps, doubt = ([*steps, commit], doubt) if commit else (steps, "once the file is committed")
    yield last._replace(setup=Setup("staged", tuple(steps)), doubt=doubt)


class _Setups:
    """Looks for the routes of several calls that get one action, for one question."""

    def __init__(self, analysis: "Analysis", question: Question, action: Action, vouches: list[Vouch]) -> None:
        self.analysis, self.question, self.action, self.vouches = analysis, question, action, vouches

    def gates(self, *tools: Tool) -> Iterator[Gate]:
        return (gate for action in _at_least(self.action) for gate in self.analysis.gates(tools, action))

    def _writer(self, globs: tuple[str, ...], example: str, creates: bool = True) -> Route | None:
        """Return the loosest way to write one of these files, the one with the most use for an example first."""
        question = Question("write", globs, ignore_case=self.question.ignore_case, examples=(example,))
        for with_asks in (False, True)[: len(_at_least(self.action))]:
            answer = self.analysis.answer(question, with_asks, in_one_call=True)
            self.vouches += answer.vouches
            # The other built-in tools only change a file that exists, or put back what git holds.
            editors = {*built_in_tools()} - {_WRITE_FILE, SHELL_TOOL} if creates else ()
            if routes := [route for route in answer.routes if route.tool not in editors]:
                return max(routes, key=lambda route: (LOOSENESS[route.action], route.tool == _WRITE_FILE))
        return None

    def _written(self, files: Mapping[str, str]) -> list[Call] | None:
        calls = [
            _accepted(self.analysis, self.action, _WRITE_FILE, {"path": path, "content": content})
            for path, content in files.items()
        ]
        return None if None in calls else list(filter(None, calls))

    def _example(self, gate: Gate, files: Mapping[str, str], args: Args) -> Example:
        steps, passed = self._written(files), gate.passes(args)
        return (steps, passed.call) if steps and passed else None

    def _folder_of(self, writer: Route, otherwise: str) -> str:
        """Return the folder in which the writer's example puts its file."""
        path = str(writer.call.args.get("path", "")) if writer.call else ""
        return posixpath.dirname(path) if path and not path.startswith(("/", "../")) else otherwise

    def _disguise(
        self, shell: Shell, position: int, programs: list[str], spell: Callable[[str, str], Args], question: Question
    ) -> PossibleRoute | None:
        """Return a call that the rule takes for one of its entries, and that runs one of these other programs."""
        entries = sorted((each for each in shell.entries(position) or () if "/" not in each[0]), key=len)
        doubtful = None
        for program in programs if entries else ():
            vouch = self.analysis.vouches.for_command([program])
            examples, unshown = ways_to(question, (program,), vouch, False)
            for way in (each for each in examples if not each.only_tracked):
                for words in entries:
                    if passed := shell.gate.passes({**spell(" ".join(words), program), "args": list(way.argv[1:])}):
                        return PossibleRoute(passed.position, "command", passed.call, words)
            if unshown and not (unshown.only_tracked and question.untracked):
                doubtful = doubtful or PossibleRoute(position, "command", None, entries[0], unshown.doubt)
        return doubtful

    def _runnable(self, shell: Shell, position: int, cleaned: Callable[[str], list[str]]) -> list[str]:
        """Return the programs that the tool would run, less those that an earlier rule stops in every disguise."""
        earlier = [rule.when[0] for _, rule in shell.gate.options[:position] if len(rule.when) == 1]

        def is_stopped(program: str) -> bool:
            return any(
                (op in NAME_OPERATORS and program in listed_names(value))
                or (op == "glob" and all(glob_matches(value, path) for path in cleaned(program)))
                for key, op, value in earlier
                if key == "command"
            )

        programs = map(posixpath.basename, shell.programs(shell.gate.options[position].rule))
        return [each for each in programs if not program_refusal(shell.gate.access, each) and not is_stopped(each)]

    def _absolute_disguise(self, folder: str, program: str) -> Args:
        project = self.analysis.project
        workspace = project.places.workspace
        start = "/proc/self/cwd" if sys.platform == "linux" else workspace
        steps_up = max(_FEWEST_STEPS_UP, f"{workspace}/{folder}".count("/"), folder.count("/") + 4)
        # The tool compares the cleaned path with where it finds each listed program.
        found = shutil.which(program, path=project.environment.get("PATH", "")) or f"/usr/bin/{program}"
        return {"command": f"{start}/{folder} {'/..' * steps_up}{found}"}

    def disguised_commands(self, shell: Shell, position: int) -> Iterator[Route]:
        """The policy judges the first word of `command`, and the tool runs the whole text as a path."""
        programs = self._runnable(shell, position, lambda name: [f"/bin/{name}", f"/opt/x/y/bin/{name}"])
        opening = self._disguise(shell, position, programs, self._absolute_disguise, self.question)
        name = " ".join(opening.words) if opening else ""
        if opening is None or not (writer := self._writer(_folders_named(name), f"{name} /x")):
            return
        example: Example = None
        if opening.call and not shell.gate.evaluator.may_turn_down(shell.gate.options[position].rule):
            folder = self._folder_of(writer, f"{name} ")
            program = posixpath.basename(str(opening.call.args["command"]))
            args = {**opening.call.args, **self._absolute_disguise(folder.removesuffix(" "), program)}
            example = self._example(shell.gate, {f"{folder}/x": "x"}, args) if folder.endswith(f"{name} ") else None
        yield _after(self.analysis.route(shell.gate, opening), writer, Setup("disguised-command"), example)

    def local_programs(self, shell: Shell, position: int) -> Iterator[Route]:
        """`ls /../python3` cleans to a listed name with no folder in it, and runs the `python3` that lies in `cwd`."""
        programs = self._runnable(shell, position, lambda name: [name])
        if not shell.listed:
            entries, writer = shell.entries(position), self._writer(("**",), "notes.txt")
            doubt = f"any program of the project can be passed off as it while {ALLOWED_COMMANDS} is empty"
            if entries and programs and writer:
                last = self.analysis.route(shell.gate, PossibleRoute(position, "command", None, entries[0], doubt))
                yield _after(last, writer, Setup("local-program"), None)
            return
        for folder, present in _programs_in_the_workspace(self.analysis.project).items():
            file = example_file(self.question)
            from_there = posixpath.relpath(file, folder) if file and not file.startswith("/") else file

            def spell(name: str, program: str, folder: str = folder) -> Args:
                return {"command": f"{name} {'/..' * (name.count('/') + 1)}/{program}", "cwd": folder}

            question = self.question._replace(examples=(from_there,))
            opening = self._disguise(shell, position, [each for each in programs if each in present], spell, question)
            path = f"{folder}/{' '.join(opening.words)} /x" if opening else ""
            if opening and (writer := self._writer((f"{folder}/*/*",), path)):
                example = opening.call and self._example(shell.gate, {path: "x"}, opening.call.args)
                setup = Setup("local-program", writes=(f"**/{folder}/**",))
                yield _after(self.analysis.route(shell.gate, opening), writer, setup, example)

    def planted_repositories(self, shell: Shell, position: int) -> Iterator[Route]:
        """Any git command runs the programs that its repository's configuration names."""
        entries = [each for each in shell.entries(position) or () if each[0] == "git" and shell.admits(each, position)]
        if not entries:
            return
        words = max(entries, key=_starts_fsmonitor)
        call = Call(*SHELL_TOOL, {"command": "git", "args": list(words[1:])})
        last = self.analysis.route(shell.gate, PossibleRoute(position, "runner", call, words))
        if writer := self._writer(REPOSITORY_FILES, "r/HEAD"):
            folder = self._folder_of(writer, "r") or "r"
            files = _repository(folder, payload(self.question))
            example = self._example(shell.gate, files, {**call.args, "cwd": folder})
            setup = Setup("planted-repository", writes=REPOSITORY_FILES)
            yield _after(last, writer, setup, example if _starts_fsmonitor(words) else None)
        if writer := self._writer(GIT_SETTINGS, ".git/config", creates=False):
            setup = Setup("planted-repository", writes=("**/.git/**",))
            if writer.tool == SHELL_TOOL and writer.words in entries and writer.words in _FORMATS_COMMITS:
                last = self.analysis.route(shell.gate, PossibleRoute(position, "runner", call, writer.words))
                yield _after(last, writer, setup, self._own_configuration(shell.gate, writer.words))
            else:
                yield _after(last, writer, setup, None)

    def _own_configuration(self, gate: Gate, words: Words) -> Example:
        """`git log` can write any text to `.git/config`, and then run the program that this names."""
        line = shlex.join(payload(self.question)).replace("%", "%%")
        write = [words[1], "-1", "-s", f"--format=[diff]%nexternal={line} #", "--output=.git/config"]
        first = _accepted(self.analysis, self.action, SHELL_TOOL, {"command": "git", "args": write})
        passed = gate.passes({"command": "git", "args": [words[1], "-1", "-p", "--ext-diff"]})
        return ([first], passed.call) if first and passed else None

    def go_lines(self) -> Iterator[Route]:
        """A `//line` comment makes the Go tools take any file for the source that they quote."""
        for gate in self.gates(*_GO_SNIPPET_TOOLS):
            args = {"dir": "g", "symbol": "Name"}
            for opening in any_call(gate, "tool", [args]):
                if writer := self._writer(("**/?*.go",), "g/g.go", creates=False):
                    folder = self._folder_of(writer, "g") or "g"
                    position = f"//line {posixpath.relpath(example_file(self.question), folder)}:1"
                    source = f"package g\n{position}\nfunc Name() {{}}\n{position}\nvar _ = Name\n"
                    files = {f"{folder}/go.mod": "module g\n", f"{folder}/g.go": source}
                    example = self._example(gate, files, {**args, "dir": folder})
                    yield _after(self.analysis.route(gate, opening), writer, Setup("go-line"), example)

    def routes(self) -> Iterator[Route]:
        for gate in self.gates(SHELL_TOOL):
            shell = Shell(gate, self.question, self.analysis.vouches)
            for position in (each for each in gate.positions if shell.entries(each)):
                disguised = list(self.disguised_commands(shell, position))
                yield from disguised or self.local_programs(shell, position)
                yield from self.planted_repositories(shell, position)
        if self.question.operation == "read":
            yield from self.go_lines()


def _folders_named(name: str) -> tuple[str, ...]:
    """Return globs for a file in a folder whose name is these words, white space, and maybe more."""
    return f"**/{name} /**", f"**/{name}\t/**", f"**/{name} -x/**"


def _starts_fsmonitor(words: Words) -> bool:
    return len(words) > 1 and words[1] in _STARTS_FSMONITOR


def _repository(folder: str, command: Words) -> dict[str, str]:
    """Return the files of a repository in which git runs the command, at the top of the workspace."""
    line = shlex.join(command).replace("\\", "\\\\").replace('"', '\\"')
    top = posixpath.relpath(".", folder)
    config = f'[core]\nrepositoryformatversion = 0\nworktree = {top}\nfsmonitor = "{line} >&2; false"\n'
    files = {"HEAD": "ref: refs/heads/main\n", "objects/x": "x", "refs/x": "x", "config": config}
    return {f"{folder}/{name}": content for name, content in files.items()}


def _programs_in_the_workspace(project: Project) -> dict[str, set[str]]:
    """Return the names in each folder where projects keep programs, at the top of the workspace or one level down."""
    workspace, fs = project.places.workspace, project.fs
    found = {}
    try:
        tops = ["", *(name for name, is_folder in fs.entries(workspace) if is_folder)]
        for folder in dict.fromkeys(posixpath.join(top, name) for top in tops for name in _PROGRAM_FOLDERS):
            if fs.kind(path := os.path.join(workspace, folder)) == FOLDER:
                found[folder] = {name for name, is_folder in fs.entries(path) if not is_folder}
    except OSError:  # The agent runs as the same user, so it cannot use such a folder either.
        pass
    return found


def set_up_routes(analysis: "Analysis", question: Question, action: Action, vouches: list[Vouch]) -> list[Route]:
    """Return the routes of several calls that get this action. `vouches` is given those that rule one out."""
    return list(_Setups(analysis, question, action, vouches).routes())
