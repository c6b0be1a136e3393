"""`replay`: judge past calls by a policy, to see what it would allow, deny and ask about."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import BinaryIO, NamedTuple

from contenox_render.emit.json_bytes import rule_document
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import Action, Call, Policy
from contenox_render.model.text import hide_in_document
from contenox_render.project import Project, is_path
from contenox_render.replay.logged_calls import HookJudges, LoggedCalls, from_log
from contenox_render.replay.past_calls import PastCalls, from_database, from_lines
from contenox_render.replay.questions import Questions, most_frequent
from contenox_render.replay.suggestions import MOST_TRIED, NewRule, Paste, Suggester, Suggestion, candidates
from contenox_render.replay.tally import PastCall, Tally, shown_call
from contenox_render.report import Document, origin_document
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of

MOST_LISTED = 1000


class ListedCall(NamedTuple):
    """A call as a report lists it."""

    call: Call
    """Without contents and credentials, so two that differ may look alike."""
    times: int
    action: Action
    certain: bool
    other_reading: Action | None
    origin: Origin | None
    runtime: str
    """Where the call was made."""
    why: str
    """The hook's reason, for a call from its log."""

    def to_json(self) -> Document:
        return {
            "call": self.call._asdict(),
            "count": self.times,
            "action": self.action,
            "certain": self.certain,
            "other_reading": self.other_reading,
            "source": origin_document(self.origin),
            "in": self.runtime,
            "why": self.why or None,
        }


class Listing(NamedTuple):
    """The most frequent calls of a kind, and how many there are in all."""

    calls: list[ListedCall]
    distinct: int
    total: int


def _suggestion_document(suggestion: Suggestion) -> Document:
    change = suggestion.change
    paste = change if isinstance(change, Paste) else None
    return {
        "add": suggestion.candidate.entry,
        "to": suggestion.candidate.setting,
        "saves": suggestion.saves,
        "rests_on": {"approved": suggestion.approved, "asked_in_hook_log": suggestion.logged},
        "opens": list(suggestion.opens),
        "toml": paste and paste.text,
        "paste": paste and {"file": paste.file, "line": paste.line, "replaces": paste.replaces},
        "rule": {"index": change.position, "json": rule_document(change.rule)} if isinstance(change, NewRule) else None,
        "also_changes": suggestion.also_changes,
        "overrides_ask_always": suggestion.overrides_ask_always,
        "refused_by": suggestion.stopped_by,
    }


class ReplayReport(NamedTuple):
    """What a policy would have done with the past calls."""

    policy: str
    reading: Reading
    shadowed_by: str | None
    runs: int | None
    """None for a file of calls."""
    other_runs: int
    logged: int | None
    """How many of the calls are from the hook's log; None if there is none."""
    actions: dict[Action, int]
    unreadable: int
    first_fault: Diagnostic | None
    uncertain: int
    differ_by_reading: int
    refused_now_allowed: Listing
    refused_maybe_allowed: Listing
    ran_now_denied: Listing
    questions: dict[str, int]
    """`before`, `now`, `saved` and `added`."""
    asks: list[tuple[str, int]]
    denies: list[tuple[str, int]]
    suggestions: list[Suggestion]
    untried: int

    @property
    def calls(self) -> int:
        return sum(self.actions.values())

    def to_json(self) -> Document:
        listings = {
            "refused_now_allowed": self.refused_now_allowed,
            "refused_maybe_allowed": self.refused_maybe_allowed,
            "ran_now_denied": self.ran_now_denied,
        }
        left_out = {key: each.distinct - len(each.calls) for key, each in listings.items()}
        groups = {"asks": self.asks, "denies": self.denies}
        left_out |= {key: len(rows[MOST_LISTED:]) for key, rows in groups.items()}
        document = {
            "policy": self.policy,
            "shadowed_by": self.shadowed_by,
            "runs": self.runs,
            "calls": self.calls,
            "logged": self.logged,
            "actions": self.actions,
            "unreadable": self.unreadable,
            "uncertain": self.uncertain,
            "differ_by_reading": self.differ_by_reading,
            **{key: [call.to_json() for call in each.calls] for key, each in listings.items()},
            "questions": None if self.runs is None else self.questions,
            **{key: [{"what": what, "count": n} for what, n in rows[:MOST_LISTED]] for key, rows in groups.items()},
            "suggestions": list(map(_suggestion_document, self.suggestions)),
            "left_out": left_out | {"suggestions": self.untried},
        }
        return dict(hide_in_document(document))


class _Replayed(NamedTuple):
    name: str
    policy: Policy
    other_reading: Policy | None = None
    accesses: tuple[ToolAccess, ...] = ()
    shadowed_by: str | None = None

    def new_tally(self) -> Tally:
        return Tally(self.policy, self.other_reading)


def _replayed(project: Project, wanted: str) -> _Replayed:
    if is_path(wanted):
        return _Replayed(wanted, project.policy_file(wanted))
    build, other = project.build(), project.other_build()
    name = build.find(wanted, hand_written=True)
    shadow = build.inputs.hand_written.get(name) if name in build.names else None
    other_policy = other.enforced_policy(name) if name in other.enforced_names else None
    accesses = tuple(accesses_of(build, name))
    return _Replayed(name, build.enforced_policy(name), other_policy, accesses, shadow.label if shadow else None)


def _listing(tally: Tally, calls: Iterable[PastCall], times: Callable[[PastCall], int]) -> Listing:
    def listed(each: PastCall) -> ListedCall:
        action, _, certain = each.decision
        runtime, why = (each.logged.entry.runtime, each.logged.ruling.why) if each.logged else (CONTENOX, "")
        # The hook has reasons of its own, such as a path outside the project, for which no rule is to blame.
        origin = None if each.logged and each.decision.rule is None else tally.evaluator.origin(each.decision)
        return ListedCall(shown_call(each.call), times(each), action, certain, each.other_reading, origin, runtime, why)

    ordered = sorted(calls, key=lambda each: (-times(each), each.packed))
    return Listing(list(map(listed, ordered[:MOST_LISTED])), len(ordered), sum(map(times, ordered)))


def _may_be_allowed(call: PastCall) -> bool:
    return call.decision.action != "allow" and (call.other_reading == "allow" or not call.decision.certain)


def _report(project: Project, judge: _Replayed, past: PastCalls, log: LoggedCalls | None = None) -> ReplayReport:
    tally, calls = past.tally, [*past.tally, *(log.calls if log else ())]
    actions: Counter[Action] = Counter({"allow": 0, "approve": 0, "deny": 0})
    for each in calls:
        actions[each.decision.action] += each.count
    refused = [each for each in calls if each.refused]
    now_allowed = (each for each in refused if each.decision.action == "allow")
    now_denied = (each for each in calls if each.ran and each.decision.action == "deny")
    questions = Questions(calls, judge.accesses)
    found = candidates(questions, refused)
    return ReplayReport(
        policy=judge.name,
        reading=project.reading,
        shadowed_by=judge.shadowed_by,
        runs=past.runs,
        other_runs=past.other_runs,
        logged=sum(each.count for each in log.calls) if log else None,
        actions=dict(actions),
        unreadable=past.unreadable + (log.unreadable if log else 0),
        first_fault=past.first_fault,
        uncertain=sum(each.count for each in calls if not each.decision.certain),
        differ_by_reading=sum(each.count for each in calls if each.other_reading),
        refused_now_allowed=_listing(tally, now_allowed, lambda each: each.refused),
        refused_maybe_allowed=_listing(tally, filter(_may_be_allowed, refused), lambda each: each.refused),
        ran_now_denied=_listing(tally, now_denied, lambda each: each.ran),
        questions={key: getattr(questions, key) for key in ("before", "now", "saved", "added")},
        asks=most_frequent(questions.calls, questions.about),
        denies=most_frequent((each for each in calls if each.decision.action == "deny"), lambda each: each.count),
        suggestions=Suggester(project, judge.name, judge.policy, judge.accesses).suggestions(found, questions, refused),
        untried=len(found[MOST_TRIED:]),
    )


def _from_file(project: Project, calls: str | BinaryIO, tally: Tally) -> PastCalls:
    source = project.source(calls) if isinstance(calls, str) else Source("<stdin>", "", "workspace")
    try:
        with open(source.path, "rb") if isinstance(calls, str) else nullcontext(calls) as stream:
            return from_lines(project, stream, source, tally)
    except OSError as fault:
        raise Invalid(error("unreadable", Origin(source), f"cannot read this file: {fault.strerror}")) from None


def replay(
    project: Project,
    policy: str,
    *,
    db: str | None = None,
    calls: str | BinaryIO | None = None,
    everywhere: bool = False,
) -> ReplayReport:
    """Judge the calls in contenox's history and in the hook's log by a policy. Raises `Invalid`.

    `calls`, the path of a file of JSON lines or a stream of them, takes the place of both.
    """
    if calls is not None and (db is not None or everywhere):
        raise usage_error("--calls takes the place of the history", "leave out --db and --everywhere")
    judge = _replayed(project, policy)
    if calls is not None:
        return _report(project, judge, _from_file(project, calls, judge.new_tally()))
    log = from_log(project, everywhere, HookJudges(project, judge.name, judge.policy))
    past = from_database(project, db, everywhere, judge.new_tally, required=log is None or db is not None)
    return _report(project, judge, past, log)
