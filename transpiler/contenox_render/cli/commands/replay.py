"""`contenox-render replay`"""

import gc
import shlex
import sys
from argparse import ArgumentParser
from collections.abc import Iterator

import orjson
from attrs import evolve

from contenox_render.cli.console import Colour, Console
from contenox_render.cli.invocation import Invocation
from contenox_render.emit.json_bytes import rule_document
from contenox_render.engine.arguments import texts
from contenox_render.engine.calls import call_in_words
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.credentials import holds_credential
from contenox_render.model.policy import PARTICIPLES, Call, source_in_words
from contenox_render.model.text import HIDDEN, clip, count, listing
from contenox_render.reach.questions import IN_WORDS
from contenox_render.replay.replay import ListedCall, Listing, ReplayReport, replay
from contenox_render.replay.suggestions import Paste, Suggestion

JOB = "review"
SUMMARY = "try a policy on what agents really did"
DESCRIPTION = """
Judge the calls in contenox's history and in the hook's log (Claude Code, Copilot) by a policy: what
it would deny, what it would ask about, and which questions an allowlist entry would save. Exits 1
if a call that a person refused would now run without asking. It changes nothing.
"""
EXAMPLES = """
  contenox-render replay default
  contenox-render replay review --everywhere --format json
  contenox-render replay ./candidate.json --calls calls.jsonl
"""

_MOST_ROWS = 5
_ROOM_FOR_PASTES = 12
_WIDEST_CALL = 100
_HOW = {"allow": "", "approve": " after asking", "unknown": " (perhaps)"}


def _more(console: Console, left: int) -> None:
    if left > 0:
        console.line(f"  and {left} more, in --format json")


def _other_reading(report: ReplayReport) -> str:
    return "without --as-runtime" if report.reading == "runtime" else "with --as-runtime"


def _in_words(call: Call) -> str:
    if call[:2] == SHELL_TOOL and isinstance(command := call.args.get("command"), str):
        extra = call.args.get("args") or ""
        words = map(_as_typed, texts(extra)) if isinstance(extra, list) else [str(extra)]
        return f"running `{clip(' '.join([command, *words]).strip(), _WIDEST_CALL)}`"
    return call_in_words(call._replace(args={key: value for key, value in call.args.items() if value != HIDDEN}))


def _as_typed(word: str) -> str:
    return shlex.quote(word) if " " in word or not word else word


def _call_row(report: ReplayReport, each: ListedCall) -> tuple[str, ...]:
    notes = [] if each.certain else ["uncertain"]
    notes += [f"{PARTICIPLES[each.other_reading]} {_other_reading(report)}"] if each.other_reading else []
    what = _in_words(each.call) + (f" ({'; '.join(notes)})" if notes else "")
    if each.why and each.origin is None:
        return f"{each.times}x", "the hook", f"{what}: {each.why}"
    return f"{each.times}x", source_in_words(each.origin), what


def _print_calls(console: Console, report: ReplayReport, calls: Listing, fate: str, colour: Colour) -> None:
    console.line(f"{count(calls.total, 'call')} {fate}:", colour)
    console.table([_call_row(report, each) for each in calls.calls[:_MOST_ROWS]], "  ")
    _more(console, calls.distinct - _MOST_ROWS)


def _print_changes(console: Console, report: ReplayReport) -> None:
    if report.refused_now_allowed.total:
        _print_calls(console, report, report.refused_now_allowed, "that a person refused would now run unasked", "red")
    if report.refused_maybe_allowed.total:
        _print_calls(console, report, report.refused_maybe_allowed, "that a person refused may run unasked", "yellow")
    elif not report.refused_now_allowed.total and report.runs:
        console.line("No call that a person refused would now run unasked.", "green")
    that_ran = "" if report.runs is None else "that ran "
    if report.ran_now_denied.total:
        _print_calls(console, report, report.ran_now_denied, f"{that_ran}would now be denied", "yellow")
    else:
        console.line(f"No call {that_ran}would now be denied.", "green")


def _print_groups(console: Console, groups: list[tuple[str, int]]) -> None:
    console.table([(f"{times}x", what) for what, times in groups[:_MOST_ROWS]], "  ")
    _more(console, len(groups) - _MOST_ROWS)


def _print_questions(console: Console, report: ReplayReport) -> None:
    before, now, saved, added = (report.questions[key] for key in ("before", "now", "saved", "added"))
    change = (
        "" if report.runs is None or not (saved or added) else f" instead of {before} ({saved} saved, {added} added)"
    )
    console.line(f"{report.policy} would ask {count(now, 'question')}{change}{':' if now else '.'}")
    _print_groups(console, report.asks)
    # If every denied call is one that ran, they are all listed already.
    if report.actions["deny"] > report.ran_now_denied.total:
        console.line(f"{report.policy} would deny {count(report.actions['deny'], 'call')}:")
        _print_groups(console, report.denies)


def _headline(suggestion: Suggestion) -> str:
    abilities = listing(IN_WORDS[ability] + _HOW[level] for ability, level in suggestion.opens.items())
    opens = f"but lets an agent {abilities}" if abilities else "and opens no new ability"
    if suggestion.already_runs_anything and not abilities:
        opens = "in a policy that already lets an agent run anything"
    return f"Allowing `{suggestion.candidate.entry}` saves {count(suggestion.saves, 'question')}, {opens}."


def _cautions(suggestion: Suggestion) -> Iterator[str]:
    if suggestion.logged:
        approved = f"; people approved {suggestion.approved} in contenox" if suggestion.approved else ""
        yield f"This rests on how often the hook asked ({suggestion.logged}), as its log has no answers{approved}."
    if suggestion.also_changes:
        yield f"It also changes {listing(suggestion.also_changes, most=4)}."
    if suggestion.overrides_ask_always:
        yield "It overrides ask_always, which lists this program."
    if suggestion.stopped_by:
        yield f"contenox's shell tool would still refuse it, because of {suggestion.stopped_by} in tools_policies."


def _change_lines(suggestion: Suggestion) -> Iterator[str]:
    change = suggestion.change
    if not isinstance(change, Paste):
        yield f"Insert as rule {change.position} of the policy:"
        yield f"  {orjson.dumps(rule_document(change.rule)).decode()}"
        return
    last = change.line + change.replaces - 1
    if change.replaces:
        where = f"replace line {last} with" if change.replaces == 1 else f"replace lines {change.line}-{last} with"
    else:
        where = f"add after line {last}" if last else "add at the top"
    hidden = " (a credential in it is hidden: keep yours)" if holds_credential(change.text) else ""
    yield f"In {change.file}, {where}{hidden}:"
    yield from (f"  {line}".expandtabs(2) for line in change.text.strip("\n").split("\n"))


def _print_suggestions(console: Console, report: ReplayReport) -> None:
    room = _ROOM_FOR_PASTES
    for number, suggestion in enumerate(report.suggestions[:_MOST_ROWS]):
        change = list(_change_lines(suggestion))
        if room >= 0 or number == 1:
            console.line()
        room -= len(change)
        console.line(_headline(suggestion), "bold")
        lines = [*_cautions(suggestion), *(change if number == 0 or room >= 0 else ())]
        console.lines(f"  {line}".rstrip() for line in lines)
    _more(console, len(report.suggestions) - _MOST_ROWS)
    if len(report.suggestions) > 1:
        console.lines(
            ("", "Apply one, then replay again: the line numbers will have changed. --format json has them all.")
        )


def _summary(report: ReplayReport) -> Iterator[str]:
    sources = [count(report.runs, "run")] if report.runs else []
    sources += ["the hook's log"] if report.logged else []
    runs = f" of {listing(sources)}" if sources else ""
    actions = ", ".join(f"{times} {PARTICIPLES[action]}" for action, times in report.actions.items())
    yield f"Replayed {count(report.calls, 'call')}{runs}: {actions}."
    if report.shadowed_by:
        yield f"They were judged by the hand-written {report.shadowed_by}, not by the generated policy."
    if report.uncertain:
        yield f"For {count(report.uncertain, 'call')} the decision is a best guess."
    if report.differ_by_reading:
        yield f"{count(report.differ_by_reading, 'call')} would be judged differently {_other_reading(report)}."


def print_replay(console: Console, report: ReplayReport) -> None:
    if report.calls:
        _print_changes(console, report)
        _print_questions(console, report)
        _print_suggestions(console, report)
        console.lines(("", *_summary(report)))
    else:
        console.line("There is no call to replay.")
        if report.other_runs:
            console.line(f"--everywhere also takes sessions and other workspaces' runs: {report.other_runs} here.")
    if report.unreadable:
        console.line(f"Skipped as unreadable: {count(report.unreadable, 'line' if report.runs is None else 'row')}.")


def print_first_fault(console: Console, report: ReplayReport) -> None:
    if report.first_fault:
        console.diagnostics([evolve(report.first_fault, severity="warning")])


_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", help="an envelope, an agent, or the path of a policy file")
    add("--db", metavar="FILE", help="contenox's database, if not ~/.contenox/local.db")
    add("--everywhere", action="store_true", help="also take sessions, and other workspaces' runs and logs")
    add("--calls", metavar="FILE", help="take these JSON lines instead of the history and the log; - is stdin")


def run(run: Invocation) -> int:
    gc.enable()  # Parsed shell lines leave cycles behind, and a history has no bound.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    options = run.options
    calls = sys.stdin.buffer if options.calls == "-" else options.calls
    report = replay(run.project, options.policy, db=options.db, calls=calls, everywhere=options.everywhere)
    print_first_fault(run.console, report)
    run.present(report, print_replay)
    return 1 if report.refused_now_allowed.total else 0
