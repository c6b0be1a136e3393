"""Join a last call to the calls that set it up.

Such a route is as strict as its strictest step, and has an example only if every call of it gets past the rules.
"""

import os
import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from contenox_render.files.disk import FILE
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.policy import Action, Call, Tool
from contenox_render.reach.gate import Args, Gate
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import LOOSENESS, Level, Route, Setup
from contenox_render.reach.vouches import Vouch
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.contenox.tools import built_in_tools

if TYPE_CHECKING:
    from contenox_render.reach.analysis import Analysis

_READ_FILE, _WRITE_FILE = READ_TOOLS[0], WRITE_TOOLS[0]
GIT_DIFF, _GIT_COMMIT = ("native-git", "git_diff"), ("native-git", "git_commit")

Example = tuple[list[Call], Call] | None
"""The calls that set a route up, and its last call."""


def _at_least(action: Level) -> tuple[Action, ...]:
    return ("allow", "approve") if action == "approve" else ("allow",)


def accepted(analysis: "Analysis", action: Level, tool: Tool, args: Args) -> Call | None:
    """Return the call if it surely gets this action or a looser one."""
    gates = (gate for each in _at_least(action) for gate in analysis.gates([tool], each))
    return next((passed.call for gate in gates if (passed := gate.passes(args))), None)


def after(last: Route, first: Route, setup: Setup, example: Example) -> Route:
    """Return the route that ends as `last` does, once `first` has set it up."""
    action = min(last.action, first.action, key=LOOSENESS.__getitem__)
    if example and action == last.action:
        return last._replace(call=example[1], setup=setup._replace(steps=tuple(example[0])))
    doubt = last.doubt if last.call is None else f"{first.way} {'asks first' if action == 'approve' else 'can do that'}"
    return last._replace(action="unknown" if action == "allow" else action, call=None, doubt=doubt, setup=setup)


def _exists(analysis: "Analysis", path: str) -> bool:
    return analysis.project.fs.kind(os.path.join(analysis.project.places.workspace, path)) == FILE


def with_read_first(analysis: "Analysis", route: Route, spare: Sequence[str] = (), exists: bool = False) -> Route:
    """Return the route with a read before it, as contenox refuses to change a file that the agent has not read.

    Where the rules stop that read, a new file of `spare` is written instead.
    """
    if route.call is None or route.tool not in WRITE_TOOLS or route.runtime != CONTENOX:
        return route
    path = str(route.call.args["path"])
    if route.tool == _WRITE_FILE and not (exists or _exists(analysis, path)):
        return route
    if read := accepted(analysis, route.action, _READ_FILE, {"path": path}):
        return route._replace(setup=Setup("read-first", (read,)))
    others = (each for each in spare if route.tool == _WRITE_FILE and not _exists(analysis, each))
    calls = (accepted(analysis, route.action, _WRITE_FILE, {**route.call.args, "path": each}) for each in others)
    if new := next(filter(None, calls), None):
        return route._replace(call=new)
    return route._replace(doubt="if the file exists, the agent must be able to read it first")


def once_staged(analysis: "Analysis", question: Question, last: Route) -> Iterator[Route]:
    """Yield a route that shows only what git holds, if some call can first stage the file."""
    # Outside a sandbox, a set-up that can stage the file can also read it, and is a route by itself.
    in_one_call = analysis.subject.sandbox is None
    staging = analysis.answer(question._replace(operation="stage", untracked=False), in_one_call=in_one_call)
    if not staging.routes:
        return
    first = staging.routes[0]
    if LOOSENESS[first.action] < LOOSENESS[last.action] or not (first.call and last.call):
        yield after(last, first, Setup("staged"), None)
        return
    steps, doubt = list(first.calls), last.doubt
    if last.tool != GIT_DIFF and last.words[1:2] not in (("status",), ("diff",)):
        commit = accepted(analysis, last.action, _GIT_COMMIT, {"message": "x"}) or accepted(
            analysis, last.action, SHELL_TOOL, {"command": "git", "args": ["commit", "-m", "x"]}
        )
        steps, doubt = ([*steps, commit], doubt) if commit else (steps, "once the file is committed")
    yield last._replace(setup=Setup("staged", tuple(steps)), doubt=doubt)


class Steps:
    """Finds the steps of the routes that get one action, for one question."""

    def __init__(self, analysis: "Analysis", question: Question, action: Action, vouches: list[Vouch]) -> None:
        """`vouches` is given each vouch that rules a step out."""
        self.analysis, self.question, self.action, self.vouches = analysis, question, action, vouches

    def gates(self, *tools: Tool) -> Iterator[Gate]:
        """Yield the gates that are loose enough for a step."""
        return (gate for action in _at_least(self.action) for gate in self.analysis.gates(tools, action))

    def first_step(self, question: Question, not_by: Collection[Tool] = (), in_one_call: bool = True) -> Route | None:
        """Return the loosest route for a step. `write_file` is preferred, as we can say what it writes."""
        for with_asks in (False, True)[: len(_at_least(self.action))]:
            answer = self.analysis.answer(question, with_asks, in_one_call)
            self.vouches += answer.vouches
            if routes := [route for route in answer.routes if route.tool not in not_by]:
                return max(routes, key=lambda route: (LOOSENESS[route.action], route.tool == _WRITE_FILE))
        return None

    def writer(self, globs: tuple[str, ...], example: str, creates: bool = True) -> Route | None:
        """Return the loosest way to write one of these files with content of the agent's choice."""
        question = Question("write", globs, ignore_case=self.question.ignore_case, examples=(example,))
        # Git's tools only put back what git holds, and the other file tools only change a file that exists.
        able = {SHELL_TOOL, *((_WRITE_FILE,) if creates else WRITE_TOOLS)}
        return self.first_step(question, built_in_tools().keys() - able)

    def example(self, gate: Gate, files: Mapping[str, str], args: Args) -> Example:
        """Return the calls that write these files and the last call, if all of them get past the rules."""
        writes = ({"path": path, "content": content} for path, content in files.items())
        calls, passed = [accepted(self.analysis, self.action, _WRITE_FILE, each) for each in writes], gate.passes(args)
        return (list(filter(None, calls)), passed.call) if all(calls) and passed else None


def folder_of(writer: Route, otherwise: str) -> str:
    """Return the folder in which a writer's example puts its file."""
    path = str(writer.call.args.get("path", "")) if writer.call else ""
    return ("" if path.startswith(("/", "../")) else posixpath.dirname(path)) or otherwise
