"""Find the routes of one subject: one policy, in one runtime, with the tools that go with it."""

from collections.abc import Iterable, Iterator

from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.policy import Action, Policy, Tool
from contenox_render.reach.command_routes import command_openings
from contenox_render.reach.confinement import Confinement, Gap
from contenox_render.reach.gate import Gate, PolicyRules
from contenox_render.reach.hooked_files import asking_search, named_file
from contenox_render.reach.questions import Question
from contenox_render.reach.repository import Repository
from contenox_render.reach.routes import LOOSENESS, Answer, Level, PossibleRoute, Route, loosest
from contenox_render.reach.setups import set_up_routes
from contenox_render.reach.steps import Steps, once_staged, with_read_first
from contenox_render.reach.subjects import Subject
from contenox_render.reach.targets import example_files
from contenox_render.reach.tool_routes import built_in_openings, connected_openings, tools_for
from contenox_render.reach.vouches import Vouch, Vouches
from contenox_render.runtimes.contenox.tools import built_in_tools
from contenox_render.runtimes.hooks.requests import JUDGED_AS
from contenox_render.solver.solver import Solver


class SharedWork:
    """What is the same for all policies with the same rules for a tool, in any state of one workspace."""

    def __init__(self) -> None:
        self.solver = Solver()
        self._shapes: dict[object, int] = {}
        self._rules: dict[Policy, PolicyRules] = {}
        self._openings: dict[object, tuple[list[PossibleRoute], list[Vouch]]] = {}

    def rules_of(self, policy: Policy) -> PolicyRules:
        if policy not in self._rules:
            self._rules[policy] = PolicyRules(policy, self._shapes)
        return self._rules[policy]

    def openings(self, gate: Gate, question: Question, vouches: Vouches) -> tuple[list[PossibleRoute], list[Vouch]]:
        """Return the routes of one call through a gate, and the vouches that rule others out."""
        key = gate.tool, gate.action, gate.shape, question
        if key not in self._openings:
            gate = gate._replace(files=example_files(question)[:1])
            if gate.tool == SHELL_TOOL:
                self._openings[key] = command_openings(gate, question, vouches)
            elif gate.hook and gate.tool in built_in_tools() and question.globs:
                self._openings[key] = named_file(gate, gate.hook, question), []
            elif gate.tool in built_in_tools():
                self._openings[key] = built_in_openings(gate, question), []
            else:
                vouch = vouches.for_tool(gate.tool)
                found = connected_openings(gate, question, vouch)
                self._openings[key] = found, [vouch] if vouch and not found else []
        return self._openings[key]


class Analysis:
    """Answers questions about one subject, and remembers the answers."""

    def __init__(self, subject: Subject, repository: Repository, vouches: Vouches, work: SharedWork) -> None:
        self.subject, self.project, self.vouches = subject, repository.project, vouches
        self.repository, self._work = repository, work
        self._gaps: dict[Question, list[Gap]] = {}
        self._rules = work.rules_of(subject.policy)
        self._answers: dict[object, Answer] = {}

    def answer(self, question: Question, with_asks: bool = True, in_one_call: bool = False) -> Answer:
        """Return the loosest routes. Without `with_asks`, `deny` means only that nothing is open unasked."""
        if question.operation == "read" and not question.secrets and (question.untracked or self.subject.sandbox):
            question = question._replace(untracked=not self.repository.held(question))
        key = question, with_asks, in_one_call
        if key not in self._answers:
            vouches: list[Vouch] = []
            routes = self._routes(question, "allow", in_one_call, vouches)
            if with_asks and all(route.action == "approve" for route in routes):
                excused: list[Vouch] = []
                routes = self._routes(question, "approve", in_one_call, excused) + routes
                vouches += [] if routes else excused
            routes.sort(key=lambda route: (-LOOSENESS[route.action], route.call is None))
            self._answers[key] = Answer(loosest(route.action for route in routes), tuple(routes), tuple(vouches))
        return self._answers[key]

    def _routes(self, question: Question, action: Action, in_one_call: bool, vouches: list[Vouch]) -> list[Route]:
        routes = list(self._plain_routes(question, action, vouches))
        # A route of several calls adds nothing where one call is enough.
        if not (in_one_call or question.axis_only or any(route.action == action for route in routes)):
            routes += set_up_routes(Steps(self, question, action, vouches))
        return routes

    def _plain_routes(self, question: Question, action: Action, vouches: list[Vouch]) -> Iterator[Route]:
        tools, hook = tools_for(question.operation, question.axis_only), self.subject.hook
        for gate in self.gates(tools if question.axis_only else (*tools, *self.connected), action):
            if hook and gate.tool == JUDGED_AS["search"]:
                # The hook allows a search only where it would allow reading each file, which is a route by itself.
                is_asked = action == "approve" and hook.can_ask
                found = asking_search(gate, self._denying_reads(gate), hook, question) if is_asked else []
                yield from (self.route(gate, each) for each in found)
                continue
            for gap in self.gaps(question) if gate.tool == SHELL_TOOL else [Gap(question)]:
                openings, excused = self._work.openings(gate, gap.question, self.vouches)
                vouches += excused
                for opening in openings:
                    route = self.within(gap, self.route(gate, opening))
                    if gap.question.untracked and (opening.only_tracked or gap.question.only_in_git):
                        yield from once_staged(self, question, route)
                    else:
                        yield with_read_first(self, route, question.examples)

    def gaps(self, question: Question) -> list[Gap]:
        """Return what to ask about commands: the question itself, or what the sandbox leaves of it."""
        if self.subject.sandbox is None:
            return [Gap(question)]
        if question not in self._gaps:
            held = self.repository.held(question) if question.operation == "read" and not question.untracked else []
            self._gaps[question] = Confinement(self.subject.sandbox, self.project.fs).gaps(question, held)
        return self._gaps[question]

    def within(self, gap: Gap, route: Route) -> Route:
        """Return a command's route as it goes through a gap of the sandbox. Any other route is left as it is."""
        if self.subject.sandbox is None or route.tool != SHELL_TOOL:
            return route
        if not gap.is_certain:
            action = "unknown" if route.action == "allow" else route.action
            return route._replace(action=action, call=None, doubt=gap.reason, confined=True)
        return route._replace(doubt=route.doubt or gap.reason, confined=True)

    @property
    def connected(self) -> dict[Tool, Tool]:
        """One connected tool of each kind, with its name in a report."""
        return self._rules.connected(self.subject.accesses, self.vouches)

    def gates(self, tools: Iterable[Tool], action: Action) -> Iterator[Gate]:
        """Yield a gate for each tool that can get this action, under each of its distinct settings."""
        evaluator, hook = self._rules.evaluator, self.subject.hook
        shared = self._work.solver, self.project.places.workspace, self.project.home
        for tool in tools:
            options, by_action, shape = self._rules.for_tool(tool)
            positions = by_action.get(action, [])
            if hook is None:
                offering = (each for each in self.subject.accesses if positions and each.offers(tool))
                for values, access in {each.values_for(tool[0]): each for each in offering}.items():
                    yield Gate(tool, action, options, positions, evaluator, access, *shared, (shape, values))
                continue
            if action == "allow":  # Only contenox can check a program against `trusted_binaries`.
                positions = [at for at in positions if not evaluator.may_turn_down(options[at].rule)]
            elif hook.can_ask:  # The hook asks about some calls that a rule allows.
                positions = [*positions, *by_action.get("allow", [])]
            if positions and hook.offers(tool, action, self.subject.policy):
                yield Gate(tool, action, options, positions, evaluator, hook.access(action), *shared, hook, hook)

    def _denying_reads(self, like: Gate) -> Gate:
        tool = JUDGED_AS["read"]
        options, by_action, _ = self._rules.for_tool(tool)
        return like._replace(tool=tool, action="deny", options=options, positions=by_action.get("deny", []))

    def route(self, gate: Gate, opening: PossibleRoute) -> Route:
        """Return a way through a gate as a route of this policy, with the line that opens it."""
        outcome = gate.options[opening.position]
        action: Level = "unknown" if gate.action == "allow" and opening.call is None else gate.action
        return Route(
            action,
            "history" if opening.only_tracked and opening.means == "file" else opening.means,
            gate.tool if gate.tool in built_in_tools() else self.connected[gate.tool],
            opening.call,
            opening.words,
            outcome.rule,
            self._rules.origin(outcome, opening.words),
            opening.doubt,
            runtime=self.subject.runtime,
            false_vouch=opening.false_vouch,
        )
