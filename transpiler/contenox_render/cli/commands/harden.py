"""`contenox-render harden`"""

import shlex
import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator

from contenox_render.cli.commands.audit import add_runtime_option
from contenox_render.cli.console import Console, shown_path
from contenox_render.cli.file_changes import print_file_changes
from contenox_render.cli.invocation import Invocation
from contenox_render.harden.harden import HardenReport, harden
from contenox_render.harden.plan import StillOpen
from contenox_render.harden.remedies import Withdrawn
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.text import clip, count, listing, mask_secrets
from contenox_render.reach.routes import route_in_words
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.testing.test import runtimes_in_words

JOB = "write"
SUMMARY = "edit envelopes so that no tool reaches secrets or permissions unasked"
DESCRIPTION = """
Show the edits that keep an agent from reading secrets, changing its own permissions, or getting round your deny
rules with a search, git or a command, unless a person approves. The edits are proved to allow nothing new.
It exits 1 if some way in cannot be closed.
"""
EXAMPLES = """
  contenox-render harden
  contenox-render harden dev --sandbox --write
  contenox-render harden dev --protect '**/customers/**' --write
"""

_WIDTH = 116
_MOST_OPEN = 8
_GOALS = "secrets, the agent's own permissions or the files that you deny"


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(mask_secrets(text), _WIDTH, break_on_hyphens=False, subsequent_indent="  ")


def _headline(report: HardenReport) -> str:
    names = listing(report.names, most=4)
    if report.still_open:
        lacking = listing(dict.fromkeys(each.policy for each in report.still_open), most=4)
        return f"{count(len(report.still_open), 'route')} cannot be closed, under {lacking}:"
    if not report.changes:
        return f"Nothing to change: under {names}, no unasked route leads to {_GOALS}."
    if all(change.path.endswith(TESTS_NAME) for change in report.changes):
        return f"Under {names}, no unasked route leads to {_GOALS}. New invariants keep it so."
    return f"{'Closed' if report.written else 'These edits close'} every unasked route to {_GOALS}, under {names}."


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


def _sandbox_advice(report: HardenReport) -> Iterator[str]:
    commands = (each for each in report.withdrawn if each.is_entry or each.what == "shell")
    losing = dict.fromkeys(each.envelope for each in commands if each.route and each.route.tool == SHELL_TOOL)
    if names := [name for name in losing if name not in report.sandboxed]:
        command = shlex.join(["contenox-render", "harden", *names[:4], "--sandbox"])
        yield "Some commands no longer run unasked. To keep them, confine them in a sandbox instead:"
        yield f"  {command}" + " (undo these edits first)" * report.written


def _vouch_lines(taken: list[Withdrawn]) -> Iterator[str]:
    tables: dict[str, list[tuple[str, str]]] = {}
    for each in taken:
        table, line = mask_secrets(each.vouch).split("\n", 1)
        route = each.route
        why = route_in_words(route, str) if route and route.call else route and route.doubt
        tables.setdefault(table, []).append((line, clip(why or "")))
    for table, lines in tables.items():
        width = max(len(line) for line, _ in lines)
        yield from (f"  {table}", *(f"  {line:<{width}}  # {why}" for line, why in lines))


def _withdrawn(report: HardenReport) -> Iterator[str]:
    """Each once, however many envelopes had it."""
    first = {each.what: each for each in reversed(report.withdrawn)}
    taken = [first[what] for what in dict.fromkeys(each.what for each in report.withdrawn)]
    if plain := [(each, each.route) for each in taken if each.route and not each.vouch]:
        yield from ("", "No longer allowed unasked, each because of the route beside it:")
        width = max(len(each.what) for each, _ in plain)
        yield from (f"  {mask_secrets(each.what):<{width}}  {route_in_words(route)}" for each, route in plain)
    if vouchable := [each for each in taken if each.vouch]:
        how = "put it back and add" if report.written else "first add"
        yield from ("", "No longer allowed unasked, as each runs the project's code or is unknown to us.")
        yield f"To keep one that you trust, {how} its line to .contenox/{TESTS_NAME}:"
        yield from _vouch_lines(vouchable)
    if refused := ", ".join(each.what for each in taken if each.route is None):
        yield from (
            "",
            *_wrapped(f"Also left off the allowlist, as contenox's _allowed_commands refuses them: {refused}."),
        )


def _closing(report: HardenReport) -> Iterator[str]:
    yield f"Checked for {runtimes_in_words(report.runtimes)}."
    if report.sandboxed:
        yield f"This takes the sandbox of {listing(report.sandboxed, most=4)} to be on, as under `exec` or an export."
        yield "In it, a command can still read what git holds, and create a file with a hidden name."
    if report.written:
        yield f"Wrote {listing(shown_path(change.path) for change in report.changes)}. Proved: nothing got wider."
    elif report.changes:
        yield "Proved: nothing gets wider. Nothing was written; add --write to apply this."


def print_hardening(console: Console, report: HardenReport) -> None:
    """Print the result, the diff unless it was applied, and what no longer runs unasked."""
    console.diagnostics(report.warnings)
    console.line(_headline(report), "bold")
    console.lines((*_still_open(report), *_sandbox_advice(report)))
    if report.changes and not report.written:
        console.line()
        print_file_changes(console, report.changes)
    console.lines((*_withdrawn(report), *[""] * bool(report.changes), *_closing(report)))


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", nargs="*", metavar="POLICY", help="by default the workspace's own, and default")
    add("--write", action="store_true", help="apply the edits, and add the invariants that keep the routes closed")
    add("--sandbox", action="store_true", help="confine commands in a sandbox, so that they can stay allowed")
    add("--protect", action="append", default=[], metavar="GLOB", help="deny these files too; may repeat")
    add("--ignore-case", action="store_true", help="cover any letter case, even if this disk tells cases apart")
    add_runtime_option(parser)


def run(run: Invocation) -> int:
    options = run.options
    report = harden(
        run.project,
        options.policies,
        options.protect,
        options.ignore_case,
        options.write,
        sandbox=options.sandbox,
        runtimes=options.runtimes,
    )
    run.present(report, print_hardening)
    return int(bool(report.still_open))
