"""`contenox-render audit`"""

import textwrap
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.model.origin import Origin
from contenox_render.model.text import count, listing, markdown_code, mask_secrets
from contenox_render.reach.audit import AuditReport, audit, questions_for
from contenox_render.reach.routes import CELLS, LOOSENESS, Level, Route, route_in_words, vouches_in_words
from contenox_render.runtimes.by_name import RUNTIME_NAMES

JOB = "check"
SUMMARY = "say what an agent can really reach, by any route"
DESCRIPTION = """
Say whether each policy lets an agent read secrets, write files, change its own permissions, run
anything or reach the network, by any route: a file tool, a search, git, a command, a connected tool.
Nothing is executed. It exits 0; to make an answer binding, write an invariant.
"""
TOLERANT = True
MORE_FORMATS = ("markdown",)
EXAMPLES = """
  contenox-render audit
  contenox-render audit review --read '**/payroll/**'
  contenox-render audit review --run 'git push' --format json
"""

Code = Callable[[str], str]


_MOST_ROWS = 12
_MOST_ROUTES = 8
_MOST_LINES = 3
_WIDTH = 116
_TICKS: Code = "`{}`".format
_REMARKS = {"search": "which looks inside every file below", "mission": "which no policy is asked about"}


class _OpenCells(NamedTuple):
    """One call, with all that it opens."""

    abilities: list[str]
    routes: dict[str, Route]
    """By policy. They differ in the line that opens them."""


def _rows(report: AuditReport) -> list[tuple[list[str], tuple[Level, ...]]]:
    """A row for each policy while they are few; after that, one for all that fare alike, the loosest first."""
    rows = [([name], tuple(answer.action for answer in row.values())) for name, row in report.policies.items()]
    if len(rows) <= _MOST_ROWS:
        return rows
    alike: dict[tuple[Level, ...], list[str]] = {}
    for names, cells in rows:
        alike.setdefault(cells, []).extend(names)
    return sorted(((names, cells) for cells, names in alike.items()), key=lambda r: [-LOOSENESS[c] for c in r[1]])


def _open_cells(report: AuditReport) -> list[_OpenCells]:
    """The policies that one call opens are named together, and so are the abilities that it opens for the same ones."""
    by_ability: dict[tuple[str, str, bool], _OpenCells] = {}
    for key in report.questions:
        for name, row in report.policies.items():
            if row[key].exceeds("approve"):
                route = row[key].routes[0]
                said = key, route_in_words(route), route.runtime_only
                by_ability.setdefault(said, _OpenCells([key], {})).routes[name] = route
    merged: dict[object, _OpenCells] = {}
    for (key, *same), cells in by_ability.items():
        first = merged.setdefault((*same, *cells.routes), cells)
        first.abilities.extend([key] if first is not cells else [])
    return list(merged.values())


def _how(routes: Mapping[str, Route], code: Code) -> str:
    route = next(iter(routes.values()))
    remark = _REMARKS.get(route.means) if route.call else None
    if route.means == "build" and route.call and route.call.args["args"] == list(route.words[1:]):
        remark = "which runs the project's own code"
    reading = " (only as the runtime reads the files)" if route.runtime_only else ""
    return route_in_words(route, code) + (f", {remark}" if remark else "") + reading


def _where(routes: Mapping[str, Route], code: Code) -> Iterator[str]:
    """Each line that opens the route, with the policies that it does so for."""
    by_origin: dict[Origin | None, list[str]] = {}
    for name, route in routes.items():
        by_origin.setdefault(route.origin, []).append(name)
    for origin, names in list(by_origin.items())[:_MOST_LINES]:
        if routes[names[0]].means == "mission":
            place = f"until home's acp agent has {code('disallowedTools: mission.mission_start')}"
        else:
            place = f"by {code(origin.place())}" if origin else "by the default action"
        yield f"under {listing(map(code, names), most=3)}, {place}"
    if others := list(by_origin.values())[_MOST_LINES:]:
        yield f"and under {count(sum(map(len, others)), 'more policy', 'more policies')}"


def _headline(report: AuditReport) -> str:
    levels = [{answer.action for answer in row.values()} for row in report.policies.values()]
    opened, doubtful = sum("allow" in each for each in levels), sum("unknown" in each for each in levels)
    total = count(len(levels), "policy", "policies")
    what = "something" if len(report.questions) > 1 else "this"
    if opened:
        return f"{opened} of {total} {'leaves' if opened == 1 else 'leave'} {what} open, unasked."
    if doubtful:
        return f"Cannot tell whether {doubtful} of {total} {'leaves' if doubtful == 1 else 'leave'} {what} open."
    return f"Proved for {total}: no route is open unasked."


def _closing(report: AuditReport, code: Code) -> Iterator[str]:
    answers = [(key, answer) for row in report.policies.values() for key, answer in row.items()]
    if any(not answer.exceeds("approve") for _, answer in answers):
        yield f'"asks" and "closed" are proved, given that {"; ".join(report.assumptions)}.'
    if report.vouches:
        yield vouches_in_words(report.vouches, code)
    unknown = (route for _, answer in answers if answer.action == "unknown" for route in answer.routes)
    if vouch := next((route.vouch for route in unknown if route.action == "unknown" and route.vouch), None):
        table, line = map(code, mask_secrets(vouch).split("\n", 1))
        yield f"If you know what such a route does, list its effects in policy-tests.toml, under {table}: {line}."
    hardened = (answer for key, answer in answers if key in ("read-secrets", "change-permissions"))
    if any(answer.action == "allow" and answer.routes[0].means != "mission" for answer in hardened):
        yield f"{code('contenox-render harden')} shows the edits that close read-secrets and change-permissions."


def _left_out(open_cells: Sequence[_OpenCells]) -> list[str]:
    more = len(open_cells) - _MOST_ROUTES
    return [f"and {count(more, 'more route')}; name a policy to see its own"] if more > 0 else []


def print_audit(console: Console, report: AuditReport) -> None:
    console.line(_headline(report), "bold")
    console.line()
    rows = [(listing(names, most=2), *map(CELLS.__getitem__, cells)) for names, cells in _rows(report)]
    console.table([("POLICY", *report.questions), *rows])
    open_cells = _open_cells(report)
    console.lines([""] if open_cells else [])
    for abilities, routes in open_cells[:_MOST_ROUTES]:
        console.line(f"{listing(abilities)}: {_how(routes, _TICKS)}")
        console.lines(f"  {line}" for line in _where(routes, str))
    console.lines(_left_out(open_cells))
    if closing := list(_closing(report, _TICKS)):
        console.lines(["", *(line for each in closing for line in textwrap.wrap(each, _WIDTH, break_on_hyphens=False))])


def audit_markdown(report: AuditReport) -> str:
    code = markdown_code
    marked = {level: f"**{word.lower()}**" if word.isupper() else word for level, word in CELLS.items()}
    lines = ["## What agents can reach", "", _headline(report), ""]
    lines += [f"| Policy | {' | '.join(report.questions)} |", "|---" * (1 + len(report.questions)) + "|"]
    for names, cells in _rows(report):
        who = listing(map(code, names), most=2).replace("|", "\\|")  # A bar ends a cell even inside a code span.
        lines.append(f"| {who} | {' | '.join(marked[cell] for cell in cells)} |")
    open_cells = _open_cells(report)
    lines += [""] if open_cells else []
    for abilities, routes in open_cells[:_MOST_ROUTES]:
        lines.append(
            f"- **{listing(abilities)}**: {_how(routes, code)}<br><sub>{'; '.join(_where(routes, code))}</sub>"
        )
    lines += [f"- {line}" for line in _left_out(open_cells)]
    return "\n".join((*lines, *(f"\n{sentence}" for sentence in _closing(report, code)))) + "\n"


def add_runtime_option(parser: ArgumentParser) -> None:
    """Add `--in`, which `audit`, `test`, `harden` and `diff` share."""
    parser.add_argument(
        "--in",
        dest="runtimes",
        action="append",
        default=[],
        choices=RUNTIME_NAMES,
        metavar="RUNTIME",
        help=f"prove it for this runtime: {', '.join(RUNTIME_NAMES)}; may be repeated "
        "(default: contenox, and each runtime that the policy is exported to)",
    )


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", nargs="*", metavar="POLICY", help="names or paths; by default the workspace's own, and default")
    add("--read", metavar="GLOB", help="ask instead whether these files can be read")
    add("--write", metavar="GLOB", help="ask instead whether these files can be written")
    add("--run", metavar="WORDS", help="ask instead whether a command that starts so can be run")
    add("--untracked", action="store_true", help="with --read: the files are not in git")
    add("--ignore-case", action="store_true", help="file names match in any letter case, as on macOS and Windows")
    add_runtime_option(parser)
    add("--session", action="store_true", help="for a session (acp, beam, serve) instead of a run")


def run(run: Invocation) -> int:
    options = run.options
    questions = questions_for(options.read, options.write, options.run, options.untracked, options.ignore_case)
    report = audit(run.project, options.policies, questions, options.session, options.runtimes)
    if options.format == "markdown":
        run.console.document(audit_markdown(report))
    else:
        run.present(report, print_audit)
    return 0
