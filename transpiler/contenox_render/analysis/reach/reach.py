"""Can it? The loosest action over every route that the tools themselves would not refuse."""

from collections.abc import Iterator
from typing import get_args

from contenox_render.analysis.reach.command_routes import command_openings
from contenox_render.analysis.reach.connected import connected_tools
from contenox_render.analysis.reach.gate import Gate
from contenox_render.analysis.reach.questions import Question
from contenox_render.analysis.reach.routes import LOOSENESS, Answer, Level, Means, Opening, Route, loosest
from contenox_render.analysis.reach.subjects import Subject, Subjects
from contenox_render.analysis.reach.tool_routes import bears_on, built_in_openings, connected_openings
from contenox_render.analysis.reach.vouches import Vouch, Vouches
from contenox_render.analysis.solver.outcomes import Outcomes, outcomes
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.policy import Action, Call, Policy, Tool
from contenox_render.project import Project
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.targets.contenox.axes import MISSION_START, SHELL_TOOL
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from contenox_render.targets.contenox.tool_access import ToolAccess
from contenox_render.targets.contenox.tools import built_in_tools

_PLAINNESS = {means: rank for rank, means in enumerate(get_args(Means))}
_A_MISSION = Call(*MISSION_START, {"intent": "Do it for me.", "agent": "any-agent", "policy": "any-policy"})


class _Rules:
    """One policy, with what every question needs of it."""

    def __init__(self, policy: Policy) -> None:
        self.evaluator = Evaluator(policy)
        self._connected: dict[tuple[str, ...], dict[Tool, Tool]] = {}
        self._options: dict[Tool, tuple[Outcomes, object]] = {}

    def connected(self, accesses: tuple[ToolAccess, ...], vouches: Vouches) -> dict[Tool, Tool]:
        handed = tuple(dict.fromkeys(name for access in accesses for name in access.toolbox.toolsets))
        if handed not in self._connected:
            self._connected[handed] = connected_tools(self.evaluator, handed, vouches)
        return self._connected[handed]

    def options(self, tool: Tool) -> tuple[Outcomes, object]:
        """With a key that is equal wherever the rules are."""
        if tool not in self._options:
            found = outcomes(self.evaluator, tool)
            self._options[tool] = found, tuple((rule.when, rule.action) for _, rule in found)
        return self._options[tool]


def _route(gate: Gate, opening: Opening, shown_as: Tool) -> Route:
    rule = gate.options[opening.position].rule
    entry = next((each.origin for each in rule.entries if tuple(each.value.split()) == opening.words), None)
    action: Level = "unknown" if gate.action == "allow" and opening.call is None else gate.action
    means = "history" if opening.only_tracked and opening.means == "file" else opening.means
    return Route(action, means, shown_as, opening.call, opening.words, rule, entry or rule.origin, opening.doubt)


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

    def __init__(self, project: Project, session: bool = False) -> None:
        self.project, self.subjects, self.solver = project, Subjects(project, session), Solver()
        self.vouches = Vouches(read_tests_if_any(project.places).effects)
        self._rules: dict[Policy, _Rules] = {}
        self._openings: dict[object, tuple[list[Opening], list[Vouch]]] = {}
        self._answers: dict[object, Answer] = {}

    def answer(self, name: str, question: Question) -> Answer:
        """Under both readings. `name` is a policy's own name, or the path of a policy file."""
        return self.answer_for(self.subjects.of(name), question)

    def answer_for(self, subjects: list[Subject], question: Question) -> Answer:
        answers = [(each, self._with_doubts(each, question)) for each in subjects]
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

    def _with_doubts(self, subject: Subject, question: Question) -> Answer:
        answer = self._answer(subject, question)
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

    def _answer(self, subject: Subject, question: Question) -> Answer:
        key = subject.policy, tuple(access.identity for access in subject.accesses), question
        if key not in self._answers:
            vouches: list[Vouch] = []
            routes = self._routes(subject, question, "allow", vouches)
            if all(route.action == "approve" for route in routes):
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
                route = _route(gate, opening, shown_as)
                if opening.only_tracked and question.untracked:
                    staging = self._answer(subject, question._replace(deed="stage", untracked=False))
                    routes.append(_once_staged(route, staging))
                else:
                    routes.append(route)
        return [route for route in routes if route]

    def _gates(self, subject: Subject, question: Question, action: Action) -> Iterator[tuple[Gate, object, Tool]]:
        if subject.policy not in self._rules:
            self._rules[subject.policy] = _Rules(subject.policy)
        rules, workspace = self._rules[subject.policy], self.project.places.workspace
        built_in = {tool: tool for tool, facts in built_in_tools().items() if bears_on(question, facts)}
        for tool, shown_as in (built_in | rules.connected(subject.accesses, self.vouches)).items():
            options, shape = rules.options(tool)
            if all(rule.action != action for _, rule in options):
                continue
            offering = {each.values_for(tool[0]): each for each in subject.accesses if each.offers(tool)}
            for values, access in offering.items():
                gate = Gate(tool, action, options, rules.evaluator, access, self.solver, workspace, self.project.home)
                yield gate, (shape, values), shown_as

    def _through(self, gate: Gate, shape: object, question: Question) -> tuple[list[Opening], list[Vouch]]:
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
