"""What each candidate would save, and what it would open."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from contenox_render.analysis.envelope_to_edit import envelope_of
from contenox_render.analysis.reach.questions import abilities
from contenox_render.analysis.reach.reach import Reach
from contenox_render.analysis.reach.routes import LOOSENESS, Level
from contenox_render.analysis.reach.subjects import Subject
from contenox_render.analysis.replay.candidates import Candidate
from contenox_render.analysis.replay.questions import Questions, stopped_by
from contenox_render.analysis.replay.tally import PastCall
from contenox_render.analysis.replay.trial import Paste, allowing_rule, with_entry, with_rule
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.policy import Call, Policy, Rule, list_entries
from contenox_render.model.policy_tests import Ability
from contenox_render.project import Project, is_path
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from contenox_render.targets.contenox.tool_access import ToolAccess

MOST_TRIED = 20


class NewRule(NamedTuple):
    position: int
    rule: Rule


class Suggestion(NamedTuple):
    candidate: Candidate
    saves: int
    opens: dict[Ability, Level]
    """Each ability that gets looser, with what it becomes."""
    already_runs_anything: bool
    """Then nothing is left to open, which does not make the entry harmless."""
    change: Paste | NewRule
    also_changes: list[str]
    """The other policies that inherit it."""
    overrides_ask_always: bool
    stopped_by: str | None
    """The setting of `tools_policies` that refuses the command all the same."""


class _Trial(NamedTuple):
    policy: Policy
    subjects: list[Subject]
    change: Paste | NewRule
    also_changes: list[str]


class Suggester:
    def __init__(self, project: Project, name: str, policy: Policy, accesses: Sequence[ToolAccess]) -> None:
        self.project, self.name, self.policy, self.accesses = project, name, policy, accesses

    @cached_property
    def _reach(self) -> Reach:
        """One for all trials, as they differ in one tool's rules and can share the work on the others."""
        return Reach(self.project)

    @cached_property
    def _subjects(self) -> list[Subject]:
        return self._reach.subjects.of(self.name)

    def _levels(self, subjects: list[Subject]) -> dict[Ability, Level]:
        return {name: self._reach.answer_for(subjects, question).action for name, question in abilities().items()}

    def _in_envelope(self, envelope: str, candidate: Candidate) -> _Trial:
        changed, paste = with_entry(self.project, envelope, candidate)
        old, new = self.project.build(), changed.build()
        others = (name for name in old.names if name != self.name and name not in old.inputs.hand_written)
        heirs = [name for name in others if old.policy(name).rules != new.policy(name).rules]
        subjects = [
            each._replace(policy=changed.build("runtime" if each.runtime_only else "default").policy(self.name))
            for each in self._subjects
        ]
        return _Trial(new.policy(self.name), subjects, paste, heirs)

    def _as_a_rule(self, candidate: Candidate) -> _Trial:
        rule = allowing_rule(candidate)
        policy, position = with_rule(self.policy, rule)
        subjects = [each._replace(policy=with_rule(each.policy, rule)[0]) for each in self._subjects]
        return _Trial(policy, subjects, NewRule(position, rule), [])

    def _overrides_ask_always(self, candidate: Candidate) -> bool:
        lists = (each.value for rule in self.policy.rules for each in rule.when if each.op == "command_ask_always")
        return bool(candidate.prefix) and any(candidate.prefix[0] in list_entries(value) for value in lists)

    def _tried(self, candidate: Candidate, questions: Questions, refused: Sequence[PastCall]) -> Suggestion | None:
        envelope = None if is_path(self.name) else envelope_of(self.project.build(), self.name)
        try:
            trial = self._in_envelope(envelope, candidate) if envelope else self._as_a_rule(candidate)
        except Invalid:  # No envelope can hold it: a model may send any name for a tool.
            return None
        decide = Evaluator(trial.policy).decide
        asked = questions.under(candidate.tool, candidate.prefix)
        saves = sum(questions.about(each) for each in asked if decide(each.call).action == "allow")
        if not saves or any(
            decide(each.call).action == "allow" for each in refused if each.decision.action == "approve"
        ):
            return None
        before, after = self._levels(self._subjects), self._levels(trial.subjects)
        opens = {name: level for name, level in after.items() if LOOSENESS[level] > LOOSENESS[before[name]]}
        bare = Call(*candidate.tool, {"command": candidate.prefix[0]}) if candidate.prefix else None
        overrides, stopper = self._overrides_ask_always(candidate), stopped_by(self.accesses, bare) if bare else None
        is_open = before["run-anything"] == "allow"
        return Suggestion(candidate, saves, opens, is_open, trial.change, trial.also_changes, overrides, stopper)

    def suggestions(
        self, candidates: Sequence[Candidate], questions: Questions, refused: Sequence[PastCall]
    ) -> list[Suggestion]:
        """Those that open nothing first, then by what they save."""
        found = []
        for number, candidate in enumerate(candidates[:MOST_TRIED], 1):
            self.project.progress(f"trying suggestion {number} of {min(len(candidates), MOST_TRIED)}")
            if suggestion := self._tried(candidate, questions, refused):
                found.append(suggestion)
        return sorted(found, key=lambda each: (bool(each.opens), -each.saves, each.candidate.entry))
