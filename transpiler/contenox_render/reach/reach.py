"""Answer "can the agent do this?" with the loosest action over every route, reading and runtime."""

from collections.abc import Sequence
from functools import cached_property
from typing import get_args

from contenox_render.files.paths import is_inside
from contenox_render.model.axes import MISSION_START, SHELL_TOOL
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.policy import Call
from contenox_render.model.policy_tests import Effects
from contenox_render.project import Project
from contenox_render.reach.analysis import Analysis, SharedWork
from contenox_render.reach.command_routes import accepted_commands
from contenox_render.reach.questions import Question
from contenox_render.reach.repository import Repository
from contenox_render.reach.routes import LOOSENESS, Answer, Means, Route, loosest
from contenox_render.reach.spellings import literal_glob
from contenox_render.reach.subjects import Subject, Subjects
from contenox_render.reach.tool_routes import accepted_calls
from contenox_render.reach.vouches import Vouches
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.contenox.tool_access import ToolAccess
from contenox_render.runtimes.contenox.tools import built_in_tools, is_gated
from contenox_render.runtimes.permission_files import sets_permissions
from contenox_render.runtimes.permission_paths import extra_globs, permission_paths

_PLAINNESS = {means: rank for rank, means in enumerate(get_args(Means))}
_A_MISSION = Call(*MISSION_START, {"intent": "Do it for me.", "agent": "any-agent", "policy": "any-policy"})


def _loosest_and_plainest(route: Route) -> tuple[int, ...]:
    command = str(route.call.args) if route.call and route.tool == SHELL_TOOL else ""
    is_told_what_to_run = route.means == "build" and route.call and route.call.args.get("args") != list(route.words[1:])
    return (
        -LOOSENESS[route.action],
        route.confined,
        route.call is None,
        route.setup is not None and route.setup.kind != "read-first",
        "'script." in command,  # The catalogue's name for a file of code, which the reader would have to supply.
        _PLAINNESS["runner" if is_told_what_to_run else route.means],
        len(command),
    )


class Reach:
    """Answers questions about the policies of one workspace."""

    def __init__(
        self,
        project: Project,
        session: bool = False,
        like: "Reach | None" = None,
        runtimes: Sequence[str] = (),
        effects: Effects | None = None,
    ) -> None:
        """With no `runtimes`, an answer covers contenox and each runtime that the policy is exported to.

        `effects` are vouches to use in place of the workspace's. `like` is a `Reach` of another state of this
        workspace with the same vouches, whose work is reused.
        """
        self.project, self.subjects = project, Subjects(project, session, runtimes)
        self.vouches = Vouches(effects or read_tests_if_any(project.places).effects)
        self.repository = Repository(project)
        self._work: SharedWork = like._work if like else SharedWork()
        self._analyses: dict[object, Analysis] = {}

    @cached_property
    def _own_permission_files(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Globs for the permission files that no fixed name matches: those in the workspace, and the others."""
        try:
            paths = permission_paths(self.project)
        except Invalid:  # A policy file can be asked about beside a workspace that does not load.
            return (), ()
        workspace = self.project.places.workspace
        outside = (path for path in paths if not is_inside(path, workspace) and not sets_permissions(path))
        absolute = (literal_glob(path) + below for path in outside for below in ("", "/**"))
        return tuple(extra_globs(self.project, paths)), tuple(absolute)

    def asked(self, question: Question) -> Question:
        """Return the question as it stands in this workspace: with its own permission files, and its disk's case."""
        if question.permissions:
            own, elsewhere = self._own_permission_files
            question = question._replace(globs=tuple(dict.fromkeys((*question.globs, *own))), elsewhere=elsewhere)
        return question._replace(ignore_case=True) if question.globs and self.project.places.ignores_case else question

    def held_by_git(self, question: Question) -> list[str]:
        """Return the question's files that git holds, now or in any commit, as paths from the top of the workspace."""
        return self.repository.held(self.asked(question))

    def answer(self, name: str, question: Question) -> Answer:
        """Return the answer for a policy, given by its own name or by the path of its file."""
        return self.answer_for(self.subjects.of(name), question)

    def unasked_routes(self, name: str, question: Question) -> list[Route]:
        """Return the routes that are open or may be. It is quicker than `answer`, as it looks for none that asks."""
        answer = self.answer_for(self.subjects.of(name), question, with_asks=False)
        return [route for route in answer.routes if route.action != "approve"]

    def answer_for(self, subjects: list[Subject], question: Question, with_asks: bool = True) -> Answer:
        """Return the loosest answer over these subjects. Without `with_asks`, `deny` means only "not open unasked"."""
        question = self.asked(question)
        answers = [(each, self._with_doubts(each, question, with_asks)) for each in subjects]
        action = loosest(answer.action for _, answer in answers)
        routes: dict[object, Route] = {}
        for subject, answer in answers:
            for route in answer.routes:
                key = (
                    route.action,
                    route.runtime,
                    route.tool,
                    route.words,
                    route.means,
                    route.setup and route.setup[::2],
                )
                routes.setdefault(key, route._replace(runtime_only=True) if subject.runtime_only else route)
        runtimes = tuple(dict.fromkeys(each.runtime for each in subjects))
        if self.subjects.can_start_a_mission and CONTENOX in runtimes:
            action, routes["mission"] = "allow", Route("allow", "mission", MISSION_START, _A_MISSION)
        ordered = sorted(routes.values(), key=_loosest_and_plainest)
        vouches = () if action == "allow" else (vouch for _, answer in answers for vouch in answer.vouches)
        unasked = [route for route in ordered if route.action != "approve"]
        confined = question.operation == "run" and bool(unasked) and all(route.confined for route in unasked)
        return Answer(action, tuple(ordered), tuple(dict.fromkeys(vouches)), runtimes, confined)

    def asking_route(self, name: str) -> Route | None:
        """Return a call that a tool accepts and that is put to a person, or None if there is provably none.

        A route without a call is one that could be neither shown nor ruled out.
        """
        routes: list[Route] = []
        for subject in self.subjects.of(name):
            analysis = self._analysis(subject)
            tools = [*(tool for tool in built_in_tools() if is_gated(tool[0])), *analysis.connected]
            for gate in analysis.gates(tools, "approve"):
                accepted = accepted_commands(gate) if gate.tool == SHELL_TOOL else accepted_calls(gate)
                found = (analysis.route(gate, each) for each in accepted)
                routes += (route._replace(runtime_only=subject.runtime_only) for route in found)
        return min(routes, key=lambda route: route.call is None, default=None)

    def _analysis(self, subject: Subject) -> Analysis:
        if (key := subject.identity) not in self._analyses:
            self._analyses[key] = Analysis(subject, self.repository, self.vouches, self._work)
        return self._analyses[key]

    def _with_doubts(self, subject: Subject, question: Question, with_asks: bool) -> Answer:
        """Return one subject's answer; `unknown` if it rests on settings that a refused declaration may not have."""
        answer = self._analysis(subject).answer(question, with_asks or subject.refusal is not None)
        if subject.refusal is None or answer.exceeds("approve"):
            return answer
        unchecked = self._analysis(subject._replace(accesses=(ToolAccess(),))).answer(question)
        if LOOSENESS[unchecked.action] <= LOOSENESS[answer.action]:
            return answer
        doubt = "only tools_policies stop it, and contenox may load this refused declaration with others: mend it"
        first = unchecked.routes[0]
        route = Route("unknown", "settings", first.tool, None, first.words, None, subject.refusal.origin, doubt)
        return Answer("unknown", (route, *answer.routes), answer.vouches)
