"""Edit, audit the result, and edit again, until nothing is open or nothing more can be closed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.analysis.harden.goals import Goal, Goals
from contenox_render.analysis.harden.remedies import Remedies, Withdrawn
from contenox_render.analysis.reach.questions import question_of
from contenox_render.analysis.reach.reach import Reach
from contenox_render.analysis.reach.routes import Route
from contenox_render.analysis.reach.spellings import search_substrings, without_redundant
from contenox_render.model.edit import AppendItems, Edit, SetValue
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import Action, list_entries
from contenox_render.model.policy_tests import EVERY_POLICY
from contenox_render.project import Project
from contenox_render.read.places import CONFIG_NAME
from contenox_render.read.policy_tests import TESTS_NAME, read_tests_if_any
from contenox_render.resolve.envelopes import MAX_CHAIN
from contenox_render.syntax.edits import edited
from contenox_render.targets.contenox.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.tool_checks import DENIED_SUBSTRINGS

SEARCH_TOOLSET = "native-fs-browse"

# Each envelope of a chain waits for its ancestors, and may need a few rounds of its own.
_MOST_ROUNDS = 4 * MAX_CHAIN


class StillOpen(NamedTuple):
    policy: str
    goal: Goal
    route: Route


class Request(NamedTuple):
    names: Sequence[str]
    protected: Sequence[str] = ()
    ignore_case: bool = False


class Plan(NamedTuple):
    files: dict[str, bytes]
    withdrawn: list[Withdrawn]
    closed: dict[Goal, list[str]]
    still_open: list[StillOpen]


def _owner(build: Build, name: str) -> str | None:
    """The envelope whose edit reaches a policy. None for a hand-written one."""
    envelope = name if name in build.envelopes else build.agents[name].posture.value if name in build.agents else None
    return envelope if envelope in build.envelopes and name not in build.inputs.hand_written else None


def _search_edits(build: Build, substrings: Sequence[str]) -> Iterator[Edit]:
    """In the root's setting, and in each section that replaces it."""
    comment = "A search reads all below its folder, whatever the path rules say, but for paths that hold these."
    tables = {(): build.config.tools_policies} | {
        ("agents", n): s.tools_policies for n, s in build.config.agents.items()
    }
    for owner, settings in tables.items() if substrings else ():
        stated = settings.get(SEARCH_TOOLSET, {}).get(DENIED_SUBSTRINGS)
        listed = list_entries(stated.value) if stated else []
        fresh = [each for each in without_redundant(substrings) if not any(part in each for part in listed)]
        if fresh and (stated or not owner):
            path: KeyPath = (*owner, "tools_policies", SEARCH_TOOLSET, DENIED_SUBSTRINGS)
            file = build.inputs.places.state(CONFIG_NAME)
            yield SetValue(file, path, ",".join((*listed, *fresh)), "" if stated else comment)


class _Round:
    """One audit of the files as they stand, and the edits that follow from it."""

    def __init__(self, project: Project, request: Request, ask: Action) -> None:
        self.build, self.reach, self.ask = project.build("default"), Reach(project), ask
        self.remedies: dict[str, Remedies] = {}
        self.substrings: list[str] = []
        self.closed: dict[Goal, list[str]] = {}
        self.still_open: list[StillOpen] = []
        goals = Goals(self.build, request.protected, request.ignore_case)
        for number, name in enumerate(request.names, 1):
            project.progress(f"hardening {number} of {len(request.names)} policies")
            for goal in goals.of(name):
                self._audit(name, goal)

    def _open_routes(self, name: str, goal: Goal) -> list[Route]:
        return [route for route in self.reach.answer(name, goal.question).routes if route.action != "approve"]

    def _audit(self, name: str, goal: Goal) -> None:
        routes = self._open_routes(name, goal)
        if not routes:
            self.closed.setdefault(goal, []).append(name)
            return
        self.still_open.append(StillOpen(name, goal, routes[0]))
        owner = _owner(self.build, name)
        remedies = owner and self.remedies.setdefault(owner, Remedies(self.build, owner, self.ask))
        on_an_axis = [route for route in routes if route.tool in (*READ_TOOLS, *WRITE_TOOLS)]
        if on_an_axis:
            self._close_files(name, goal, remedies or None)
        for route in routes:
            if remedies and route not in on_an_axis:
                remedies.close(route)

    def _close_files(self, name: str, goal: Goal, remedies: Remedies | None) -> None:
        """Glob by glob, so that only those that are open get a rule."""
        for glob in goal.question.globs:
            routes = self._open_routes(name, goal._replace(question=goal.question._replace(globs=(glob,))))
            named = {
                route.tool[0] for route in routes if route.means == "file" and route.tool in (*READ_TOOLS, *WRITE_TOOLS)
            }
            if any(route.tool[0] == SEARCH_TOOLSET for route in routes):
                substrings = search_substrings(glob, goal.question.secrets)
                self.substrings += substrings or ()
                named -= {SEARCH_TOOLSET} if substrings and not goal.question.ignore_case else set()
            if named and remedies:
                remedies.close_files(goal, [glob])

    def edits(self) -> tuple[list[Edit], list[Withdrawn]]:
        """An envelope waits while an ancestor is edited, as it may inherit the remedy."""
        by_name = {name: edits for name, remedies in self.remedies.items() if (edits := remedies.edits())}
        ready = [name for name in by_name if not by_name.keys() & set(self.build.envelopes[name].lineage[1:])]
        edits = [*(edit for name in ready for edit in by_name[name]), *_search_edits(self.build, self.substrings)]
        return edits, [each for name in ready for each in self.remedies[name].withdrawn.values()]


def _invariants(project: Project, closed: dict[Goal, list[str]]) -> Iterator[Edit]:
    """For what is closed, and that no invariant yet keeps so."""
    stored = [each for each in read_tests_if_any(project.places).invariant if each.covers_all_routes]
    comment = "These keep closed what `contenox-render harden` closed."
    for goal, names in closed.items():
        alike = (each for each in stored if question_of(each) == goal.question and each.at_most != "allow")
        covered = {name.value for each in alike for name in each.policy}
        if lacking := [name for name in names if not {name, EVERY_POLICY} & covered]:
            invariant = {
                "policy": lacking if len(lacking) > 1 else lacking[0],
                goal.form: goal.text,
                **({} if goal.form == "ability" else {"routes": "all"}),
                **({"ignore_case": True} if goal.question.ignore_case else {}),
                "at_most": "approve",
            }
            yield AppendItems(project.places.state(TESTS_NAME), ("invariant",), (invariant,), comment)
            comment = ""


def make_plan(project: Project, request: Request, ask: Action) -> Plan:
    files: dict[str, bytes] = {}
    withdrawn: list[Withdrawn] = []
    current, audit = project, _Round(project, request, ask)
    for _ in range(_MOST_ROUNDS):
        edits, taken = audit.edits()
        after = files | edited(current.fs, edits)
        if after == files:
            break
        files, withdrawn = after, withdrawn + taken
        current = project.with_files(files)
        audit = _Round(current, request, ask)
    files |= edited(current.fs, _invariants(current, audit.closed))
    return Plan(files, list({each[:2]: each for each in withdrawn}.values()), audit.closed, audit.still_open)
