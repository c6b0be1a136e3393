"""`contenox-render explain`"""

import gc
import os
import stat
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import BinaryIO

import orjson

from contenox_render.cli.console import Colour, Console
from contenox_render.cli.invocation import Invocation
from contenox_render.engine.calls import call_in_words, parse_tool, short_form_calls
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import PARTICIPLES, WAIT_FOREVER, Action, Call, Rule, conditions_in_words, tool_name
from contenox_render.model.text import clip, dotted, listing, mask_secrets, quote
from contenox_render.queries.explain import Answer, Explainer, ExplainReport, explain
from contenox_render.read.calls import read_calls
from contenox_render.read.duration import wait_in_words

JOB = "check"
SUMMARY = "say what happens to one call, and why"
DESCRIPTION = """
Say what happens to a call: what the policy decides and by which rule, whether the runtime asks the policy at all,
and whether the tool itself refuses. Nothing is executed.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render explain default --run 'git push'
  contenox-render explain review --read .env
  contenox-render explain review github.merge_pr number=7
  contenox-render explain ./policy.json --calls calls.jsonl
"""

_COLOURS: dict[Action, Colour] = {"allow": "green", "approve": "yellow", "deny": "red"}


def shadow_note(label: str, name: str) -> str:
    return f"note: the hand-written {label} shadows {name}, so it decides"


def _source(origin: Origin | None, name: str) -> str:
    if origin is None:
        return "built in"
    inherited = f", inherited from {origin.envelope}" if origin.envelope not in (None, name) else ""
    return origin.place() + inherited


def _wait(rule: Rule | None) -> str:
    if rule and rule.timeout_s == WAIT_FOREVER:
        return "until a person answers, without a limit"
    length = wait_in_words(rule.timeout_s) if rule and rule.timeout_s else "contenox's default timeout"
    outcome = "still needs approval" if rule and rule.on_timeout == "approve" else "is denied"
    return f"{length}; if it runs out, the call {outcome}"


def _headline(answer: Answer, name: str) -> tuple[str, Colour]:
    action = answer.decision.action
    subject = f"under {name}, {call_in_words(answer.call)}"
    verdict = action + ("" if answer.decision.certain else " (uncertain)")
    if not answer.gated:
        return f"not gated: {subject} goes ahead: the runtime never asks the policy, which says {verdict}", "yellow"
    if answer.refusal and action != "deny":
        return f"refused: {subject} is refused by the tool itself, though the policy says {verdict}", "red"
    outcome = "put to a person" if action == "approve" else PARTICIPLES[action]
    return f"{verdict}: {subject} is {outcome}", _COLOURS[action]


def _details(answer: Answer, name: str) -> Iterator[tuple[str, str]]:
    if answer.refusal and answer.decision.action != "deny":
        key, origin = answer.refusal
        setting = dotted(("tools_policies", answer.call.tools, key))
        yield "refused by", f"{setting} ({origin.place() if origin else 'not set'}); no approval lifts it"
    if rule := answer.rule:
        when = f"when {clip(conditions_in_words(rule))}" if rule.when else "always"
        yield "rule", f"{answer.decision.rule}: {rule.action} {tool_name((rule.tools, rule.tool))}, {when}"
    else:
        yield "rule", "none matches, so default_action decides"
    yield "from", _source(answer.origin, name)
    if answer.decision.action == "approve" and answer.gated and not answer.refusal:
        yield "wait", _wait(rule)
    for number, missed, reason in answer.near_misses:
        where = missed.origin.place() if missed.origin else "built in"
        yield "near miss", f"{mask_secrets(reason)} (rule {number}, {missed.action}, {where})"
    yield from (("note", note) for note in answer.notes)


def print_explanation(console: Console, report: ExplainReport) -> None:
    """Print each answer. File tools that the same line decides share a paragraph."""
    groups: dict[object, list[Answer]] = {}
    for answer in report.answers:
        action = answer.decision.action
        refused_by = answer.refusal.key if answer.refusal and action != "deny" else None
        groups.setdefault((action, answer.origin, answer.other_reading, refused_by), []).append(answer)
    for number, alike in enumerate(groups.values()):
        console.lines([""] if number else [])
        console.line(*_headline(alike[0], report.policy))
        tools = [("tools", listing(f"{each.call.tools}.{each.call.tool}" for each in alike))] if len(groups) > 1 else []
        if len(groups) == 1 and len(alike) > 1:
            tools = [("tools", f"all {len(alike)} file tools of this kind")]
        console.table([*tools, *_details(alike[0], report.policy)], indent="  ")
    if report.shadowed_by:
        console.line(shadow_note(report.shadowed_by, report.policy))


def answer_calls(stream: BinaryIO, source: Source, explainer: Explainer) -> None:
    gc.enable()  # Unlike other work, a stream has no end at which its memory is given back.
    out = sys.stdout.buffer
    # Whoever feeds a pipe may wait for each answer before it sends the next call.
    may_be_waiting = not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    for call in read_calls(stream, source):
        out.write(orjson.dumps(explainer.brief_answer(call), option=orjson.OPT_APPEND_NEWLINE))
        if may_be_waiting:
            out.flush()


_SHORT_FORMS = ("run", "read", "write")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or agent's name, or a path with a / in it")
    parser.add_argument("tool", nargs="?", metavar="TOOLSET[.TOOL]")
    parser.add_argument("pairs", nargs="*", metavar="KEY=VALUE", help="an argument; a repeated key makes a list")
    parser.add_argument("--run", metavar="LINE", help="a shell command")
    parser.add_argument("--read", metavar="PATH", help="every tool that reads files")
    parser.add_argument("--write", metavar="PATH", help="every tool that writes files")
    parser.add_argument("--calls", metavar="FILE", help="JSON lines of calls, or - for stdin; prints JSON lines")


def _written_call(tool: str, pairs: list[str]) -> Call:
    if "=" in tool or "*" in tool or " " in tool:
        raise usage_error(f"{quote(mask_secrets(tool))} is not one tool", "write TOOLSET.TOOL, or --run for a command")
    values: dict[str, list[str]] = {}
    for number, pair in enumerate(pairs, 1):
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise usage_error(f"argument {number} of the call is not KEY=VALUE", "for example: path=README.md")
        values.setdefault(key, []).append(value)
    return Call(*parse_tool(tool), {key: each if len(each) > 1 else each[0] for key, each in values.items()})


def _stream(run: Invocation, written: str) -> None:
    explainer = Explainer(run.project, run.options.policy)
    if explainer.shadow:
        run.console.aside(shadow_note(explainer.shadow.label, explainer.name))
    run.console.stop_progress()
    if written == "-":
        answer_calls(sys.stdin.buffer, Source("<stdin>", "", "workspace"), explainer)
        return
    with open(run.project.path(written), "rb") as stream:
        answer_calls(stream, run.project.source(written), explainer)


def run(run: Invocation) -> int:
    options = run.options
    ways = {"run": options.run, "read": options.read, "write": options.write}
    ways |= {"calls": options.calls, "tool": options.tool}
    chosen = [(way, text) for way, text in ways.items() if text is not None]
    if len(chosen) != 1:
        help = "contenox-render explain default --run 'git push'"
        raise usage_error("give one call: TOOLSET.TOOL, --run, --read, --write or --calls", help)
    ((way, text),) = chosen
    if way == "calls":
        _stream(run, text)
    else:
        calls = short_form_calls(way, text) if way in _SHORT_FORMS else [_written_call(text, options.pairs)]
        run.present(explain(run.project, options.policy, calls), print_explanation)
    return 0
