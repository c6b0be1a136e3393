"""`contenox-render audit`: say what each policy lets an agent do, by any route."""

import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.model.origin import Origin
from contenox_render.model.text import count, listing, markdown_code, mask_secrets
from contenox_render.reach.audit import AuditReport, audit, questions_for
from contenox_render.reach.questions import IN_WORDS
from contenox_render.reach.routes import (
    LOOSENESS,
    TICKS,
    Answer,
    Code,
    Route,
    cell_of,
    route_in_words,
    route_steps,
    vouches_in_words,
)
from contenox_render.runtimes.by_name import CONTENOX, RUNTIME_NAMES, runtime_title

JOB = "check"
SUMMARY = "say what an agent can really reach, by any route"
DESCRIPTION = """
Say whether each policy lets an agent read secrets, write files, change its own permissions, run
anything or reach the network, by any route: a file tool, a search, git, a command, a connected tool,
or several calls in a row. It runs none of them, and exits 0. To fail a build on an answer, write
an invariant in policy-tests.toml.
"""
TOLERANT = True
MORE_FORMATS = ("markdown",)
EXAMPLES = """
  contenox-render audit
  contenox-render audit dev --in claude-code
  contenox-render audit review --read '**/payroll/**'
  contenox-render audit review --run 'git push' --format json
"""

_MOST_ROWS = 12
_MOST_ROUTES = 8
_MOST_LINES = 3
_WIDTH = 116
_REMARKS = {"search": "which looks inside every file below", "mission": "which no policy is asked about"}
_DOES = {str(ability): words for ability, words in IN_WORDS.items()}
_LEGEND = {
    "OPEN": "possible without asking",
    "UNKNOWN": "may be possible without asking",
    "confined": "only inside the sandbox",
    "asks": "a person must approve",
    "closed": "denied",
}


class _Row(NamedTuple):
    names: list[str]
    cells: tuple[str, ...]


class _OpenCells(NamedTuple):
    """One route, with all that it opens."""

    abilities: list[str]
    routes: dict[str, Route]
    """By policy. They differ in the line that opens them."""


def _is_open(answer: Answer) -> bool:
    return answer.exceeds("approve") and not answer.confined


def _rows(report: AuditReport) -> list[_Row]:
    """Return a row for each policy. With more than 12 policies, those with equal results share a row."""
    cells = {name: tuple(map(cell_of, row.values())) for name, row in report.policies.items()}
    if len(cells) <= _MOST_ROWS:
        return [_Row([name], each) for name, each in cells.items()]
    rows: dict[tuple[str, ...], _Row] = {}
    for name in sorted(cells, key=lambda name: [-LOOSENESS[each.action] for each in report.policies[name].values()]):
        rows.setdefault(cells[name], _Row([], cells[name])).names.append(name)
    return list(rows.values())


def _legend(rows: Sequence[_Row]) -> str:
    used = {cell for row in rows for cell in row.cells}
    return "; ".join(f"{cell}: {meaning}" for cell, meaning in _LEGEND.items() if cell in used) + "."


def _open_cells(report: AuditReport) -> list[_OpenCells]:
    """Return the plainest route of each open cell. Policies and abilities that share one are named together."""
    by_ability: dict[tuple[str, str, bool], _OpenCells] = {}
    for key in report.questions:
        for name, row in report.chosen.items():
            if _is_open(row[key]):
                route = row[key].routes[0]
                said = key, route_in_words(route), route.runtime_only
                by_ability.setdefault(said, _OpenCells([key], {})).routes[name] = route
    merged: dict[object, _OpenCells] = {}
    for (key, *same), cells in by_ability.items():
        first = merged.setdefault((*same, *cells.routes), cells)
        first.abilities.extend([key] if first is not cells else [])
    return list(merged.values())


def _how(route: Route, steps: Sequence[str], code: Code) -> str:
    """Describe a route in a line. Where its steps follow, they show the call."""
    remark = _REMARKS.get(route.means) if route.call else None
    if route.means == "build" and route.call and route.call.args.get("args") == list(route.words[1:]):
        remark = "which runs the project's own code"
    reading = " (only as contenox itself reads the configuration)" if route.runtime_only else ""
    if route.setup and steps:
        where = "" if route.runtime == CONTENOX else f" in {runtime_title(route.runtime)}"
        return (
            f"in {len(steps)} steps{where}, by {route.setup.purpose}"
            + (f" ({route.doubt})" if route.doubt else "")
            + reading
        )
    return route_in_words(route, code) + (f", {remark}" if remark else "") + reading


def _details(routes: Mapping[str, Route], code: Code) -> Iterator[str]:
    """Yield each line that opens the route, with the policies that it does so for."""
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
    if vouch := next(iter(routes.values())).false_vouch:
        yield f"your vouch at {code(vouch.origin.place())} leaves this out, so it does not count"


def _steps(open_cells: Sequence[_OpenCells], code: Code) -> Iterator[list[str]]:
    """Yield the steps to show under each route. Those of one kind of set-up are much alike, so they are shown once."""
    shown = {"read-first"}
    for _, routes in open_cells:
        route = next(iter(routes.values()))
        steps = route_steps(route, code) if route.setup and route.setup.kind not in shown else []
        shown |= {route.setup.kind} if route.setup and steps else set()
        yield steps


def _headline(report: AuditReport) -> str:
    """Say which abilities are open, in how many of the user's policies."""
    rows = report.chosen.values()
    total = count(len(rows), *(("policy of yours", "policies of yours") if report.fallback else ("policy", "policies")))
    for level, start in (("allow", "An agent can"), ("unknown", "Cannot tell whether an agent can")):
        opened = [[key for key, each in row.items() if each.action == level and _is_open(each)] for row in rows]
        if keys := [key for key in report.questions if any(key in each for each in opened)]:
            does = dict.fromkeys(_DOES.get(key, "do this") for key in keys)
            what = "do all of these" if len(does) == len(_DOES) else listing(does, most=len(does))
            return f"{start} {what} without asking, under {sum(map(bool, opened))} of {total}."
    what = "any of these" if len(report.questions) > 1 else "this"
    is_confined = any(answer.confined for row in rows for answer in row.values())
    return f"Proved for {total}: an agent cannot do {what} without asking{', outside the sandbox' * is_confined}."


def _fallback_note(report: AuditReport, code: Code) -> Iterator[str]:
    row = report.policies.get(report.fallback or "", {})
    if report.fallback and (route := next((each.routes[0] for each in row.values() if _is_open(each)), None)):
        name = code(report.fallback)
        example = f": it allows {route_in_words(route, code)}" if route.action == "allow" else ""
        yield (
            f"{name} is the policy that contenox uses when none is named{example}. So start agents with "
            f"{code('contenox-render exec POLICY')}. {code(f'audit {report.fallback}')} shows its routes."
        )


def _coverage(report: AuditReport, code: Code) -> str:
    """Say which runtimes the proofs cover: those common to all policies, then each further one."""
    covered = {name: next(iter(row.values())).runtimes for name, row in report.policies.items()}
    common, further = [], []
    for runtime in RUNTIME_NAMES:
        names = [name for name, runtimes in covered.items() if runtime in runtimes]
        if len(names) == len(covered):
            common.append(runtime_title(runtime))
        elif names:
            further.append(f" (and {runtime_title(runtime)} for {listing(map(code, names), most=3)})")
    return listing(common) + "".join(further)


def _proof_notes(report: AuditReport, code: Code) -> Iterator[str]:
    yield f"The proofs cover {_coverage(report, code)}. They assume that {'; '.join(report.assumptions)}."
    if report.sandbox_assumptions:
        yield f"With a sandbox: {'; '.join(report.sandbox_assumptions)}."
    if report.vouches:
        yield vouches_in_words(report.vouches, code)
    if committed := report.committed_secrets:
        names = listing(map(code, committed), most=3)
        yield f"Git holds {names}. The proof of read-secrets leaves out that git can show what is committed."


def _closing(report: AuditReport, code: Code) -> Iterator[str]:
    answers = [(key, answer) for row in report.chosen.values() for key, answer in row.items()]
    yield from _fallback_note(report, code)
    if not all(_is_open(answer) for _, answer in answers):
        yield from _proof_notes(report, code)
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
    """Print the answer, the matrix, a route for each open cell, and what the proofs rest on."""
    console.line(_headline(report), "bold")
    console.line()
    rows, open_cells = _rows(report), _open_cells(report)
    console.table([("POLICY", *report.questions), *((listing(names, most=2), *cells) for names, cells in rows)])
    console.lines([_legend(rows), *([""] if open_cells else [])])
    for (abilities, routes), steps in zip(open_cells[:_MOST_ROUTES], _steps(open_cells, TICKS), strict=False):
        console.line(f"{listing(abilities)}: {_how(next(iter(routes.values())), steps, TICKS)}")
        console.lines(f"  {line}" for line in (*steps, *_details(routes, str)))
    console.lines(_left_out(open_cells))
    if closing := list(_closing(report, TICKS)):
        console.lines(["", *(line for each in closing for line in textwrap.wrap(each, _WIDTH, break_on_hyphens=False))])


def audit_markdown(report: AuditReport) -> str:
    """Return the same as Markdown, for a job summary or a pull request."""
    code, rows, open_cells = markdown_code, _rows(report), _open_cells(report)
    lines = ["## What agents can reach", "", _headline(report), ""]
    lines += [f"| Policy | {' | '.join(report.questions)} |", "|---" * (1 + len(report.questions)) + "|"]
    for names, cells in rows:
        who = listing(map(code, names), most=2).replace("|", "\\|")  # A bar ends a cell even inside a code span.
        lines.append(f"| {who} | {' | '.join(f'**{cell.lower()}**' if cell.isupper() else cell for cell in cells)} |")
    lines += ["", f"<sub>{_legend(rows).lower()}</sub>", *([""] if open_cells else [])]
    for (abilities, routes), steps in zip(open_cells[:_MOST_ROUTES], _steps(open_cells, code), strict=False):
        how = _how(next(iter(routes.values())), steps, code)
        lines.append(f"- **{listing(abilities)}**: {how}<br><sub>{'; '.join(_details(routes, code))}</sub>")
        lines += [f"  {step}" for step in steps]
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
    add("--untracked", action="store_true", help="with --read: count on git not holding the files, if it does not")
    add("--ignore-case", action="store_true", help="as on a disk that ignores letter case (default: as this disk does)")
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
