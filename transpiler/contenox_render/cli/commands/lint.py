"""`contenox-render lint`"""

from argparse import ArgumentParser

from contenox_render.cli.commands.protect import add_arguments as add_secret_arguments
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import usage_error
from contenox_render.operations.lint import LintReport, lint, safe_fixes
from contenox_render.report.lint import print_findings, print_fixed, print_proposed
from contenox_render.report.remarks import print_remarks

JOB = "check"
SUMMARY = "find rules that do not do what they seem to, and fix them"
DESCRIPTION = """
Find rules and settings that do not do what they seem to, in the workspace or in hand-written
policies. A fix is safe once it is proved to end its finding, bring no other and widen nothing.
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


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.json", help="lint these policies instead of the workspace")
    fixing = parser.add_mutually_exclusive_group()
    fixing.add_argument("--fix", action="store_true", help="apply every safe fix, and report what is left")
    fixing.add_argument("--diff", action="store_true", help="show the safe fixes, and write nothing")
    parser.add_argument("--shipped", action="store_true", help="also report the findings in the shipped defaults")
    add_secret_arguments(parser)


def _annotate(run: Invocation, report: LintReport) -> None:
    from contenox_render.report.lint_formats import github_line, sarif_document

    found = [*run.project.errors, *report.errors, *report.findings, *report.refusals]
    if run.options.format == "sarif":
        run.console.json(sarif_document(found))
    else:
        run.console.lines(map(github_line, found))


def _exit_code(run: Invocation, report: LintReport) -> int:
    run.console.errors(report.errors)
    return 2 if report.errors else int(not report.is_clean)


def _fix(run: Invocation) -> int:
    options = run.options
    if options.files:
        raise usage_error("--fix and --diff edit the workspace, and take no policy file", "leave out the file's name")
    if options.diff and options.format in MORE_FORMATS:
        raise usage_error(f"--diff has no form as {options.format}", "use --format text or json")
    report = safe_fixes(run.project, shipped=options.shipped, add_paths=options.add_path)
    print_remarks(run.console, report.left.remarks)
    if options.fix:
        from contenox_render.operations.saving import save

        save(report.changes)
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
