"""`contenox-render harden`"""

import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator

from contenox_render.cli.console import Console, shown_path
from contenox_render.cli.file_changes import print_file_changes
from contenox_render.cli.invocation import Invocation
from contenox_render.harden.harden import HardenReport, harden
from contenox_render.harden.plan import StillOpen
from contenox_render.harden.remedies import Withdrawn
from contenox_render.model.text import clip, count, listing
from contenox_render.reach.routes import route_in_words
from contenox_render.read.policy_tests import TESTS_NAME

JOB = "write"
SUMMARY = "close every route to secrets and to an agent's own rules"
DESCRIPTION = """
Show the edits that leave read-secrets and change-permissions no looser than approve, and that close
every other route to the paths that your own rules deny. They are proved to widen nothing. It exits 1
if some route cannot be closed.
"""
EXAMPLES = """
  contenox-render harden
  contenox-render harden dev --protect '**/customers/**' --write
"""

_WIDTH = 116
_MOST_OPEN = 8


def _headline(report: HardenReport) -> str:
    names = listing(report.names, most=4)
    if report.still_open:
        lacking = listing(dict.fromkeys(each.policy for each in report.still_open), most=4)
        return f"{count(len(report.still_open), 'route')} cannot be closed, under {lacking}:"
    if not report.changes:
        return f"Nothing to change: under {names}, no route to secrets or to an agent's own rules is open unasked."
    if all(change.path.endswith(TESTS_NAME) for change in report.changes):
        return f"Under {names}, no route to secrets or to an agent's own rules is open unasked. Invariants keep it so."
    opening = "Closed" if report.written else "These edits close"
    return f"{opening} every unasked route to secrets and to an agent's own rules, under {names}."


def _withdrawn(report: HardenReport) -> Iterator[str]:
    """Each once, however many envelopes had it."""
    first = {each.what: each for each in reversed(report.withdrawn)}
    taken = [first[what] for what in dict.fromkeys(each.what for each in report.withdrawn)]
    if vouchable := [each for each in taken if each.vouch and each.route]:
        envelopes = listing(dict.fromkeys(each.envelope for each in report.withdrawn if each.vouch), most=4)
        how = "put it back and add" if report.written else "first add"
        yield from ("", f"No longer allowed unasked under {envelopes}, each because of the route beside it.")
        yield f"To keep one that you trust, {how} its line to .contenox/policy-tests.toml:"
        yield from _vouch_lines(vouchable)
    if others := [(each, each.route) for each in taken if each.route and not each.vouch]:
        yield from ("", "Also no longer allowed unasked:" if vouchable else "No longer allowed unasked:")
        yield from (f"  {each.what}, under {each.envelope}: {route_in_words(route)}" for each, route in others)
    if refused := [each.what for each in taken if each.route is None]:
        said = f"Also left off the allowlist, as _allowed_commands refuses them anyway: {', '.join(refused)}."
        yield from ("", *textwrap.wrap(said, _WIDTH, break_on_hyphens=False))


def _vouch_lines(taken: list[Withdrawn]) -> Iterator[str]:
    tables: dict[str, list[tuple[str, str]]] = {}
    for each in taken:
        table, line = each.vouch.split("\n", 1)
        route = each.route
        why = route_in_words(route, str) if route and route.call else route and route.doubt
        tables.setdefault(table, []).append((line, clip(why or "")))
    for table, lines in tables.items():
        width = max(len(line) for line, _ in lines)
        yield from (f"  {table}", *(f"  {line:<{width}}  # {why}" for line, why in lines))


def _still_open(report: HardenReport) -> Iterator[str]:
    """Each reason once, below the routes that it is for."""
    by_reason: dict[str, list[StillOpen]] = {}
    for each in report.still_open[:_MOST_OPEN]:
        by_reason.setdefault(each.reason, []).append(each)
    for reason, alike in by_reason.items():
        for policy, goal, route, _ in alike:
            what = goal.text if goal.form == "ability" else f"{goal.form} {goal.text}"
            where = f" ({route.origin.place()})" if route.origin else ""
            yield f"  {policy}, {what}: {route_in_words(route)}{where}"
        yield f"    help: {reason}"
    if len(report.still_open) > _MOST_OPEN:
        yield f"  and {len(report.still_open) - _MOST_OPEN} more; --format json lists every one"


def print_hardening(console: Console, report: HardenReport) -> None:
    console.diagnostics(report.warnings)
    console.line(_headline(report), "bold")
    console.lines(_still_open(report))
    if report.changes and not report.written:
        console.line()
        print_file_changes(console, report.changes)
    console.lines(_withdrawn(report))
    if report.written:
        files = listing(shown_path(change.path) for change in report.changes)
        console.lines(("", f"Wrote {files}. Proved: nothing got wider."))
    elif report.changes:
        console.lines(("", "Proved: nothing gets wider. Nothing was written; add --write to apply this."))


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", nargs="*", metavar="POLICY", help="by default the workspace's own, and default")
    add("--write", action="store_true", help="apply the edits, and add the invariants that keep the routes closed")
    add("--protect", action="append", default=[], metavar="GLOB", help="close these files too; may repeat")
    add("--ignore-case", action="store_true", help="file names match in any letter case, as on macOS and Windows")


def run(run: Invocation) -> int:
    options = run.options
    report = harden(run.project, options.policies, options.protect, options.ignore_case, options.write)
    run.present(report, print_hardening)
    return int(bool(report.still_open))
