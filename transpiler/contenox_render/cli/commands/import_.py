"""`contenox-render import`"""

import textwrap
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.diff.wording import sentence
from contenox_render.importing.draft import ImportedRule, ImportResult, without_home
from contenox_render.importing.importing import ImportReport, import_rules
from contenox_render.model.text import clip, count, listing, visible

JOB = "bring in and out"
SUMMARY = "turn a contenox policy or Claude Code's settings into an envelope"
DESCRIPTION = """
Print an envelope made from a hand-written contenox policy or from Claude Code's settings.json. A policy's
envelope is proved to allow nothing more; for settings, the report says what became of each rule. Exits 1
if the proof fails, or if a deny or an ask cannot be expressed.
"""
EXAMPLES = """
  contenox-render import .claude/settings.json
  contenox-render import .contenox/hitl-policy-ci.json --name ci --write
"""

_WIDTH = 116
_MOST_SHOWN = 10
_VERDICTS = {
    "equivalent": "equivalent: proved that {name} decides every call as {file} does",
    "narrower": "narrower: proved that {name} is no wider than {file}",
    "wider": "not imported: no envelope was found that is no wider than {file}",
    "unknown": "not imported: cannot prove how an envelope compares with {file}",
}


def _left_out(total: int, shown: int) -> list[str]:
    return [f"  and {total - shown} more; --format json lists every one"] if total > shown else []


def _proof(report: ImportReport) -> Iterator[str]:
    yield _VERDICTS[str(report.verdict)].format(name=report.name, file=report.file)
    order = ("wider", "unknown", "narrower", "same")
    for change in sorted(report.changes, key=lambda change: order.index(change.direction))[:_MOST_SHOWN]:
        place = f" ({change.old_origin.place()})" if change.old_origin else ""
        yield f"  {sentence(change, report.compared, '`{}`'.format)}{place}"
    yield from _left_out(len(report.changes), _MOST_SHOWN)


def _groups(rules: Sequence[ImportedRule], most: int) -> Iterator[str]:
    """Rules with the same result and reason share a line. Denies and asks come before allows."""
    groups: dict[tuple[str, str], list[str]] = {}
    for rule in rules:
        groups.setdefault((rule.list, rule.why), []).append(clip(rule.rule, 60))
    for (kind, why), texts in list(groups.items())[:most]:
        yield f"  {kind} {listing(dict.fromkeys(texts), most=max(3, most - _MOST_SHOWN))}: {why}"
    yield from _left_out(len(rules), sum(map(len, list(groups.values())[:most])))


def _fates(report: ImportReport) -> Iterator[str]:
    totals = Counter(rule.fate for rule in report.rules)
    counted = ", ".join(f"{totals[fate]} {fate}" for fate in get_args(ImportResult) if totals[fate])
    yield f"{count(len(report.rules), 'rule')} in {report.file}{': ' * bool(counted)}{counted}"
    for fate, most in (("lost", len(report.rules) + _MOST_SHOWN), ("stricter", _MOST_SHOWN)):
        if rules := [rule for rule in report.rules if rule.fate == fate]:
            yield from (fate.capitalize(), *_groups(rules, most))
    if totals["dropped"] or totals["dead"]:
        yield "A dropped allow is left out, and a dead rule does nothing in Claude Code. --format json says why."


def _summary(report: ImportReport, width: int) -> Iterator[str]:
    lines = [*(_proof(report) if report.verdict else _fates(report))]
    lines += ["Notes", *(f"  {note}" for note in report.notes)] if report.notes else []
    for line in lines:
        text = visible(without_home(line, report.home))
        yield from textwrap.wrap(
            text, width, subsequent_indent="      ", break_on_hyphens=False, break_long_words=False
        )


def print_import(console: Console, report: ImportReport) -> None:
    """Print the summary as comments above the envelope, so that the whole output can be pasted."""
    if report.toml is None or report.written:
        console.lines(_summary(report, _WIDTH))
    else:
        console.lines([*(f"# {line}" for line in _summary(report, _WIDTH - 2)), ""])
        console.verbatim(report.toml)
    if report.written:
        console.line(f"Added [envelopes.{report.name}] to {report.written}. Next: contenox-render audit {report.name}")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a contenox policy, or Claude Code's settings.json")
    parser.add_argument("--name", help="the envelope's name; by default it is taken from the file's")
    parser.add_argument("--write", action="store_true", help="add it to the workspace's agents.toml")


def run(run: Invocation) -> int:
    report = import_rules(run.project, run.options.file, run.options.name, write=run.options.write)
    run.present(report, print_import)
    return int(not report.is_complete)
