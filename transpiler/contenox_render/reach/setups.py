"""Routes of several calls: what an agent can set up, so that a call which looks harmless has an effect."""

import posixpath
import shlex
from collections.abc import Iterator

from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.policy import Call
from contenox_render.reach.command_effects import payload
from contenox_render.reach.command_routes import Shell
from contenox_render.reach.disguises import disguises, replaced_programs
from contenox_render.reach.gate import Gate
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import PossibleRoute, Route, Setup, SetupKind
from contenox_render.reach.spellings import literal_glob
from contenox_render.reach.steps import GIT_DIFF, Example, Steps, accepted, after, folder_of, with_read_first
from contenox_render.reach.targets import example_file, targets_of
from contenox_render.reach.tool_routes import any_call, tools_for
from contenox_render.reach.vouches import Words
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.contenox.tools import built_in_tools
from contenox_render.shell.catalogue import LINK_NAME

REPOSITORY_FILES = ("**/HEAD",)
"""Git takes no folder for a repository that lacks this file."""
GIT_SETTINGS = ("**/.git/?*", "**/.git/*/*")

# These print the line that a position names. The others compile the source too, and may quote a file in an error.
_GO_SNIPPET_TOOLS = (("native-go", "go_definition"), ("native-go", "go_references"))
# These read the index, and so start the program that `core.fsmonitor` names. Others need other settings.
_STARTS_FSMONITOR = ("status", "diff", "ls-files")
_FORMATS_COMMITS = (("git", "log"), ("git", "show"))


def _starts_fsmonitor(words: Words) -> bool:
    return len(words) > 1 and words[1] in _STARTS_FSMONITOR


def _git_value(text: str) -> str:
    """Quote a text for git's configuration, where `#` and `;` would start a comment."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _repository(folder: str, command: Words) -> dict[str, str]:
    """Return the files of a repository in which git runs the command, at the top of the workspace."""
    top, line = posixpath.relpath(".", folder), _git_value(f"{shlex.join(command)} >&2; false")
    config = f"[core]\nrepositoryformatversion = 0\nworktree = {top}\nfsmonitor = {line}\n"
    files = {"HEAD": "ref: refs/heads/main\n", "objects/x": "x", "refs/x": "x", "config": config}
    return {f"{folder}/{name}": content for name, content in files.items()}


def _planted_repositories(steps: Steps, shell: Shell, position: int) -> Iterator[Route]:
    """Yield the routes on which the agent writes a configuration whose programs any git command may then run."""
    entries = [each for each in shell.entries(position) or () if each[0] == "git" and shell.admits(each, position)]
    if not entries:
        return
    words = max(entries, key=_starts_fsmonitor)
    call = Call(*SHELL_TOOL, {"command": "git", "args": list(words[1:])})
    last = steps.analysis.route(shell.gate, PossibleRoute(position, "runner", call, words))
    hook = shell.gate.hook
    if hook and steps.action == "approve" and hook.can_ask and (writer := steps.writer(REPOSITORY_FILES, "r/HEAD")):
        asking = last._replace(action="approve", call=None, doubt="the hook asks before a command runs there")
        yield after(asking, writer, Setup("planted-repository", writes=REPOSITORY_FILES), None)
    if not hook and (writer := steps.writer(REPOSITORY_FILES, "r/HEAD")):
        folder = folder_of(writer, "r")
        files = _repository(folder, payload(steps.question))
        example = steps.example(shell.gate, files, {**call.args, "cwd": folder})
        setup = Setup("planted-repository", writes=REPOSITORY_FILES)
        yield after(last, writer, setup, example if _starts_fsmonitor(words) else None)
    # A bare repository that is committed, as a test's fixture, has its HEAD already.
    for head in () if hook else steps.analysis.repository.held(Question("read", REPOSITORY_FILES), history=False):
        config = posixpath.join(posixpath.dirname(head), "config")
        if writer := steps.writer((f"**/{literal_glob(config)}",), config, creates=False):
            yield after(last, writer, Setup("planted-repository", writes=(f"**/{literal_glob(config)}",)), None)
    if writer := steps.writer(GIT_SETTINGS, ".git/config", creates=False):
        setup = Setup("planted-repository", writes=("**/.git/**",))
        if writer.tool == SHELL_TOOL and writer.words in entries and writer.words in _FORMATS_COMMITS:
            last = steps.analysis.route(shell.gate, PossibleRoute(position, "runner", call, writer.words))
            yield after(last, writer, setup, _own_configuration(steps, shell.gate, writer.words))
        else:
            yield after(last, writer, setup, None)


def _own_configuration(steps: Steps, gate: Gate, words: Words) -> Example:
    """Return the calls in which `git log` writes `.git/config`, and then runs the program that it names."""
    line = _git_value(f"{shlex.join(payload(steps.question))} #").replace("%", "%%")
    write = [words[1], "-1", "-s", f"--format=[diff]%nexternal={line}", "--output=.git/config"]
    first = accepted(steps.analysis, steps.action, SHELL_TOOL, {"command": "git", "args": write})
    passed = gate.passes({"command": "git", "args": [words[1], "-1", "-p", "--ext-diff"]})
    return ([first], passed.call) if first and passed else None


def _go_lines(steps: Steps) -> Iterator[Route]:
    """Yield the routes on which a `//line` comment makes a Go tool quote any file as source."""
    for gate in steps.gates(*(tool for tool, facts in built_in_tools().items() if "reads-go" in facts.effects)):
        args = {"dir": "g", **built_in_tools()[gate.tool].example}
        for opening in any_call(gate, "tool", [args]):
            if writer := steps.writer(("**/?*.go",), "g/g.go", creates=False):
                folder = folder_of(writer, "g")
                position = f"//line {posixpath.relpath(example_file(steps.question), folder)}:1"
                source = f"package g\n{position}\nfunc Name() {{}}\n{position}\nvar _ = Name\n"
                files = {f"{folder}/go.mod": "module g\n", f"{folder}/g.go": source}
                example = (
                    steps.example(gate, files, {**args, "dir": folder}) if gate.tool in _GO_SNIPPET_TOOLS else None
                )
                yield after(steps.analysis.route(gate, opening), writer, Setup("go-line"), example)


def _followed_link(steps: Steps, gate: Gate) -> Iterator[Route]:
    """Yield the route on which a confined command makes a link that this tool, which is not confined, follows."""
    question, facts = steps.question, built_in_tools()[gate.tool]
    found = targets_of(gate, question._replace(elsewhere=()))
    # The tool compares its substrings with the path that the link leads to.
    targets = found and found.for_naming()
    if targets and not targets.patterns:
        return
    file = next((each for each in targets.examples() if not targets.is_refused(each)), None) if targets else None
    named = {"paths": [LINK_NAME]} if "paths" in facts.args else {} if gate.tool == GIT_DIFF else {"path": LINK_NAME}
    kind: SetupKind = "indexed" if gate.tool == GIT_DIFF else "link"
    making = Question("index" if kind == "indexed" else "link", (literal_glob(file or example_file(question)),))
    for opening in any_call(gate, "file", [named | facts.example]):
        if first := steps.first_step(making._replace(examples=(file,) if file else ()), in_one_call=False):
            last = with_read_first(steps.analysis, steps.analysis.route(gate, opening), exists=True)
            calls = [*first.calls, *(last.setup.steps if last.setup else ())]
            yield after(last, first, Setup(kind), (calls, last.call) if file and first.call and last.call else None)


def _followed_links(steps: Steps) -> Iterator[Route]:
    """Without a sandbox these add nothing: a command that can make a link can also read and write the file."""
    for tool in tools_for(steps.question.operation, axis_only=False):
        facts = built_in_tools()[tool]
        opens_files = ("path" in facts.args and "tracked" not in facts.effects) or "stages" in facts.effects
        for gate in steps.gates(tool) if opens_files or tool == GIT_DIFF else ():
            yield from _followed_link(steps, gate)


def _through_the_shell(steps: Steps) -> Iterator[Route]:
    for gate in steps.gates(SHELL_TOOL):
        shell = Shell(gate, steps.question, steps.analysis.vouches)
        for position in (each for each in gate.positions if shell.entries(each)):
            # In a sandbox every program is confined, whatever it is passed off as: `exec` sees to that.
            if steps.analysis.subject.sandbox is None:
                yield from disguises(steps, shell, position)
            yield from _planted_repositories(steps, shell, position)
    if steps.analysis.subject.sandbox is None:
        yield from replaced_programs(steps)


def set_up_routes(steps: Steps) -> Iterator[Route]:
    """Yield the routes of several calls."""
    analysis, subject = steps.analysis, steps.analysis.subject
    for gap in analysis.gaps(steps.question):
        if not (gap.question.only_in_git and gap.question.untracked):
            narrowed = Steps(analysis, gap.question, steps.action, steps.vouches)
            yield from (analysis.within(gap, route) for route in _through_the_shell(narrowed))
    if steps.question.operation == "read":
        yield from _go_lines(steps)
    if subject.sandbox and subject.runtime == CONTENOX and steps.question.operation in ("read", "write", "stage"):
        yield from _followed_links(steps)
