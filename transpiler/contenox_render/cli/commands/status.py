"""`contenox-render status`"""

from argparse import ArgumentParser
from collections.abc import Iterator

from contenox_render.cli.console import Colour, Console
from contenox_render.cli.invocation import Invocation
from contenox_render.diff.change import Change, Verdict
from contenox_render.enforce.copies import Installed
from contenox_render.enforce.status import ExportStatus, PlainRun, PolicyStatus, StatusReport, status
from contenox_render.engine.calls import call_in_words
from contenox_render.model.text import clip, count, listing

JOB = "run"
SUMMARY = "say what is enforced right now"
DESCRIPTION = """
For each export to Claude Code or Copilot CLI, say whether it is current, and what would keep it from loading.
For each policy, say whether its installed copy is current, and what contenox would load if started without `exec`.
Exit 1 if a copy is stale. To fail on an export, use `export --check`.
"""
EXAMPLES = """
  contenox-render status
  contenox-render status review --format json
"""

_PARAGRAPHS_SHOWN = 6
_COPIES: dict[Installed, tuple[str, Colour]] = {
    "stale": ("the installed copy is stale", "red"),
    "no": ("not installed for contenox", "yellow"),
    "current": ("installed and current", "green"),
}
_VERDICTS: dict[Verdict, str] = {
    "wider": "is wider than yours",
    "narrower": "is narrower than yours",
    "equivalent": "is equivalent to yours",
    "unknown": "may differ from yours",
}


def _example(change: Change) -> str:
    subject = call_in_words(change.call) if change.call else change.setting
    before, after = ("not set" if value is None else clip(str(value)) for value in (change.before, change.after))
    return f"{subject}: {after} there, {before} in yours"


def _plain_run_rows(run: PlainRun) -> Iterator[tuple[str, str]]:
    if run.file:
        yield "plain run", f"loads {run.file}, which {_VERDICTS[run.verdict]}"
    if run.example:
        yield "such as", _example(run.example)
    if run.doubt:
        yield "note" if run.file else "plain run", run.doubt


def _rows(status: PolicyStatus) -> tuple[tuple[str, str], ...]:
    return (
        *([("copy", status.installed_name)] if status.installed != "no" else []),
        *(_plain_run_rows(status.plain_run) if status.plain_run else ()),
        *(("note", note) for note in status.notes),
    )


def _print_export(console: Console, export: ExportStatus) -> None:
    subject = f"{export.runtime.title} ({export.runtime.export_file}):"
    if export.state == "broken":
        console.line(f"{subject} the export is broken", "red")
    elif export.state == "stale":
        console.line(f"{subject} the export of {export.policy} is stale", "red")
    else:
        ending = ", but see below" if export.obstacles else ""
        console.line(f"{subject} the export of {export.policy} is current{ending}", "yellow" if ending else "green")
    console.table([("warning", each) for each in export.obstacles], indent="  ")


def _advice(report: StatusReport) -> Iterator[str]:
    runs = [each.plain_run for each in report.policies if each.plain_run]
    if runs:
        yield "A plain run is `contenox run --policy NAME` without exec. It takes its policy from home."
        if any(run.is_fallback for run in runs):
            yield "If home lacks that name, its default policy decides, and yours sees only the calls that ask."
        yield "To enforce yours: contenox-render exec NAME -- contenox run ..."
    stale = [each for each in report.policies if each.installed == "stale"]
    if not all(each.has_sandbox for each in stale):
        yield "To refresh the stale copies: contenox-render install"
    if any(each.has_sandbox for each in stale):
        yield "The next exec refreshes the stale copy of a policy that has a sandbox."
    if any(each.state == "stale" for each in report.exports):
        yield "To refresh the stale exports: contenox-render export --write"
    if not report.has_workspace_id:
        yield "There is no .contenox/workspace.id, so a subfolder gets the defaults: `contenox-render init` writes one."


def print_status(console: Console, report: StatusReport) -> None:
    for export in report.exports:
        _print_export(console, export)
    groups: dict[tuple[Installed, tuple[tuple[str, str], ...]], list[str]] = {}
    for policy in sorted(report.policies, key=lambda each: each.installed != "stale"):
        groups.setdefault((policy.installed, _rows(policy)), []).append(policy.name)
    for (installed, rows), names in list(groups.items())[:_PARAGRAPHS_SHOWN]:
        words, colour = _COPIES[installed]
        console.line(f"{listing(names, most=5)}: {words}", colour)
        console.table(rows, indent="  ")
    if left := sum(map(len, list(groups.values())[_PARAGRAPHS_SHOWN:])):
        console.line(f"and {count(left, 'more policy', 'more policies')}: name them, or use --format json")
    if not report.policies:
        console.line("This workspace defines, changes and has installed no policy, so contenox enforces home's.")
    if advice := list(_advice(report)):
        console.lines(("", *advice))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="the policies to report on; by default, the workspace's"
    )


def run(run: Invocation) -> int:
    report = status(run.project, run.options.names)
    run.present(report, print_status)
    return int(bool(report.stale))
