"""`contenox-render explain`"""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.cli.call_stream import answer_calls
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import PERMISSIVENESS, WAIT_FOREVER, Action, Call, Rule
from contenox_render.model.text import clip, listing, mask_secrets, quote
from contenox_render.model.wording import PARTICIPLES, conditions_in_words, tool_name
from contenox_render.operations.documents import origin_document
from contenox_render.project import is_path
from contenox_render.read.duration import wait_in_words
from contenox_render.report.console import Colour, Console
from contenox_render.resolve.agents import Agent
from contenox_render.targets.contenox.engine.calls import call_document, call_in_words, parse_tool, short_form_calls
from contenox_render.targets.contenox.engine.conditions import Arguments
from contenox_render.targets.contenox.engine.evaluator import Decision, Evaluator
from contenox_render.targets.contenox.engine.near_misses import near_misses

JOB = "check"
SUMMARY = "say what a policy decides for one call, and why"
DESCRIPTION = """
Say what a policy decides for a call, by which rule, and what nearly did. Nothing is executed.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render explain default --run 'git push'
  contenox-render explain review --read .env
  contenox-render explain review github.merge_pr number=7
  contenox-render explain ./policy.json --calls calls.jsonl
"""
_SHORT_FORMS = ("run", "read", "write")
_COLOURS: dict[Action, Colour] = {"allow": "green", "approve": "yellow", "deny": "red"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or agent's name, or a path with a / in it")
    parser.add_argument("tool", nargs="?", metavar="TOOLSET[.TOOL]")
    parser.add_argument("pairs", nargs="*", metavar="KEY=VALUE", help="an argument; a repeated key makes a list")
    parser.add_argument("--run", metavar="LINE", help="a shell command")
    parser.add_argument("--read", metavar="PATH", help="every tool that reads files")
    parser.add_argument("--write", metavar="PATH", help="every tool that writes files")
    parser.add_argument("--calls", metavar="FILE", help="JSON lines of calls, or - for stdin; prints JSON lines")


class _Subject(NamedTuple):
    name: str
    evaluator: Evaluator
    other_reading: Evaluator | None = None
    shadow: Source | None = None
    agent: Agent | None = None


def _subject(run: Invocation) -> _Subject:
    written = run.options.policy
    if is_path(written):
        return _Subject(written, Evaluator(run.project.policy_file(written)))
    build, other = run.project.build(), run.project.other_build()
    name = build.find(written, hand_written=True)
    shadow = build.inputs.hand_written.get(name) if name in build.names else None
    other_reading = Evaluator(other.enforced_policy(name)) if name in other.enforced_names else None
    return _Subject(name, Evaluator(build.enforced_policy(name)), other_reading, shadow, build.agents.get(name))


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


def _source(origin: Origin | None, name: str) -> str:
    if origin is None:
        return "built in"
    inherited = f", inherited from {origin.envelope}" if origin.envelope not in (None, name) else ""
    return origin.place() + inherited


def _wait(rule: Rule | None) -> str:
    if rule and rule.timeout_s == WAIT_FOREVER:
        return "until a person answers, without a limit"
    length = wait_in_words(rule.timeout_s) if rule and rule.timeout_s else "not set here, so the runtime's own"
    outcome = "still needs approval" if rule and rule.on_timeout == "approve" else "is denied"
    return f"{length}; if it runs out, the call {outcome}"


def _caveats(run: Invocation, subject: _Subject, call: Call, decision: Decision) -> Iterator[str]:
    if not decision.certain:
        doubt = Arguments(call.args).shell.doubt or "URL parsers disagree on such a URL"
        yield f"cannot tell for sure, so this is a best guess: {doubt}"
    if subject.other_reading and (other := subject.other_reading.decide(call)).action != decision.action:
        reading = "in the default reading" if run.project.reading == "runtime" else "as the runtime reads the files"
        yield f"the two readings differ: {reading}, this is {PARTICIPLES[other.action]} ({other.action})"
    if subject.evaluator.depends_on_trusted_binaries(decision):
        yield "this allow depends on trusted_binaries: the runtime first checks the program on its own host"
    if subject.agent and not any(each.offers(call.tools, call.tool) for each in subject.agent.toolboxes.values()):
        yield "the agent's declaration does not give it this tool, so it would not make this call"


def _answer_document(run: Invocation, subject: _Subject, call: Call, decision: Decision) -> dict[str, object]:
    evaluator = subject.evaluator
    rule, other = evaluator.rule(decision), subject.other_reading and subject.other_reading.decide(call)
    return {
        "call": call_document(call),
        **decision._asdict(),
        "source": origin_document(evaluator.origin(decision)),
        "timeout_s": rule.timeout_s or None if rule else None,
        "on_timeout": rule.on_timeout or None if rule else None,
        "depends_on_trusted_binaries": evaluator.depends_on_trusted_binaries(decision),
        "other_reading": other.action if other and other.action != decision.action else None,
        "near_misses": [miss._asdict() for miss in near_misses(evaluator, call, decision)],
        "notes": list(_caveats(run, subject, call, decision)),
    }


def _details(run: Invocation, subject: _Subject, call: Call, decision: Decision) -> Iterator[tuple[str, str]]:
    evaluator = subject.evaluator
    rule = evaluator.rule(decision)
    if rule:
        when = f"when {clip(conditions_in_words(rule))}" if rule.when else "always"
        yield "rule", f"{decision.rule}: {rule.action} {tool_name((rule.tools, rule.tool))}, {when}"
    else:
        yield "rule", "none matches, so default_action decides"
    yield "from", _source(evaluator.origin(decision), subject.name)
    if decision.action == "approve":
        yield "wait", _wait(rule)
    for index, reason in near_misses(evaluator, call, decision):
        missed = evaluator.policy.rules[index]
        where = missed.origin.place() if missed.origin else "built in"
        yield "near miss", f"{mask_secrets(reason)} (rule {index}, {missed.action}, {where})"
    yield from (("note", caveat) for caveat in _caveats(run, subject, call, decision))


def _print_text(run: Invocation, subject: _Subject, decisions: list[tuple[Call, Decision]]) -> None:
    """The tools of an axis share a paragraph where the same line decides them."""
    console: Console = run.console
    groups: dict[object, list[tuple[Call, Decision]]] = {}
    for call, decision in decisions:
        other = subject.other_reading and subject.other_reading.decide(call).action
        groups.setdefault((decision.action, subject.evaluator.origin(decision), other), []).append((call, decision))
    for number, alike in enumerate(groups.values()):
        call, decision = alike[0]
        console.lines([""] if number else [])
        outcome = "is put to a person" if decision.action == "approve" else f"is {PARTICIPLES[decision.action]}"
        verdict = decision.action + ("" if decision.certain else " (uncertain)")
        console.line(f"{verdict}: under {subject.name}, {call_in_words(call)} {outcome}", _COLOURS[decision.action])
        tools = [("tools", listing(f"{each.tools}.{each.tool}" for each, _ in alike))] if len(groups) > 1 else []
        if len(groups) == 1 and len(alike) > 1:
            tools = [("tools", f"all {len(alike)} of this axis")]
        console.table([*tools, *_details(run, subject, call, decision)], indent="  ")


def _stream(run: Invocation, subject: _Subject, written: str) -> None:
    run.console.stop_progress()
    if written == "-":
        answer_calls(sys.stdin.buffer, Source("<stdin>", "", "workspace"), subject.evaluator, subject.other_reading)
        return
    with open(run.project.path(written), "rb") as stream:
        answer_calls(stream, run.project.source(written), subject.evaluator, subject.other_reading)


def run(run: Invocation) -> int:
    options = run.options
    ways = {"run": options.run, "read": options.read, "write": options.write}
    ways |= {"calls": options.calls, "tool": options.tool}
    chosen = [(way, text) for way, text in ways.items() if text is not None]
    if len(chosen) != 1:
        help = "contenox-render explain default --run 'git push'"
        raise usage_error("give one call: TOOLSET.TOOL, --run, --read, --write or --calls", help)
    ((way, text),) = chosen
    subject = _subject(run)
    shadowed = (
        f"the hand-written {subject.shadow.label} shadows {subject.name}, so it decides" if subject.shadow else ""
    )
    if way == "calls":
        if shadowed:
            run.console.aside(f"note: {shadowed}")
        _stream(run, subject, text)
        return 0
    calls = short_form_calls(way, text) if way in _SHORT_FORMS else [_written_call(text, options.pairs)]
    decisions = [(call, subject.evaluator.decide(call)) for call in calls]
    if run.wants_json:
        _, loosest = max(decisions, key=lambda each: PERMISSIVENESS[each[1].action])
        answers = [_answer_document(run, subject, *each) for each in decisions]
        shadow = subject.shadow.label if subject.shadow else None
        run.console.json({"policy": subject.name, **loosest._asdict(), "shadowed_by": shadow, "answers": answers})
        return 0
    _print_text(run, subject, decisions)
    run.console.lines([f"note: {shadowed}"] if shadowed else [])
    return 0
