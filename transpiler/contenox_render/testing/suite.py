"""Run the entries of one `policy-tests.toml`: for each policy that an entry names, in each runtime and reading."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from contenox_render.engine.evaluator import Evaluator
from contenox_render.engine.glob_syntax import glob_flaw
from contenox_render.model.config import READINGS, Reading
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.edit import respelt
from contenox_render.model.policy import Policy, is_wider
from contenox_render.model.policy_tests import EVERY_POLICY, Effects, Invariant, PolicyTest, PolicyTests, forms
from contenox_render.model.text import did_you_mean, listing, nearest, quote
from contenox_render.project import Project
from contenox_render.reach.questions import Question, question_of
from contenox_render.reach.reach import Reach
from contenox_render.reach.vouches import Vouch
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.exports import exports_of
from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.policy import hook_policy
from contenox_render.runtimes.hooks.requests import adapter_of
from contenox_render.solver.solver import Solver
from contenox_render.testing import route_checks
from contenox_render.testing.checks import Breach, hook_requests, try_in_hook, try_invariant, try_test, ungated_breach

if TYPE_CHECKING:
    from contenox_render.testing.ceiling import Ceilings

Entry = PolicyTest | Invariant


_ANY_CASE = "file names count in any letter case here; `contenox-render harden` makes the other spellings ask"


class Scope(NamedTuple):
    """What the policies are tested as."""

    only: str | None = None
    """Test just this policy."""
    runtimes: Sequence[str] = ()
    """By default, contenox and each runtime that a policy is exported to."""
    session: bool = False
    """As a contenox session, and not a run."""


_AS_USUAL = Scope()


class Failure(NamedTuple):
    """One policy that breaks an entry in one runtime."""

    policy: str
    runtime: str
    readings: tuple[Reading, ...]
    breach: Breach
    """Under the first of those readings."""


class _Loaded(NamedTuple):
    """A workspace as one runtime loads it, under one reading."""

    runtime: str
    project: Project
    reading: Reading

    def policy(self, name: str) -> Policy:
        return self.project.build(self.reading).enforced_policy(name)


def _judge(loaded: _Loaded, name: str) -> Judge:
    """It is shown no files, so that a test gives the same result in every checkout."""
    return Judge(
        hook_policy(evolve(loaded.project, reading=loaded.reading), name), adapter_of(loaded.runtime).TRAITS, files=()
    )


Found = Iterator[tuple[str, Reading, Breach | None]]
"""For each runtime and reading, the breach if there is one."""


def _failures(name: str, found: Found) -> Iterator[Failure]:
    """A breach that is the same in several runtimes is given for the first."""
    by_runtime: dict[str, dict[Reading, Breach]] = {}
    for runtime, reading, breach in found:
        if breach:
            by_runtime.setdefault(runtime, {}).setdefault(reading, breach)
    unique: dict[str, Failure] = {}
    for runtime, broken in by_runtime.items():
        first = next(iter(broken.values()))
        unique.setdefault(first.what, Failure(name, runtime, tuple(broken), first))
    return iter(unique.values())


def _policies_to_hold(project: Project) -> list[str]:
    """Return what `"*"` means in a baseline: the policies that this workspace defines, changes or exports."""
    build = project.build("default")
    if project.defaults:  # That file defines all of them.
        return list(build.enforced_names)
    sandboxed = (
        name for name in build.names if (box := build.sandbox(name)) and box.origin.source.layer == "workspace"
    )
    exported = (hook.policy for hook in exports_of(project))
    return list(dict.fromkeys((*build.affected_names, *sandboxed, *exported)))


class Suite:
    """The policy tests of a workspace, or of a baseline, ready to be run against the workspace's policies."""

    def __init__(
        self, tests: PolicyTests, project: Project, scope: Scope = _AS_USUAL, baseline: Project | None = None
    ) -> None:
        """Raises `Invalid` for an entry that names no policy, or could never fail."""
        self.project, self.scope, self.baseline = project, scope, baseline
        self.entries: list[Entry] = sorted((*tests.test, *tests.invariant), key=lambda e: e.origin.position() or ())
        self.vouches: dict[Vouch, None] = {}
        """Those that the invariants proved so far rest on."""
        effects = tests.effects or Effects(origin=tests.origin)
        self.reach = Reach(project, scope.session, runtimes=scope.runtimes, effects=effects)
        self._solver, self._evaluator, self._judge = Solver(), cache(Evaluator), cache(_judge)
        self._exports = {(hook.runtime, hook.policy): hook.project(project) for hook in exports_of(project)}
        self._rules_breach = cache(self._check_rules)
        faults = [fault for invariant in tests.invariant for fault in self._faults(invariant)]
        self.names = {entry: self._names(entry, faults) for entry in self.entries}
        if faults:
            raise Invalid(*faults)

    def _faults(self, invariant: Invariant) -> Iterator[Diagnostic]:
        ((form, text),) = forms(invariant).items()
        origin, ceilings = invariant.origin.child(form), (self.baseline or self.project).build("default")
        if form in ("read", "write") and (flaw := glob_flaw(text)):
            yield error("bad-value", origin, f"{quote(text)} would prove nothing: {flaw.reason}", flaw.fix)
        if form == "within" and text not in ceilings.envelopes:
            help = f"{did_you_mean(text, ceilings.envelopes)}there are {listing(sorted(ceilings.envelopes), most=15)}"
            unknown = error("unknown-name", origin, f"there is no envelope {quote(text)}", help)
            # It may be one of those that an error keeps from loading.
            yield from ceilings.inputs.errors or [
                evolve(unknown, fixes=respelt(origin, nearest(text, ceilings.envelopes)))
            ]

    def _every_policy(self) -> list[str]:
        build = self.project.build("default")
        if self.baseline is None or self.scope.only:
            return list(build.enforced_names)
        return _policies_to_hold(self.project)

    def _names(self, entry: Entry, faults: list[Diagnostic]) -> list[str]:
        build, names = self.project.build("default"), []
        for name, origin in entry.policy:
            try:
                names += self._every_policy() if name == EVERY_POLICY else [build.find(name, hand_written=True)]
            except Invalid as invalid:
                fixes = () if self.baseline else respelt(origin, nearest(name, build.enforced_names))
                faults += (e if e.origin else evolve(e, origin=origin, fixes=fixes) for e in invalid.diagnostics)
        return [name for name in dict.fromkeys(names) if self.scope.only in (None, name)]

    def runtimes_of(self, name: str) -> Sequence[str]:
        """Return the runtimes in which a policy is tested."""
        return self.reach.subjects.runtimes_of(name)

    def _as_loaded(self, name: str) -> Iterator[_Loaded]:
        for runtime in self.runtimes_of(name):
            # An export may give its hook other defaults, or no home.
            project = self._exports.get((runtime, name), self.project)
            for reading, build in project.builds().items():
                if name in build.enforced_names:  # An agent that one reading refuses has no policy there.
                    yield _Loaded(runtime, project, reading)

    def _check_rules(self, entry: Entry, policy: Policy) -> Breach | None:
        if isinstance(entry, PolicyTest):
            return try_test(entry, self._evaluator(policy))
        # Without `routes`, other letter cases are one more way round, which `way_round` warns of.
        ignore_case = bool(entry.ignore_case or (entry.routes and self.project.places.ignores_case))
        breach = try_invariant(entry, self._evaluator(policy), self._solver, ignore_case)
        return breach._replace(help=breach.help or _ANY_CASE) if breach and ignore_case else breach

    def _try(self, test: PolicyTest, name: str, loaded: _Loaded) -> Breach | None:
        policy = loaded.policy(name)
        if loaded.runtime == CONTENOX:
            return self._rules_breach(test, policy)
        return try_in_hook(test, self._judge(loaded, name), policy)

    def _by_one_call(self, test: PolicyTest, name: str) -> Found:
        """The answer is the loosest over the runtimes, so a stricter one fails the test only if all are stricter."""
        able = [each for each in self._as_loaded(name) if each.runtime == CONTENOX or hook_requests(test)]
        for reading in READINGS:
            breaches = {each.runtime: self._try(test, name, each) for each in able if each.reading == reading}
            is_met = None in breaches.values()
            for runtime, breach in breaches.items():
                if breach and (not is_met or breach.doubt or is_wider(breach.decision.action, test.expect)):
                    yield runtime, reading, breach

    @cached_property
    def _ceilings(self) -> "Ceilings":
        from contenox_render.testing.ceiling import Ceilings  # `exec` need not load `diff` for other tests.

        return Ceilings(self.baseline or self.project, is_baseline=self.baseline is not None)

    def _by_rules(self, invariant: Invariant, name: str) -> Found:
        for loaded in self._as_loaded(name):
            runtime, project, reading = loaded
            if invariant.within:
                yield runtime, reading, self._ceilings.breach(invariant.within, project, name, reading, runtime)
            else:
                yield runtime, reading, self._rules_breach(invariant, loaded.policy(name))

    def _by_routes(self, invariant: Invariant, question: Question, name: str) -> Found:
        for subject in self.reach.subjects.of(name):
            answer = self.reach.answer_for([subject], question)
            if answer.exceeds(invariant.limit):
                breach = route_checks.open_route(answer.routes[0], invariant, name, subject.policy)
                yield subject.runtime, "runtime" if subject.runtime_only else "default", breach
            elif invariant.covers_all_routes:
                self.vouches |= dict.fromkeys(answer.vouches)

    def _by_asking(self, name: str) -> Found:
        if route := self.reach.asking_route(name):
            breach = route_checks.asking_route(route, self.project.build("default").enforced_policy(name))
            yield from (
                (route.runtime, each, breach) for each in READINGS if each == "runtime" or not route.runtime_only
            )

    def _check(self, entry: Entry, name: str) -> Found:
        if isinstance(entry, PolicyTest):
            return self._by_one_call(entry, name)
        if entry.never_asks:
            return self._by_asking(name)
        question = question_of(entry)
        if question and entry.untracked and (held := self.reach.held_by_git(question)):
            return ((self.runtimes_of(name)[0], reading, route_checks.held_by_git(held)) for reading in READINGS)
        if question and entry.covers_all_routes:
            return self._by_routes(entry, question, name)
        return self._by_rules(entry, name)

    def failures(self, entry: Entry) -> list[Failure]:
        """Check an entry against each policy that it names."""
        return [failure for name in self.names[entry] for failure in _failures(name, self._check(entry, name))]

    def way_round(self, entry: Entry) -> Failure | None:
        """For an invariant that looks only at some tools' rules, return the first other route that gets round it."""
        if not isinstance(entry, Invariant) or entry.routes or entry.covers_all_routes:
            return None
        question, ungated = question_of(entry), ungated_breach(entry)
        for name in self.names[entry]:
            if ungated and CONTENOX in self.runtimes_of(name):
                return Failure(name, CONTENOX, READINGS, ungated)
            if question and (failure := next(_failures(name, self._by_routes(entry, question, name)), None)):
                return failure
        return None
