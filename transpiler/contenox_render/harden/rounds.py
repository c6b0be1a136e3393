"""One round of `harden`: audit the files as they stand, and choose the gentlest edits that close something."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.edit.edits import edited
from contenox_render.edit.grants import envelope_of
from contenox_render.edit.saving import file_changes
from contenox_render.harden.envelope_edits import envelope_edits
from contenox_render.harden.goals import RUN_BY_OTHERS, Goal, Goals, in_every_spelling, is_hidden
from contenox_render.harden.remedies import ASK, Closing, Remedies, Withdrawn
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.edit import Edit
from contenox_render.project import Project
from contenox_render.reach.questions import Question
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import Route
from contenox_render.reach.search_setting import SEARCH_TOOLSET, search_edits
from contenox_render.reach.spellings import search_substrings
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.sandbox.profile import profile_of

SETTINGS = "[tools_policies]"
"""Stands beside the envelopes' names in `Closings`."""
FILE_TOOLS = frozenset((*READ_TOOLS, *WRITE_TOOLS))
# The search for commands that reach some files costs the same for one glob as for many.
_GLOBS_AT_ONCE = 50
_WHY_SUBSTRINGS = {
    SEARCH_TOOLSET: "A search of a folder gets past path rules, so it skips every path that holds one of these.",
    "local_fs": "A command can link to a file, which gets past path rules, so these tools refuse such names.",
}

Closings = Mapping[str, Closing | None]
"""By envelope, how its routes are closed if not by `ASK`. None: the envelope is left as it is."""


class Request(NamedTuple):
    """What the user asked `harden` for."""

    wanted: Sequence[str] = ()
    protected: Sequence[str] = ()
    ignore_case: bool = False
    sandbox: bool = False
    runtimes: Sequence[str] = ()


class OpenGoal(NamedTuple):
    policy: str
    goal: Goal
    routes: list[Route]


class Step(NamedTuple):
    """The edits that one round makes."""

    files: dict[str, bytes]
    withdrawn: list[Withdrawn]
    substrings: list[str]


def _is_one_call(route: Route) -> bool:
    return route.setup is None or route.setup.kind == "read-first"


class Round:
    """One audit of a workspace, and the edits that follow from it."""

    def __init__(self, project: Project, request: Request, closings: Closings, like: Reach | None) -> None:
        self.project, self.request, self.closings = project, request, closings
        self.build, self.reach = project.build("default"), Reach(project, like=like, runtimes=request.runtimes)
        self.goals = Goals(self.reach, request.protected, request.ignore_case)
        self.open: list[OpenGoal] = []
        self.closed: dict[Goal, list[str]] = {}
        self._parts: dict[tuple[str, Goal], Sequence[Goal]] = {}
        self._remedies: dict[str, Remedies] = {}
        self._substrings: dict[str, list[str]] = {}

    def _sort(self, name: str, goals: Sequence[Goal]) -> None:
        """The goals differ only in their globs, and are asked about together."""
        globs = tuple(glob for goal in goals for glob in goal.question.globs)
        whole = goals[0]._replace(question=goals[0].question._replace(globs=globs))
        if routes := self.reach.unasked_routes(name, whole.question):
            self.open.append(OpenGoal(name, whole, routes))
            self._parts[name, whole] = goals
        else:
            for goal in goals:
                self.closed.setdefault(goal, []).append(name)

    def audit(self, names: Sequence[str]) -> None:
        """Sort these policies' goals into open and closed. Many denied globs may share one entry in `open`."""
        for number, name in enumerate(names, 1):
            self.project.progress(f"hardening {number} of {len(names)} policies")
            alike: dict[object, list[Goal]] = {}
            for goal in self.goals.of(name):
                alike.setdefault(goal.question._replace(globs=()) if goal.is_denied else goal, []).append(goal)
            for goals in alike.values():
                for start in range(0, len(goals), _GLOBS_AT_ONCE):
                    self._sort(name, goals[start : start + _GLOBS_AT_ONCE])

    def itemise(self) -> None:
        """Give each open goal an entry of its own in `open`."""
        together, self.open = self.open, []
        for name, whole, _ in together:
            for goal in self._parts[name, whole]:
                self._sort(name, [goal])

    def _closing_of(self, envelope: str) -> Closing | None:
        return self.closings.get(envelope, ASK)

    def _remedies_for(self, name: str) -> Remedies | None:
        envelope = envelope_of(self.build, name)
        if envelope is None or (closing := self._closing_of(envelope)) is None:
            return None
        if envelope not in self._remedies:
            self._remedies[envelope] = Remedies(self.build, envelope, closing, self.reach.vouches)
        return self._remedies[envelope]

    def _refuse_by_name(self, toolset: str, question: Question, glob: str) -> bool:
        """Add substrings for a glob's files to a toolset's setting. Return whether they cover every such path."""
        is_whole = not question.ignore_case
        for spelling in in_every_spelling(glob, self.project.places.workspace):
            substrings = search_substrings(spelling, question.secrets, question.ignore_case)
            if substrings is None and (as_folders := search_substrings(spelling, True, question.ignore_case)):
                # `db/**` also matches a file named db, so even a name that short must go in without its slash.
                substrings = tuple(each.removesuffix("/") for each in as_folders)
            self._substrings.setdefault(toolset, []).extend(substrings or ())
            is_whole &= bool(substrings)
        return is_whole

    def _needs_a_path_rule(self, question: Question, routes: list[Route]) -> bool:
        """For a question of one glob. Keeping searches out of its files also stops that toolset from naming one."""
        naming = {(each.runtime, each.tool[0]) for each in routes if each.means == "file" and each.tool in FILE_TOOLS}
        is_searched = any(route.tool[0] == SEARCH_TOOLSET and route.runtime == CONTENOX for route in routes)
        if is_searched and self._refuse_by_name(SEARCH_TOOLSET, question, question.globs[0]):
            naming.discard((CONTENOX, SEARCH_TOOLSET))
        return bool(naming)

    def _globs_open_to_file_tools(self, name: str, goal: Goal, routes: list[Route]) -> Iterator[str]:
        """Glob by glob, so that only those that are open get a rule."""
        for glob in goal.question.globs:
            narrowed = goal.question._replace(globs=(glob,), axis_only=True, permissions=False, elsewhere=())
            through_it = routes if goal.question.globs == (glob,) else self.reach.unasked_routes(name, narrowed)
            if self._needs_a_path_rule(narrowed, through_it):
                yield glob

    def _globs_not_hidden(self, name: str, goal: Goal) -> Iterator[str]:
        """The sandbox hides what `files.read` protects, even where the file tools are stopped in another way."""
        if goal.question.operation == "read" and (profile := profile_of(self.project, name)):
            yield from (glob for glob in goal.question.globs if not is_hidden(profile, glob))

    def _add_sandboxes(self, names: Sequence[str]) -> None:
        with_commands = {name for name, _, routes in self.open if any(route.tool == SHELL_TOOL for route in routes)}
        for name in (each for each in names if self.request.sandbox and not self.build.sandbox(each)):
            if (self.request.wanted or name in with_commands) and (remedies := self._remedies_for(name)):
                remedies.adds_sandbox = True

    def _close_single_calls(self) -> None:
        for name, goal, routes in self.open:
            plain = [route for route in routes if not route.confined and _is_one_call(route)]
            globs = list(self._globs_not_hidden(name, goal)) if any(route.confined for route in routes) else []
            if any(route.tool in FILE_TOOLS for route in plain):
                globs += self._globs_open_to_file_tools(name, goal, plain)
            if remedies := self._remedies_for(name):
                for glob in globs:
                    remedies.close_files(goal, glob)
                for route in (each for each in plain if each.tool not in FILE_TOOLS):
                    remedies.close(route)

    def _worth_going_on(self) -> Iterator[OpenGoal]:
        """Where a tool that can do anything stays open, closing longer routes would cost much and gain nothing."""
        routes = ((name, route) for name, _, routes in self.open for route in routes)
        lost = {name for name, route in routes if route.means == "connected" and _is_one_call(route)}
        return (each for each in self.open if each.policy not in lost)

    def _close_first_steps(self) -> None:
        for name, goal, routes in self._worth_going_on():
            remedies, ignore_case = self._remedies_for(name), goal.question.ignore_case
            for route, setup in ((each, each.setup) for each in routes if each.setup):
                writing = Question("write", setup.writes, ignore_case=ignore_case, axis_only=True)
                if setup.kind == "link" and route.tool in FILE_TOOLS:
                    self._close_links(name, goal, route.tool[0])
                elif remedies and setup.kind == "disguised-command":
                    remedies.close_disguises(route)
                elif remedies and setup.writes and self.reach.unasked_routes(name, writing):
                    remedies.close_setup(route, setup, ignore_case)

    def _close_links(self, name: str, goal: Goal, toolset: str) -> None:
        # What can write the policy through a link can write the files that other programs run through one too.
        autorun = [each for each in self.goals.of(name) if each.text == RUN_BY_OTHERS and goal.question.permissions]
        for question in (each.question for each in (goal, *autorun)):
            for glob in question.globs:
                # No substring holds in every letter case, so trying to would only hide more ordinary files.
                self._refuse_by_name(toolset, question._replace(ignore_case=False), glob)

    def _close_last_calls(self) -> None:
        for name, _, routes in self._worth_going_on():
            for route in (each for each in routes if each.tool not in FILE_TOOLS):
                if remedies := self._remedies_for(name):
                    remedies.close(route)

    def _step(self) -> Step | None:
        """An envelope waits while an ancestor is edited, as it may inherit the remedy."""
        by_name = {
            name: found for name, each in self._remedies.items() if (found := envelope_edits(each, self._closing_of))
        }
        ready = [name for name in by_name if by_name.keys().isdisjoint(self.build.envelopes[name].lineage[1:])]
        edits: list[Edit] = [edit for name in ready for edit in by_name[name]]
        substrings = self._substrings if self._closing_of(SETTINGS) else {}
        for toolset, parts in substrings.items():
            edits += search_edits(self.build, parts, _WHY_SUBSTRINGS[toolset], toolset)
        fs = self.project.fs
        files = {change.path: change.after for change in file_changes(fs, edited(fs, edits)) if change.after}
        withdrawn = [each for name in ready for each in self._remedies[name].withdrawn()]
        return Step(files, withdrawn, [part for parts in substrings.values() for part in parts]) if files else None

    def next_step(self, names: Sequence[str]) -> Step | None:
        """Return the first kind of edit that changes a file, or None. Each kind takes more away than the one before."""
        kinds: list[Callable[[], None]] = [
            lambda: self._add_sandboxes(names),
            self._close_single_calls,
            self._close_first_steps,
            self._close_last_calls,
        ]
        for collect in kinds:
            self._remedies, self._substrings = {}, {}
            collect()
            if step := self._step():
                return step
        return None
