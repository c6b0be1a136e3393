"""Routes on which contenox runs one program, while the policy takes it for an allowlisted other.

The policy judges the first word of `command`, and the shell tool runs the whole text as a path. So an agent that can
make a folder named `ls ` can run `…/ls /../../usr/bin/cat`.
"""

import os
import posixpath
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial

from contenox_render.engine.conditions import listed_names
from contenox_render.engine.glob import glob_matches
from contenox_render.files.disk import FOLDER
from contenox_render.model.policy import NAME_OPERATORS
from contenox_render.project import Project
from contenox_render.reach.command_effects import ways_to
from contenox_render.reach.command_routes import Shell
from contenox_render.reach.gate import Args
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import PossibleRoute, Route, Setup
from contenox_render.reach.steps import Example, Steps, after, folder_of
from contenox_render.reach.targets import example_file
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_COMMANDS, program_refusal
from contenox_render.shell.catalogue import program_for

# Enough to reach / from most workspaces. More do no harm.
_FEWEST_STEPS_UP = 8
# The program may be installed anywhere, so a deny has to match its path at every depth.
_INSTALL_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/home/user/.tools/1.0/bin")
_PROGRAM_FOLDERS = ("bin", ".bin", ".venv/bin", "venv/bin", "node_modules/.bin")


def _folders_named(name: str) -> tuple[str, ...]:
    """Return globs for a file in a folder whose name is these words, white space, and maybe more."""
    return f"**/{name} /**", f"**/{name}\t/**", f"**/{name} -x/**"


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


def _disguise(
    steps: Steps,
    shell: Shell,
    position: int,
    programs: list[str],
    spell: Callable[[str, str], Args],
    question: Question,
) -> PossibleRoute | None:
    """Return a call that the rule takes for one of its entries, and that runs one of these other programs."""
    entries = sorted((each for each in shell.entries(position) or () if "/" not in each[0]), key=len)
    doubtful = None
    for program in programs if entries else ():
        vouch = steps.analysis.vouches.for_command([program])
        examples, unshown = ways_to(question, (program,), vouch, False)
        for way in (each for each in examples if not each.only_tracked):
            for words in entries:
                if passed := shell.gate.passes({**spell(" ".join(words), program), "args": list(way.argv[1:])}):
                    return PossibleRoute(passed.position, "command", passed.call, words)
        if unshown and not (unshown.only_tracked and question.untracked):
            doubtful = doubtful or PossibleRoute(position, "command", None, entries[0], unshown.doubt)
    return doubtful


def _runnable(shell: Shell, position: int, cleaned: Callable[[str], list[str]]) -> list[str]:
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


def _absolute_disguise(steps: Steps, folder: str, program: str) -> Args:
    project = steps.analysis.project
    workspace = project.places.workspace
    start = "/proc/self/cwd" if sys.platform == "linux" else workspace
    steps_up = max(_FEWEST_STEPS_UP, f"{workspace}/{folder}".count("/"), folder.count("/") + 4)
    # The tool compares the cleaned path with where it finds each listed program.
    found = shutil.which(program, path=project.environment.get("PATH", "")) or f"/usr/bin/{program}"
    return {"command": f"{start}/{folder} {'/..' * steps_up}{found}"}


def _disguised_commands(steps: Steps, shell: Shell, position: int) -> Iterator[Route]:
    """Yield the route on which an absolute `command` leads to any program that the tool would run."""
    programs = _runnable(shell, position, lambda name: [f"{folder}/{name}" for folder in _INSTALL_FOLDERS])
    opening = _disguise(steps, shell, position, programs, partial(_absolute_disguise, steps), steps.question)
    name = " ".join(opening.words) if opening else ""
    if opening is None or not (writer := steps.writer(_folders_named(name), f"{name} /x")):
        return
    example: Example = None
    if opening.call and not shell.gate.evaluator.may_turn_down(shell.gate.options[position].rule):
        folder = folder_of(writer, f"{name} ")
        program = posixpath.basename(str(opening.call.args["command"]))
        args = {**opening.call.args, **_absolute_disguise(steps, folder.removesuffix(" "), program)}
        example = steps.example(shell.gate, {f"{folder}/x": "x"}, args) if folder.endswith(f"{name} ") else None
    yield after(steps.analysis.route(shell.gate, opening), writer, Setup("disguised-command"), example)


def _local_programs(steps: Steps, shell: Shell, position: int) -> Iterator[Route]:
    """Yield the routes that get past a deny of commands with a folder in them.

    `ls /../python3` cleans to a listed name with no folder, and runs the `python3` that lies in `cwd`.
    """
    programs = _runnable(shell, position, lambda name: [name])
    if not shell.listed:
        entries, writer = shell.entries(position), steps.writer(("**",), "notes.txt")
        doubt = f"any program of the project can be passed off as it while {ALLOWED_COMMANDS} is empty"
        if entries and programs and writer:
            last = steps.analysis.route(shell.gate, PossibleRoute(position, "command", None, entries[0], doubt))
            yield after(last, writer, Setup("local-program"), None)
        return
    for folder, present in _programs_in_the_workspace(steps.analysis.project).items():
        file = example_file(steps.question)
        from_there = posixpath.relpath(file, folder) if file and not file.startswith("/") else file

        def spell(name: str, program: str, folder: str = folder) -> Args:
            return {"command": f"{name} {'/..' * (name.count('/') + 1)}/{program}", "cwd": folder}

        question = steps.question._replace(examples=(from_there,))
        opening = _disguise(steps, shell, position, [each for each in programs if each in present], spell, question)
        path = f"{folder}/{' '.join(opening.words)} /x" if opening else ""
        if opening and (writer := steps.writer((f"{folder}/*/*",), path)):
            example = opening.call and steps.example(shell.gate, {path: "x"}, opening.call.args)
            setup = Setup("local-program", writes=(f"**/{folder}/**",))
            yield after(steps.analysis.route(shell.gate, opening), writer, setup, example)


def _copied_programs(steps: Steps, shell: Shell, position: int) -> Iterator[Route]:
    """Yield the route under a hook, where a program outside the project counts as the name that its path ends in."""
    entries = [each for each in shell.entries(position) or () if shell.admits(each, position) and "/" not in each[0]]
    if entries and not shell.listed and _runnable(shell, position, lambda name: [f"/tmp/{name}", f"/opt/x/{name}"]):
        path = f"/tmp/{entries[0][0]}"
        if writer := steps.writer((path,), path):
            doubt = f"{writer.way} can put another program of that name outside the project"
            last = steps.analysis.route(shell.gate, PossibleRoute(position, "command", None, entries[0], doubt))
            yield after(last, writer, Setup("disguised-command"), None)


def replaced_programs(steps: Steps) -> Iterator[Route]:
    """Yield the route on which a command that copies files puts another program where a listed one is looked for."""
    question = Question("write", ("bin/*",), examples=("bin/ls",))
    answer = steps.analysis.answer(question, with_asks=steps.action == "approve", in_one_call=True)
    copying = (each for each in answer.routes if (program := program_for(each.words)) and "reads" in program.examples)
    if writer := next(copying, None):
        last = writer._replace(call=None, doubt="it can copy any program to the place of an allowed one")
        yield after(last, writer, Setup("local-program"), None)


def disguises(steps: Steps, shell: Shell, position: int) -> Iterator[Route]:
    """Yield the routes on which a rule's allowlist lets another program through."""
    if shell.gate.hook:
        yield from _copied_programs(steps, shell, position)
    else:
        yield from list(_disguised_commands(steps, shell, position)) or _local_programs(steps, shell, position)
