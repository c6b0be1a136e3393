"""Work out `audit`'s abilities before and after a change. They explain the verdict, and never alter it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from contenox_render.diff.change import AbilityChange, Change, Compared
from contenox_render.diff.version import FALLBACK, UNREADABLE, Version
from contenox_render.engine.conditions import Arguments, all_hold
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.policy_tests import Ability
from contenox_render.project import Project
from contenox_render.reach.questions import abilities
from contenox_render.reach.routes import Answer, loosest
from contenox_render.reach.subjects import Subject, Subjects
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.runtimes.contenox.tool_access import ToolAccess, chain_accesses

if TYPE_CHECKING:
    from contenox_render.reach.reach import Reach

# Past this, abilities would take longer than the comparison that they only explain.
MOST_TOOLS_NAMED = 200


def subjects_in_files(version: Version) -> list[Subject]:
    if version.policy is None:
        return []
    origin = version.origin_of("toolsets")
    if origin and version.chain and UNREADABLE not in version.chain:
        return [Subject(version.policy, tuple(chain_accesses(version.chain, origin.source)))]
    return [Subject(version.policy, (ToolAccess(),))]


def subjects_of(subjects: Subjects, name: str, reading: Reading | None = None) -> list[Subject]:
    """Return whom to audit for a policy; nobody, if a hand-written chain does not load."""
    try:
        found = subjects.of(name)
    except Invalid:
        return []
    return [each for each in found if reading is None or each.hook or each.runtime_only == (reading == "runtime")]


def _is_affordable(subject: Subject) -> bool:
    return len({(rule.tools, rule.tool) for rule in subject.policy.rules}) <= MOST_TOOLS_NAMED


def _outside_sandbox(answer: Answer, ability: Ability) -> Answer:
    """Leave out confined commands if anything else may run unasked, since that is what a reviewer must see."""
    others = tuple(route for route in answer.routes if not route.confined)
    level = loosest(route.action for route in others)
    is_open = ability == "run-anything" and level in ("allow", "unknown")
    return answer._replace(action=level, routes=others) if is_open else answer


def _with_openers(policy: Compared) -> Compared:
    """Mark the edited list entries through which an ability is now open."""
    routes = [route for opened in policy.opens for route in opened.routes if route.action == opened.after]
    names = {name for route in routes for name in (route.way, route.tool[0], *route.words[:1])}
    calls = [Arguments(route.call.args) for route in routes if route.call and not route.words]

    def opens(change: Change) -> bool:
        if change.edit is None or change.direction != "wider":
            return False
        entry, _, _, when = change.edit
        return entry in names or bool(when and any(all_hold(when, call).holds for call in calls))

    return policy._replace(changes=[each._replace(opens_an_ability=opens(each)) for each in policy.changes])


class Abilities:
    """Audits both sides with today's vouches, sharing the work on the rules that they have in common."""

    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def _reach(self) -> "Reach":
        from contenox_render.reach.reach import Reach

        try:
            return Reach(self.project)
        except Invalid:  # A file that does not load vouches for nothing.
            return Reach(self.project.with_files({self.project.places.state(TESTS_NAME): None}))

    def _before_and_after(self, old: list[Subject], new: list[Subject]) -> Iterator[AbilityChange]:
        for ability, question in abilities().items():
            was, now = (_outside_sandbox(self._reach.answer_for(side, question), ability) for side in (old, new))
            yield AbilityChange(ability, was.action, now.action, now.routes, (was.confined, now.confined))

    def audited(self, policy: Compared, old: list[Subject], new: list[Subject]) -> Compared:
        if not (old and new):
            return policy
        if not all(map(_is_affordable, old + new)):
            return policy._replace(is_audited=False)
        return _with_openers(policy._replace(abilities=tuple(self._before_and_after(old, new))))

    def marked(self, policy: Compared, old: list[Subject], new: list[Subject]) -> Compared:
        return self.audited(policy, old, new) if policy.verdict != "equivalent" else policy


def with_abilities(
    policies: list[Compared], old: Project, new: Project, runtimes: Sequence[str] = ()
) -> list[Compared]:
    """Add the abilities of each policy that changed."""
    # An envelope can be used with any agent, so looser `tools_policies` can open one whose own rules did not change.
    changes = (change for each in policies for change in each.changes if change.direction in ("wider", "unknown"))
    has_looser_tools = any(change.setting.startswith("tools_policies.") for change in changes)
    build = new.build("default")
    exposed = {FALLBACK, *build.own_names} & build.envelopes.keys() if has_looser_tools else set()
    judge, was, now = Abilities(new), Subjects(old, False, runtimes), Subjects(new, False, runtimes)

    def marked(number: int, policy: Compared) -> Compared:
        has_changed = policy.verdict != "equivalent"
        if policy.kind != "policy" or policy.renamed_from or not (has_changed or policy.name in exposed):
            return policy
        new.progress(f"auditing {number} of {len(policies)} policies")
        before = subjects_of(now, policy.compared_with) if policy.is_new else subjects_of(was, policy.name)
        after = subjects_of(now, policy.compared_with if policy.is_gone else policy.name)
        audited = judge.audited(policy, before, after)
        return audited if has_changed or audited.opens else policy

    return [marked(*each) for each in enumerate(policies, 1)]
