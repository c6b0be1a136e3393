"""Can it? The loosest action over every route that the tools themselves would not refuse."""

from collections.abc import Iterator
from typing import get_args

from contenox_render.model.axes import MISSION_START, SHELL_TOOL
from contenox_render.model.policy import Action, Call, Policy, Tool
from contenox_render.project import Project
from contenox_render.reach.command_routes import command_openings
from contenox_render.reach.gate import Gate, PolicyRules
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import LOOSENESS, Answer, Level, Means, PossibleRoute, Route, loosest
from contenox_render.reach.subjects import Subject, Subjects
from contenox_render.reach.tool_routes import built_in_openings, connected_openings, tools_for
from contenox_render.reach.vouches import Vouch, Vouches
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.runtimes.contenox.tool_access import ToolAccess
from contenox_render.runtimes.contenox.tools import built_in_tools
from contenox_render.solver.solver import Solver

_PLAINNESS = {means: rank for rank, means in enumerate(get_args(Means))}
_A_MISSION = Call(*MISSION_START, {"intent": "Do it for me.", "agent": "any-agent", "policy": "any-policy"})


def _route(rules: PolicyRules, gate: Gate, opening: PossibleRoute, shown_as: Tool) -> Route:
    outcome = gate.options[opening.position]
    action: Level = "unknown" if gate.action == "allow" and opening.call is None else gate.action
    means = "history" if opening.only_tracked and opening.means == "file" else opening.means
    origin = rules.origin(outcome, opening.words)
    return Route(action, means, shown_as, opening.call, opening.words, outcome.rule, origin, opening.doubt)


def _loosest_and_plainest(route: Route) -> tuple[int, bool, int, int]:
    length = len(str(route.call.args)) if route.call and route.tool == SHELL_TOOL else 0
    is_told_what_to_run = route.means == "build" and route.call and route.call.args["args"] != list(route.words[1:])
    return (
        -LOOSENESS[route.action],
        route.call is None,
        _PLAINNESS["runner" if is_told_what_to_run else route.means],
        length,
    )


def _once_staged(route: Route, staging: Answer) -> Route | None:
    """Git shows an untracked file only after some call has staged it."""
    if staging.action == "deny":
        return None
    if LOOSENESS[staging.action] >= LOOSENESS[route.action]:
        return route._replace(after=staging.routes[0].call)
    doubt = f"it shows only what git holds, so the file must first be staged, as by {staging.routes[0].way}"
    return route._replace(action=staging.action, call=None, doubt=doubt)


class Reach:
    """Answers for one workspace. Policies with the same rules for a tool share the work."""

    def __init__(self, project: Project, session: bool = False, like: "Reach | None" = None) -> None:
        """`like` shares its work: it is of another state of this workspace, with the same vouches."""
        self.project, self.subjects = project, Subjects(project, session)
        self.vouches = Vouches(read_tests_if_any(project.places).effects)
        self.solver: Solver = like.solver if like else Solver()
        self._openings: dict[object, tuple[list[PossibleRoute], list[Vouch]]] = like._openings if like else {}
        self._rules: dict[Policy, PolicyRules] = {}
        self._shapes: dict[object, int] = like._shapes if like else {}
        self._answers: dict[object, Answer] = {}

    def answer(self, name: str, question: Question) -> Answer:
        """Under both readings. `name` is a policy's own name, or the path of a policy file."""
        return self.answer_for(self.subjects.of(name), question)

    def unasked_routes(self, name: str, question: Question) -> list[Route]:
        """Those that are open or may be. It is quicker than `answer`, as it looks for none that asks."""
        answer = self.answer_for(self.subjects.of(name), question, with_asks=False)
        return [route for route in answer.routes if route.action != "approve"]

    def answer_for(self, subjects: list[Subject], question: Question, with_asks: bool = True) -> Answer:
        """Without `with_asks`, `deny` in the answer means only that nothing is open unasked."""
        answers = [(each, self._with_doubts(each, question, with_asks)) for each in subjects]
        action = loosest(answer.action for _, answer in answers)
        routes: dict[object, Route] = {}
        for subject, answer in answers:
            for route in answer.routes:
                key = route.action, route.tool, route.words, route.means
                routes.setdefault(key, route._replace(runtime_only=True) if subject.runtime_only else route)
        if self.subjects.can_start_a_mission:
            action, routes["mission"] = "allow", Route("allow", "mission", MISSION_START, _A_MISSION)
        ordered = sorted(routes.values(), key=_loosest_and_plainest)
        vouches = () if action == "allow" else (vouch for _, answer in answers for vouch in answer.vouches)
        return Answer(action, tuple(ordered), tuple(dict.fromkeys(vouches)))

    def _with_doubts(self, subject: Subject, question: Question, with_asks: bool) -> Answer:
        # Where a refused declaration turns a `deny` into an ask, the answer is `unknown`.
        answer = self._answer(subject, question, with_asks or subject.refusal is not None)
        if subject.refusal is None or answer.exceeds("approve"):
            return answer
        unchecked = self._answer(Subject(subject.policy, (ToolAccess(),)), question)
        if LOOSENESS[unchecked.action] <= LOOSENESS[answer.action]:
            return answer
        doubt = (
            "only tools_policies stop it, and the runtime may accept this declaration, which we refuse, without them"
        )
        first = unchecked.routes[0]
        route = Route("unknown", "settings", first.tool, None, first.words, None, subject.refusal.origin, doubt)
        return Answer("unknown", (route, *answer.routes), answer.vouches)

    def _answer(self, subject: Subject, question: Question, with_asks: bool = True) -> Answer:
        key = subject.policy, tuple(access.identity for access in subject.accesses), question, with_asks
        if key not in self._answers:
            vouches: list[Vouch] = []
            routes = self._routes(subject, question, "allow", vouches)
            if with_asks and all(route.action == "approve" for route in routes):
                excused: list[Vouch] = []
                routes = self._routes(subject, question, "approve", excused) + routes
                vouches += [] if routes else excused
            routes.sort(key=lambda route: -LOOSENESS[route.action])
            self._answers[key] = Answer(loosest(route.action for route in routes), tuple(routes), tuple(vouches))
        return self._answers[key]

    def _routes(self, subject: Subject, question: Question, action: Action, vouches: list[Vouch]) -> list[Route]:
        routes: list[Route | None] = []
        for gate, shape, shown_as in self._gates(subject, question, action):
            openings, excused = self._through(gate, shape, question)
            vouches += excused
            for opening in openings:
                route = _route(self._rules[subject.policy], gate, opening, shown_as)
                if opening.only_tracked and question.untracked:
                    staging = self._answer(subject, question._replace(operation="stage", untracked=False))
                    routes.append(_once_staged(route, staging))
                else:
                    routes.append(route)
        return [route for route in routes if route]

    def _gates(self, subject: Subject, question: Question, action: Action) -> Iterator[tuple[Gate, object, Tool]]:
        if subject.policy not in self._rules:
            self._rules[subject.policy] = PolicyRules(subject.policy, self._shapes)
        rules, folders = self._rules[subject.policy], (self.project.places.workspace, self.project.home)
        built_in = {tool: tool for tool in tools_for(question.operation, question.axis_only)}
        connected = {} if question.axis_only else rules.connected(subject.accesses, self.vouches)
        for tool, shown_as in (built_in | connected).items():
            options, positions, shape = rules.for_tool(tool)
            if action not in positions:
                continue
            offering = {each.values_for(tool[0]): each for each in subject.accesses if each.offers(tool)}
            for values, access in offering.items():
                gate = Gate(tool, action, options, positions[action], rules.evaluator, access, self.solver, *folders)
                yield gate, (shape, values), shown_as

    def _through(self, gate: Gate, shape: object, question: Question) -> tuple[list[PossibleRoute], list[Vouch]]:
        key = gate.tool, gate.action, shape, question
        if key not in self._openings:
            if gate.tool == SHELL_TOOL:
                self._openings[key] = command_openings(gate, question, self.vouches)
            elif gate.tool in built_in_tools():
                self._openings[key] = built_in_openings(gate, question), []
            else:
                vouch = self.vouches.for_tool(gate.tool)
                found = connected_openings(gate, question, vouch)
                self._openings[key] = found, [vouch] if vouch and not found else []
        return self._openings[key]
