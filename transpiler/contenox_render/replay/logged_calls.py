"""Read the hook's log, and judge its calls again with the hook's own judge."""

from collections.abc import Iterable
from typing import NamedTuple

from contenox_render.engine.evaluator import Decision
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import Call, Policy
from contenox_render.project import Project
from contenox_render.replay.tally import Logged, PastCall, packed_call, without_contents
from contenox_render.runtimes.contenox.history import CallEnding
from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.log import Entry, log_files, read_log
from contenox_render.runtimes.hooks.policy import hook_policy
from contenox_render.runtimes.hooks.requests import Request, Ruling, adapter_of

_CALLS_BETWEEN_REPORTS = 500
_TARGET_KEYS = {"run": "command", "fetch": "url", "connected": "", "other": ""}


class HookJudges:
    """The hook's judge of one policy, for whichever runtime, subagent and workspace a logged call came from.

    `rules` is a policy to use in place of the one of that name, such as a file's.
    """

    def __init__(self, project: Project, name: str, rules: Policy | None = None) -> None:
        self._project, self._name, self._rules = project, name, rules
        self._judges: dict[tuple[str, str, str], Judge] = {}

    def judge_of(self, entry: Entry) -> Judge:
        """Return the judge for this entry. The policy's sandbox, if it has one, is taken to be on."""
        if (key := (entry.runtime, entry.subagent, entry.workspace)) not in self._judges:
            policy = hook_policy(self._project, self._name, entry.subagent, self._rules)
            self._judges[key] = Judge(policy, adapter_of(entry.runtime).TRAITS, project=entry.workspace)
        return self._judges[key]

    def decide(self, entry: Entry) -> Ruling | None:
        """Return the hook's answer, or None if it would give none."""
        return self.judge_of(entry).decide(*entry.requests, cwd=entry.cwd)


class LoggedCalls(NamedTuple):
    """The distinct calls of the hook's log."""

    calls: list[PastCall]
    unreadable: int


def _as_call(request: Request) -> Call:
    """The request as a call of the contenox tool whose rules decide it."""
    key = _TARGET_KEYS.get(request.kind, "path")
    return without_contents(Call(*request.tool, {key: request.target} if key else request.arguments))


def _judged(judges: HookJudges, entry: Entry) -> PastCall | None:
    judge, ruling = judges.judge_of(entry), judges.decide(entry)
    if ruling is None:
        return None
    # One call can hold several requests, as a patch does. It is shown as the one that decides it.
    deciding = (each for each in entry.requests if judge.decide(each, cwd=entry.cwd) == ruling)
    request = next(deciding, entry.requests[0]) if entry.requests[1:] else entry.requests[0]
    in_line = judge.commands(request.target, entry.cwd) if request.kind == "run" and ruling.action != "allow" else []
    logged = Logged(entry, ruling, [words for words, own in in_line if own.action == ruling.action])
    return PastCall(packed_call(_as_call(request)), Decision(ruling.action, ruling.rule, True), None, logged=logged)


def _tallied(project: Project, judges: HookJudges, entries: Iterable[Entry]) -> list[PastCall]:
    calls: dict[str, PastCall | None] = {}
    for number, entry in enumerate(entries, 1):
        if number % _CALLS_BETWEEN_REPORTS == 0:
            project.progress(f"replaying call {number:,} of the hook's log")
        if (key := repr(entry._replace(time=0, policy="", action="deny"))) not in calls:
            calls[key] = _judged(judges, entry)
        if call := calls[key]:
            call.add(CallEnding(ran=entry.action == "allow", asked=entry.action == "approve"))
    return [call for call in calls.values() if call]


def from_log(project: Project, everywhere: bool, judges: HookJudges) -> LoggedCalls | None:
    """Return this workspace's logged calls, or every workspace's; None if there is no log. Raises `Invalid`."""
    home, workspace = project.places.real_home, None if everywhere else project.places.workspace
    try:
        if not (project.use_home and log_files(home, workspace)):
            return None
        entries, unreadable = read_log(home, workspace)
    except OSError as fault:
        origin = Origin(Source(str(fault.filename), str(fault.filename), "home"))
        raise Invalid(error("history", origin, f"cannot read the hook's log: {fault.strerror}")) from None
    return LoggedCalls(_tallied(project, judges, entries), unreadable)
