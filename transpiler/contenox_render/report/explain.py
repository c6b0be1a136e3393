"""What happens to a call, then why."""

from collections.abc import Iterator

from contenox_render.model.origin import Origin
from contenox_render.model.policy import WAIT_FOREVER, Action, Rule
from contenox_render.model.text import clip, dotted, listing, mask_secrets
from contenox_render.model.wording import PARTICIPLES, conditions_in_words, tool_name
from contenox_render.operations.explain import Answer, ExplainReport
from contenox_render.read.duration import wait_in_words
from contenox_render.report.console import Colour, Console
from contenox_render.targets.contenox.engine.calls import call_in_words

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
    length = wait_in_words(rule.timeout_s) if rule and rule.timeout_s else "not set here, so the runtime's own"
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
    """The tools of an axis share a paragraph where the same line decides them."""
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
            tools = [("tools", f"all {len(alike)} of this axis")]
        console.table([*tools, *_details(alike[0], report.policy)], indent="  ")
    if report.shadowed_by:
        console.line(shadow_note(report.shadowed_by, report.policy))
