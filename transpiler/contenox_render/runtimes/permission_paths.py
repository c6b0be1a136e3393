"""Find the real files of one workspace that set permissions, whatever they are called.

A link, `--defaults`, a hook's script or a virtual environment can put such a file where the names in
`permission_files` do not match it. Everything is read through the project's file system, so a cached result is
dropped when one of these files changes, and a git revision can be asked too.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator

from contenox_render.files.disk import FILE, FOLDER
from contenox_render.files.paths import is_inside
from contenox_render.project import Project
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, PACKAGE_FOLDER, STATE_FOLDER, shipped_file
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.exports import PROGRAM, commands_in, parse_hook_command, read_json_object, settings_files
from contenox_render.runtimes.permission_files import (
    AUTORUN_FILES,
    AUTORUN_FOLDERS,
    INSTRUCTION_FILES,
    PERMISSION_FILES,
    PERMISSION_FOLDERS,
    runs_automatically,
    sets_permissions,
)
from contenox_render.syntax.json_file import MAX_JSON_BYTES

# Each of these may be a link even where the folder that holds it is not.
_OFTEN_LINKED = (
    *(f"{STATE_FOLDER}/{name}" for name in (CONFIG_NAME, TESTS_NAME, MARKER_NAME, "agents")),
    *(f".claude/{name}" for name in ("agents", "commands", "hooks", "rules", "skills", "CLAUDE.md")),
    ".agents/agents",
)
_PROJECT_VARIABLE = r"\$\{?(?:CLAUDE|COPILOT)_PROJECT_DIR(?::-[^}]*)?\}?|\$\(git rev-parse --show-toplevel\)"
_HOME_VARIABLE = r"^~(?=/)|\$\{?HOME\}?"
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_MAX_IMPORT_DEPTH = 5
"""Claude Code follows `@path` no further."""


def _text(project: Project, path: str) -> str:
    try:
        return project.fs.read(path, MAX_JSON_BYTES).decode(errors="replace") if project.fs.kind(path) == FILE else ""
    except OSError:
        return ""


def _policy_sources(project: Project) -> Iterator[str]:
    inputs = project.inputs
    yield from (file.origin.source.path for file in inputs.files)
    yield from (source.path for source in (*inputs.hand_written.values(), *inputs.hand_written_chains.values()))
    for agent, _ in inputs.discovery.agents:
        yield from (declaration.origin.source.path for declaration in agent.declarations().values())


def _words(command: str) -> list[str]:
    # In our own commands, a policy's name is no file, even if the project has a script of that name.
    if command.startswith(f"{PROGRAM} "):
        hook = parse_hook_command(command)
        return [hook.defaults] if hook and hook.defaults else []
    lexer = shlex.shlex(re.sub(_PROJECT_VARIABLE, ".", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return command.split()


def hook_scripts(project: Project) -> list[str]:
    """Return the files of the workspace and of home that a runtime's settings run: hooks, status lines, servers."""
    workspace, home = project.places.workspace, project.places.real_home
    roots = project.places.roots
    names = [".mcp.json", *(name for runtime in RUNTIMES.values() for name in settings_files(project, runtime))]
    documents = (read_json_object(project, os.path.join(root, name)) for root in roots for name in names)
    scripts = set()
    for word in {word for each in documents for command in commands_in(each) for word in _words(command)}:
        path = os.path.normpath(os.path.join(workspace, re.sub(_HOME_VARIABLE, lambda _: home, word)))
        if "\0" in path or not any(is_inside(path, root) for root in roots):
            continue
        # A script that is missing counts too, as an agent could create it.
        if project.fs.kind(path) == FILE or (word.endswith(_SCRIPT_SUFFIXES) and "*" not in word):
            scripts.add(path)
    return sorted(scripts)


def imports_in(text: str) -> list[str]:
    """Return the paths, as written, that an instruction file such as CLAUDE.md imports with `@path`."""
    prose = re.sub(r"(?ms)^ {0,3}```.*?^ {0,3}```|`[^`\n]*`", " ", text)
    written = re.findall(r"(?<!\S)@((?:\\ |[^\s\\#\0])+)", prose)
    return list(dict.fromkeys(path.replace("\\ ", " ") for path in written))


def _imported_instructions(project: Project) -> set[str]:
    """An imported file can import another, so writing one is as good as writing CLAUDE.md."""
    places, found = project.places, set[str]()
    files = {os.path.join(places.workspace, name) for name in (*INSTRUCTION_FILES, ".claude/CLAUDE.md")}
    for _ in range(_MAX_IMPORT_DEPTH - 1):
        imported = (
            os.path.join(os.path.dirname(file), re.sub("^~(?=/)", lambda _: places.real_home, written))
            for file in files
            for written in imports_in(_text(project, file))
        )
        files = {os.path.normpath(path) for path in imported if project.fs.kind(path) == FILE} - found
        found |= files
    return found


def installation_paths() -> list[str]:
    """Return the folders of our own code. A virtual environment counts whole, as any `.pth` file in it is run."""
    return [PACKAGE_FOLDER, shipped_file(""), *([sys.prefix] if sys.prefix != sys.base_prefix else [])]


def _outermost(project: Project, paths: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted({project.fs.real(path) for path in paths}, key=lambda path: path.split(os.sep)):
        if not (kept and is_inside(path, kept[-1])):
            kept.append(path)
    return kept


def permission_paths(project: Project) -> list[str]:
    """Return the real, absolute paths of the files and folders that set permissions for this workspace.

    They include the names of `permission_files` at the top of the workspace and of home, whether or not they exist.
    """
    places = project.places
    settings = (name for runtime in RUNTIMES.values() for name in settings_files(project, runtime))
    names = (*PERMISSION_FOLDERS, *PERMISSION_FILES, *_OFTEN_LINKED, *settings)
    named = [os.path.join(root, name) for root in (places.workspace, places.real_home) for name in names]
    found = (*_policy_sources(project), *hook_scripts(project), *_imported_instructions(project))
    return _outermost(project, (*named, *found, *installation_paths()))


def autorun_paths(project: Project) -> list[str]:
    """Return the real, absolute paths of what other programs run: the usual names, and git's `core.hooksPath`."""
    workspace = project.places.workspace
    configured = re.findall(
        r'(?im)^\s*hookspath\s*=\s*"?([^"\r\n;#\0]*[^"\s;#\0])', _text(project, f"{workspace}/.git/config")
    )
    names = (*AUTORUN_FOLDERS, *AUTORUN_FILES, *configured)
    return _outermost(project, (os.path.join(workspace, name) for name in names))


def extra_globs(project: Project, paths: Iterable[str]) -> list[str]:
    """Return policy globs for those of these paths that are in the workspace, and that no fixed name matches."""
    workspace, globs = project.places.workspace, []
    for path in paths:
        relative = os.path.relpath(path, workspace).replace(os.sep, "/")
        if is_inside(path, workspace) and not sets_permissions(relative) and not runs_automatically(relative):
            # Text before `**` is literal in a policy, and `?` is the one way to write a mark that means something else.
            glob = "**/" + re.sub(r"[*?\[\]{},\\]", "?", relative)
            globs.append(f"{glob}/**" if project.fs.kind(path) == FOLDER else glob)
    return globs
