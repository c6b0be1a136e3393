"""Findings, and what `lint --fix` did or would do."""

from contenox_render.model.text import count, listing
from contenox_render.operations.lint import FixReport, LintReport
from contenox_render.report.console import Console, file_and_line, shown_path

_TO_ACCEPT = "To accept one, put `# lint: allow CODE` on or above its line."


def print_findings(console: Console, report: LintReport) -> None:
    if report.findings:
        console.diagnostics(report.findings, as_result=True)
        console.line(f"{count(len(report.findings), 'finding')}. {_TO_ACCEPT}")
    if report.fixable:
        console.line(
            f"`lint --fix` mends up to {report.fixable}, once it has proved that safe; `lint --diff` shows how."
        )


def print_fixed(console: Console, report: FixReport) -> None:
    if report.fixed:
        files = listing(shown_path(change.path) for change in report.changes)
        console.line(f"Fixed {count(len(report.fixed), 'finding')} in {files}. Nothing got wider.", "green")
        rows = [(file_and_line(each), each.code, each.fixes[0].description) for each in report.fixed]
        console.table(rows, indent="  ")
    elif report.left.findings:
        console.line("No finding has a safe fix, so nothing is changed.")
    print_findings(console, report.left)


def print_proposed(console: Console, report: FixReport) -> None:
    from contenox_render.report.file_changes import print_file_changes

    print_file_changes(console, report.changes)
    left = count(len(report.left.findings), "finding")
    if report.fixed:
        console.aside(f"`lint --fix` makes these changes: it fixes {len(report.fixed)}, and leaves {left}.")
    elif report.left.findings:
        console.aside(f"{left}, and no safe fix. `lint` shows them.")
