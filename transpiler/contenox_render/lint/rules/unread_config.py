"""`unread-config`: a file of permissions that seems to apply, but is never read or does not load."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from attrs import evolve

from contenox_render.emit.build import Build
from contenox_render.engine.calls import call_in_words, short_form_calls
from contenox_render.engine.glob_syntax import sample_patterns
from contenox_render.files.disk import FILE, MISSING
from contenox_render.files.text_file import MIB
from contenox_render.lint.finding import Finding, finding
from contenox_render.lint.subject import Subject
from contenox_render.lint.tool_names import unknown_tool
from contenox_render.model.braces import brace_fault
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import PARTICIPLES, Action, Call
from contenox_render.model.text import count, quote
from contenox_render.project import Project
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, STATE_FOLDER, Places
from contenox_render.runtimes.by_name import RUNTIMES, Runtime
from contenox_render.runtimes.claude_code.settings_file import SettingsRule, read_settings
from contenox_render.runtimes.contenox.tool_checks import refusal
from contenox_render.runtimes.exports import settings_files
from contenox_render.solver.examples import example_of
from contenox_render.syntax.toml_file import parse_toml

CODE: Code = "unread-config"

# The nearest are looked at first, so only the depths of a very large tree are left out.
MAX_FOLDERS = 5000
_NOT_THE_USERS = frozenset({"node_modules", "vendor", "target", "dist", "build", "venv", "__pycache__"})


def _path(spec: str | None) -> str:
    glob = re.sub(r"^(?:~/|\./|/(?!/))|^/(?=/)", "", spec or "**")
    glob = glob + "**" if glob.endswith("/") else glob
    return "notes.txt" if brace_fault(glob) else example_of(sample_patterns(glob)[0])


def _example(rule: SettingsRule) -> Call | None:
    """A call of the runtime's that the rule would have stopped."""
    unknown = unknown_tool(rule.tool, "*") if rule.tool else None
    if not (unknown and unknown.meant):
        return None
    toolset, tool = unknown.meant[0]
    if toolset == "local_shell":
        return short_form_calls("run", re.sub(r":?\*", "", rule.spec or "").strip() or "ls")[0]
    if toolset == "native-web":
        host = (rule.spec or "example.com").removeprefix("domain:").replace("*", "www")
        return Call(toolset, "web_get", {"url": f"https://{host}/"})
    args = {} if rule.tool.startswith("mcp__") else {"path": _path(rule.spec)}
    return Call(toolset, tool.replace("*", "any_tool"), args)


def _let_through(subject: Subject, agents: list[str], call: Call) -> tuple[str, Action] | None:
    for name in agents:
        evaluator = subject.evaluator(name)
        offering = (each for each in subject.accesses(name) if each.offers((call.tools, call.tool)))
        if evaluator and any(not refusal(each, call) for each in offering):
            action = evaluator.decide(call).action
            if action != "deny":
                return name, action
    return None


def _lost_denies(subject: Subject, build: Build, source: Source) -> Iterator[Finding]:
    folder = f"{os.sep}.claude{os.sep}"
    agents = [name for name, agent in build.agents.items() if folder in agent.declared.origin.source.path]
    try:
        rules = read_settings(source, subject.project.fs.read).rules
    except Invalid:  # That is a finding of its own.
        return
    calls = ((rule, call) for rule in rules if rule.list == "deny" and (call := _example(rule)))
    lost = [(rule, call, found) for rule, call in calls if (found := _let_through(subject, agents, call))]
    if lost:
        rule, call, (name, action) = lost[0]
        message = (
            f"contenox does not read this file, so imported agents lose {count(len(lost), 'deny', 'denies')} "
            f"such as {quote(rule.text)}: under {name}, {call_in_words(call)} is {PARTICIPLES[action]}"
        )
        help = "`contenox-render import` translates these rules; add its denies to the envelope that the agents use"
        yield finding(CODE, rule.origin, message, help, cause=source.path)


def _ignored_names(places: Places) -> frozenset[str]:
    """The plain names in the top `.gitignore`."""
    with suppress(OSError):
        text = places.fs.read(os.path.join(places.workspace, ".gitignore"), MIB).decode(errors="replace")
        return _NOT_THE_USERS | set(re.findall(r"(?m)^/?([\w.-]+)/?\s*$", text))
    return _NOT_THE_USERS


def _folders_with_config(places: Places) -> Iterator[str]:
    """Below the workspace. One with a marker is a workspace of its own, and a link leads out of this one."""
    ignored, pending = _ignored_names(places), deque([places.workspace])
    for _ in range(MAX_FOLDERS):
        if not pending:
            return
        folder, names = pending.popleft(), []
        with suppress(OSError):
            names = [name for name, is_folder in places.fs.entries(folder) if is_folder]
        if STATE_FOLDER in names and folder != places.workspace:
            if places.has(folder, MARKER_NAME) or places.fs.real(folder) != folder:
                continue
            if places.has(folder, CONFIG_NAME):
                yield folder
        pending += (os.path.join(folder, name) for name in names if name[0] != "." and name not in ignored)


def _nested(places: Places) -> Iterator[Finding]:
    for folder in _folders_with_config(places) if places.has(places.workspace, MARKER_NAME) else ():
        path = os.path.join(folder, STATE_FOLDER, CONFIG_NAME)
        source = Source(path, places.label(path), "workspace")
        with suppress(Invalid):  # Its text is wanted only for a comment that silences this.
            source = parse_toml(source, places.fs.read)[1]
        message = f"this file is never read: an agent that starts in its folder gets the workspace's {CONFIG_NAME}"
        help = f"move its rules there, or make its folder a workspace with a file {MARKER_NAME} beside it"
        yield finding(CODE, Origin(source), message, help)


def _unloadable_settings(project: Project) -> Iterator[Finding]:
    """The settings files that a runtime silently ignores. Of several runtimes that load one, the first is named."""
    for runtime in RUNTIMES.values():
        for name in settings_files(project, runtime):
            if project.fs.kind(path := os.path.join(project.places.workspace, name)) == MISSING:
                continue
            from contenox_render.runtimes.registration import load_settings  # Most workspaces have no such file.

            try:
                load_settings(project, runtime, name)
            except Invalid as invalid:
                yield _not_loaded(invalid.diagnostics[0], runtime, path)


def _not_loaded(fault: Diagnostic, runtime: Runtime, path: str) -> Finding:
    assert fault.origin
    # Without its layout the file has no comments, so none can silence this.
    origin, span = Origin(evolve(fault.origin.source, scan=None)), fault.span or fault.origin.span()
    message = f"{runtime.title} ignores this whole file, so none of its rules or hooks is in force: {fault.message}"
    help = fault.help if fault.code == "syntax" and fault.help else "correct it, then run `contenox-render lint` again"
    found = finding(CODE, origin, message, help, cause=path)
    return found._replace(diagnostic=evolve(found.diagnostic, span=span))


def check(subject: Subject) -> Iterator[Finding]:
    if (build := subject.build) is None:
        return
    places = subject.project.places
    yield from _nested(places)
    yield from _unloadable_settings(subject.project)
    path = os.path.join(places.workspace, ".claude", "settings.json")
    if any(agent.declared.imported for agent in build.agents.values()) and places.fs.kind(path) == FILE:
        yield from _lost_denies(subject, build, Source(path, places.label(path), "workspace"))
