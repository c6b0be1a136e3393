"""Running policy tests, and proving or refuting invariants, under both readings."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from attrs import evolve

from contenox_render.analysis.breaches import Breach, route_breach, try_invariant, try_test, ungated_breach
from contenox_render.analysis.reach.questions import Question, question_of
from contenox_render.analysis.reach.reach import Reach
from contenox_render.analysis.reach.vouches import Vouch
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.edit import respelt
from contenox_render.model.policy import Policy
from contenox_render.model.policy_tests import EVERY_POLICY, Invariant, PolicyTest, PolicyTests, forms
from contenox_render.model.text import nearest, quote
from contenox_render.project import Project
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from contenox_render.targets.contenox.engine.glob_flaws import glob_flaw

Entry = PolicyTest | Invariant
Trial = Callable[[str, Reading], Breach | None]


class Failure(NamedTuple):
    policy: str
    readings: tuple[Reading, ...]
    breach: Breach


def _empty_globs(tests: PolicyTests) -> Iterator[Diagnostic]:
    for invariant in tests.invariant:
        ((form, text),) = forms(invariant).items()
        if form in ("read", "write") and (flaw := glob_flaw(text)):
            message = f"{quote(text)} would prove nothing: {flaw.reason}"
            yield error("bad-value", invariant.origin.child(form), message, flaw.fix)


class PolicyTestRun:
    def __init__(self, tests: PolicyTests, project: Project) -> None:
        """Raises `Invalid` for an entry that names no policy, or could never fail."""
        self.project, self.builds, self.solver = project, project.builds(), Solver()
        self.entries: list[Entry] = sorted((*tests.test, *tests.invariant), key=lambda e: e.origin.position() or ())
        self.vouches: dict[Vouch, None] = {}
        """Those that the invariants proved so far rest on."""
        self._evaluator = cache(Evaluator)
        self._reach = Reach(project)
        faults = list(_empty_globs(tests))
        self.names = {entry: list(dict.fromkeys(self._names(entry, faults))) for entry in self.entries}
        if faults:
            raise Invalid(*faults)

    def _names(self, entry: Entry, faults: list[Diagnostic]) -> Iterator[str]:
        build = self.builds["default"]
        for name, origin in entry.policy:
            try:
                yield from build.enforced_names if name == EVERY_POLICY else [build.find(name, hand_written=True)]
            except Invalid as invalid:
                fixes = respelt(origin, nearest(name, build.enforced_names))
                faults += (
                    each if each.origin else evolve(each, origin=origin, fixes=fixes) for each in invalid.diagnostics
                )

    def _by_rules(self, entry: Entry) -> Trial:
        @cache
        def breach(policy: Policy) -> Breach | None:
            if isinstance(entry, PolicyTest):
                return try_test(entry, self._evaluator(policy))
            return try_invariant(entry, self._evaluator(policy), self.solver)

        return lambda name, reading: breach(self.builds[reading].enforced_policy(name))

    def _by_routes(self, invariant: Invariant, question: Question) -> Trial:
        def breach(name: str, reading: Reading) -> Breach | None:
            (subject,) = (each for each in self._reach.subjects.of(name) if each.runtime_only == (reading == "runtime"))
            answer = self._reach.answer_for([subject], question)
            if answer.exceeds(invariant.at_most):
                return route_breach(answer.routes[0], self._evaluator(subject.policy))
            self.vouches |= dict.fromkeys(answer.vouches if invariant.covers_all_routes else ())
            return None

        return breach

    def _failures(self, names: list[str], trial: Trial) -> Iterator[Failure]:
        for name in names:
            # An agent that one reading refuses has no policy there.
            readings = [reading for reading, build in self.builds.items() if name in build.enforced_names]
            if broken := {reading: found for reading in readings if (found := trial(name, reading))}:
                yield Failure(name, tuple(broken), next(iter(broken.values())))

    def failures(self, entry: Entry, names: list[str]) -> list[Failure]:
        """One for each policy that breaks the entry, with the breach under the first reading that does."""
        if isinstance(entry, Invariant) and entry.covers_all_routes and (question := question_of(entry)):
            return list(self._failures(names, self._by_routes(entry, question)))
        return list(self._failures(names, self._by_rules(entry)))

    def way_round(self, entry: Entry, names: list[str]) -> Failure | None:
        """For an invariant that holds as far as it looks: the first route that gets round it."""
        if not isinstance(entry, Invariant) or entry.routes or entry.covers_all_routes:
            return None
        question = question_of(entry)
        trial = self._by_routes(entry, question) if question else lambda name, reading: ungated_breach(entry)
        return next(self._failures(names, trial), None)
