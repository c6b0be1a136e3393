"""The invariants that keep closed what `harden` found closed, or closed."""

from collections.abc import Iterator, Mapping, Sequence

from contenox_render.analysis.harden.goals import Goal
from contenox_render.analysis.reach.questions import Question, question_of
from contenox_render.model.edit import AppendItems, Edit
from contenox_render.model.policy_tests import EVERY_POLICY
from contenox_render.read.places import Places
from contenox_render.read.policy_tests import TESTS_NAME, read_tests_if_any


def _invariant(goal: Goal, names: Sequence[str]) -> dict[str, object]:
    return {
        "policy": list(names) if len(names) > 1 else names[0],
        goal.form: goal.text,
        **({} if goal.form == "ability" else {"routes": "all"}),
        **({"ignore_case": True} if goal.question.ignore_case else {}),
        "at_most": "approve",
    }


def _policies_held(places: Places) -> dict[Question | None, set[str]]:
    held: dict[Question | None, set[str]] = {}
    for stored in read_tests_if_any(places).invariant:
        if stored.covers_all_routes and stored.at_most != "allow":
            held.setdefault(question_of(stored), set()).update(name.value for name in stored.policy)
    return held


def invariant_edits(places: Places, closed: Mapping[Goal, Sequence[str]]) -> Iterator[Edit]:
    """For what no stored invariant keeps so yet."""
    held, fresh = _policies_held(places), []
    for goal, names in closed.items():
        covered = held.get(goal.question, set())
        if EVERY_POLICY not in covered and (lacking := [name for name in names if name not in covered]):
            fresh.append(_invariant(goal, lacking))
    if fresh:
        comment = "These keep closed what `contenox-render harden` closed."
        yield AppendItems(places.state(TESTS_NAME), ("invariant",), tuple(fresh), comment)
