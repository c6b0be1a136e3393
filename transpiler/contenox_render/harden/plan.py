"""Edit and audit in turn until nothing more can be closed, then prove that the edits widen nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.diff.change import Compared
from contenox_render.diff.projects import compare_projects
from contenox_render.edit.edits import edited
from contenox_render.edit.grants import envelope_of
from contenox_render.emit.build import Build
from contenox_render.harden.envelope_edits import envelope_edits
from contenox_render.harden.goals import Goal, Goals, in_every_spelling, invariant_edits
from contenox_render.harden.remedies import Remedies, Withdrawn
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.edit import Edit
from contenox_render.model.policy import Action
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import Route
from contenox_render.reach.search_setting import SEARCH_TOOLSET, search_edits
from contenox_render.reach.spellings import MIN_SUBSTRING, search_substrings
from contenox_render.resolve.envelopes import MAX_CHAIN

# Each envelope of a chain waits for its ancestors, and may need a few rounds of its own.
_MOST_ROUNDS = 4 * MAX_CHAIN
_AXIS_TOOLS = frozenset((*READ_TOOLS, *WRITE_TOOLS))
_WHY_SUBSTRINGS = "A search reads all below its folder, whatever the path rules say, but for paths that hold these."

Closings = Mapping[str, Action | None]
"""By envelope, what a closed route gets if not `approve`. None: the envelope is left as it is."""


class StillOpen(NamedTuple):
    policy: str
    goal: Goal
    route: Route
    reason: str


class Request(NamedTuple):
    names: Callable[[Project], Sequence[str]]
    """Asked again after each edit, as a shipped envelope becomes the workspace's own once it is edited."""
    protected: Sequence[str] = ()
    ignore_case: bool = False


class Plan(NamedTuple):
    names: Sequence[str]
    files: dict[str, bytes]
    withdrawn: list[Withdrawn]
    still_open: list[StillOpen]
    short_substrings: list[str]
    """New ones that are likely to hide ordinary files from a search."""


class _Round:
    """One audit of the files as they stand, and the edits that follow from it."""

    def __init__(self, project: Project, request: Request, closings: Closings, earlier: "_Round | None") -> None:
        self.project, self.request, self.closings = project, request, closings
        self.build, self.names = project.build("default"), request.names(project)
        self.reach: Reach = Reach(project, like=earlier.reach if earlier else None)
        self.goals = Goals(self.build, request.protected, request.ignore_case)
        self.remedies: dict[str, Remedies] = {}
        self.substrings: list[str] = []
        self.closed: dict[Goal, list[str]] = {}
        self.still_open: list[StillOpen] = []

    def audit(self, names: Sequence[str]) -> None:
        for number, name in enumerate(names, 1):
            self.project.progress(f"hardening {number} of {len(names)} policies")
            for goal in self.goals.of(name):
                if routes := self._open_routes(name, goal):
                    self.still_open.append(StillOpen(name, goal, routes[0], self._obstacle(name, routes[0])))
                    self._remedy(name, goal, routes)
                else:
                    self.closed.setdefault(goal, []).append(name)

    def _open_routes(self, name: str, goal: Goal) -> list[Route]:
        return self.reach.unasked_routes(name, goal.question)

    def _obstacle(self, name: str, route: Route) -> str:
        """Why the route stays open, if it does."""
        envelope = envelope_of(self.build, name)
        if route.means == "settings":
            return "mend or remove the declaration that is refused"
        if envelope is None:
            return "the policy is hand-written; `contenox-render import` turns it into an envelope"
        if self.closings.get(envelope, "approve") is None:
            return f"no edit of {envelope} could be proved to leave every policy no wider"
        if route.tool[0] != SEARCH_TOOLSET:
            return "no edit of the workspace's agents.toml closes it"
        if self.build.inputs.hand_written_chains:
            return "give each hand-written chain the workspace's _denied_path_substrings"
        return "_denied_path_substrings cannot tell these files from ordinary ones; make the search ask"

    def _remedies_for(self, name: str) -> Remedies | None:
        envelope = envelope_of(self.build, name)
        if envelope is None or (ask := self.closings.get(envelope, "approve")) is None:
            return None
        if envelope not in self.remedies:
            self.remedies[envelope] = Remedies(self.build, envelope, ask, self.reach.vouches)
        return self.remedies[envelope]

    def _remedy(self, name: str, goal: Goal, routes: list[Route]) -> None:
        remedies = self._remedies_for(name)
        if any(route.tool in _AXIS_TOOLS for route in routes):
            # Glob by glob, so that only those that are open get a rule.
            for glob in goal.question.globs:
                narrowed = goal._replace(question=goal.question._replace(globs=(glob,), axis_only=True))
                if self._needs_a_path_rule(narrowed, self._open_routes(name, narrowed)) and remedies:
                    remedies.close_files(goal, glob)
        for route in routes:
            if remedies and route.tool not in _AXIS_TOOLS:
                remedies.close(route)

    def _needs_a_path_rule(self, goal: Goal, routes: list[Route]) -> bool:
        """For a goal of one glob, once searches are kept out of it. That also stops their tool from naming a file."""
        naming = {route.tool[0] for route in routes if route.means == "file" and route.tool in _AXIS_TOOLS}
        if any(route.tool[0] == SEARCH_TOOLSET for route in routes) and self._keep_searches_out(goal):
            naming.discard(SEARCH_TOOLSET)
        return bool(naming)

    def _keep_searches_out(self, goal: Goal) -> bool:
        """Whether the substrings that this adds refuse every path of the goal's glob."""
        question, is_whole = goal.question, not goal.question.ignore_case
        for glob in in_every_spelling(question.globs[0], self.project.places.workspace):
            substrings = search_substrings(glob, question.secrets, question.ignore_case)
            if substrings is None and (as_folders := search_substrings(glob, True, question.ignore_case)):
                # `db/**` also matches a file named db, so even a name that short must go in without its slash.
                substrings = tuple(each.removesuffix("/") for each in as_folders)
            self.substrings += substrings or ()
            is_whole &= bool(substrings)
        return is_whole

    def edits(self) -> tuple[list[Edit], list[Withdrawn]]:
        """An envelope waits while an ancestor is edited, as it may inherit the remedy."""
        by_name = {name: edits for name, remedies in self.remedies.items() if (edits := envelope_edits(remedies))}
        ready = [name for name in by_name if by_name.keys().isdisjoint(self.build.envelopes[name].lineage[1:])]
        edits = [edit for name in ready for edit in by_name[name]]
        edits += search_edits(self.build, self.substrings, _WHY_SUBSTRINGS)
        return edits, [each for name in ready for each in self.remedies[name].withdrawn()]


def make_plan(project: Project, request: Request, closings: Closings) -> Plan:
    files: dict[str, bytes] = {}
    withdrawn: dict[tuple[str, str], Withdrawn] = {}
    short: dict[str, None] = {}
    current = _Round(project, request, closings, None)
    current.audit(current.names)
    settled: set[str] = set()  # An edit opens nothing, so these wait for the last audit.
    for _ in range(_MOST_ROUNDS):
        edits, taken = current.edits()
        after = files | edited(current.project.fs, edits)
        if after == files:
            break
        files = after
        short |= dict.fromkeys(each for each in current.substrings if len(each) < MIN_SUBSTRING)
        withdrawn |= {(each.envelope, each.what): each for each in taken}
        settled = set(current.names) - {each.policy for each in current.still_open}
        current = _Round(project.with_files(files), request, closings, current)
        current.audit([name for name in current.names if name not in settled])
    current.audit([name for name in current.names if name in settled])
    order = {name: place for place, name in enumerate(current.names)}
    closed = {goal: sorted(names, key=order.__getitem__) for goal, names in current.closed.items()}
    files |= edited(current.project.fs, invariant_edits(current.project.places, closed))
    return Plan(current.names, files, list(withdrawn.values()), current.still_open, list(short))


# Asking is the gentler, but an ask that comes first can loosen a call that a later rule denies.
_NEXT_WAY: dict[Action, Action | None] = {"approve": "deny", "deny": None}


def _suspects(build: Build, doubtful: Compared) -> Iterator[list[str]]:
    """The envelopes whose new lines decide the wider calls; failing those, all that the policy takes rules from."""
    origins = (change.new_origin for change in doubtful.changes if change.direction in ("wider", "unknown"))
    yield [origin.envelope for origin in origins if origin and origin.envelope and origin.by_user]
    envelope = envelope_of(build, doubtful.name)
    yield list(build.envelopes[envelope].lineage) if envelope else []


def proved_plan(project: Project, request: Request) -> Plan:
    """An envelope whose edits widen something denies in place of asking, and failing that is left as it is."""
    closings: dict[str, Action | None] = {}
    while True:
        plan = make_plan(project, request, closings)
        project.progress("proving that nothing got wider")
        comparison = compare_projects(project, project.with_files(plan.files))
        doubtful = [each for each in comparison.policies if each.needs_acceptance]
        if not doubtful:
            return plan
        stricter: dict[str, Action | None] = {}
        for each in doubtful:
            for names in _suspects(project.build("default"), each):
                if ways := {name: way for name in names if (way := closings.get(name, "approve"))}:
                    stricter |= {name: _NEXT_WAY[way] for name, way in ways.items()}
                    break
        if not stricter:
            message = f"cannot prove that the edits leave {quote(doubtful[0].name)} no wider, so nothing is changed"
            raise Invalid(error("output", None, message, "`contenox-render audit` shows each route, to close by hand"))
        closings |= stricter
