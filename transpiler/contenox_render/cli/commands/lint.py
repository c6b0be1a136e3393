"""`contenox-render lint`"""

from argparse import ArgumentParser

from contenox_render.cli.commands.protect import add_path_option
from contenox_render.cli.console import Console, file_and_line, print_remarks, shown_path
from contenox_render.cli.invocation import Invocation
from contenox_render.lint.lint import FixReport, LintReport, lint, safe_fixes
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import count, listing

JOB = "check"
SUMMARY = "find rules that do not do what they seem to, and fix them"
DESCRIPTION = """
Find rules and settings that do not do what they seem to, in the workspace or in hand-written
policies. --fix applies a fix only if it removes its finding, adds no other and allows nothing new.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render lint
  contenox-render lint --diff
  contenox-render lint --fix
  contenox-render lint --no-home --format github
  contenox-render lint .contenox/hitl-policy-custom.json
"""
MORE_FORMATS = ("github", "sarif")

_TO_ACCEPT = "To accept one, put `# lint: allow CODE` on or above its line."


def print_findings(console: Console, report: LintReport) -> None:
    if report.findings:
        console.diagnostics(report.findings, as_result=True)
        console.line(f"{count(len(report.findings), 'finding')}. {_TO_ACCEPT}")
    if report.fixable:
        console.line(f"{report.fixable} may be fixable with `lint --fix`; `lint --diff` shows the changes.")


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
    from contenox_render.cli.file_changes import print_file_changes

    print_file_changes(console, report.changes)
    left = count(len(report.left.findings), "finding")
    if report.fixed:
        console.aside(f"`lint --fix` makes these changes: it fixes {len(report.fixed)}, and leaves {left}.")
    elif report.left.findings:
        console.aside(f"{left}, and no safe fix. `lint` shows them.")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.json", help="lint these policies instead of the workspace")
    fixing = parser.add_mutually_exclusive_group()
    fixing.add_argument("--fix", action="store_true", help="apply every safe fix, and report what is left")
    fixing.add_argument("--diff", action="store_true", help="show the safe fixes, and write nothing")
    parser.add_argument("--shipped", action="store_true", help="also report the findings in the shipped defaults")
    add_path_option(parser)


def _annotate(run: Invocation, report: LintReport) -> None:
    from contenox_render.cli.lint_formats import github_line, sarif_document

    found = [*run.project.errors, *report.errors, *report.findings, *report.refusals]
    if run.options.format == "sarif":
        run.console.json(sarif_document(found))
    else:
        run.console.lines(map(github_line, found))


def _exit_code(run: Invocation, report: LintReport) -> int:
    run.console.errors(report.errors)
    return 2 if report.errors else int(not report.is_clean)


def _fix(run: Invocation) -> int:
    from contenox_render.edit.saving import save
    from contenox_render.edit.snapshot import for_editing

    options = run.options
    if options.files:
        raise usage_error("--fix and --diff edit the workspace, and take no policy file", "leave out the file's name")
    if options.diff and options.format in MORE_FORMATS:
        raise usage_error(f"--diff has no form as {options.format}", "use --format text or json")
    run.project = project = for_editing(run.project)
    report = safe_fixes(project, shipped=options.shipped, add_paths=options.add_path)
    print_remarks(run.console, report.left.remarks)
    if options.fix:
        save(report.changes, project)
    if options.format in MORE_FORMATS:
        _annotate(run, report.left)
    else:
        run.present(report, print_fixed if options.fix else print_proposed)
    return max(_exit_code(run, report.left), int(options.diff and bool(report.changes)))


def run(run: Invocation) -> int:
    options = run.options
    if options.fix or options.diff:
        return _fix(run)
    report = lint(run.project, options.files, shipped=options.shipped, add_paths=options.add_path, prove=run.wants_json)
    print_remarks(run.console, report.remarks)
    if options.format in MORE_FORMATS:
        _annotate(run, report)
    else:
        run.present(report, print_findings)
    return _exit_code(run, report)
