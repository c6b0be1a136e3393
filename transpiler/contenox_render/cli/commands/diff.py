"""`contenox-render diff`: say what a change lets agents do that they could not before."""

from argparse import ArgumentParser

from contenox_render.cli.commands.audit import add_runtime_option
from contenox_render.cli.console import print_remarks, shown_path
from contenox_render.cli.diff_markdown import markdown_diff
from contenox_render.cli.diff_text import print_diff
from contenox_render.cli.invocation import Invocation
from contenox_render.diff.diff import DiffReport, diff, diff_base
from contenox_render.model.diagnostic import usage_error

JOB = "review"
SUMMARY = "show what a change lets agents do, or stops them from doing"
DESCRIPTION = """
Compare permissions before and after a change. It shows each call that is now treated more permissively ("wider"),
or proves that there is none. The exit code is 1 if something got wider, or may have, and has not been accepted.
"""
EXAMPLES = """
  contenox-render diff --base origin/main
  contenox-render diff --base origin/main --format markdown
  contenox-render diff --base origin/main --accept "The docs agent now builds the site"
  contenox-render diff old/hitl-policy-review.json new/hitl-policy-review.json
  contenox-render diff ask_always auto_edit
"""
MORE_FORMATS = ("markdown",)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sides", nargs="*", metavar="OLD NEW", help="two policy files, two folders, or two names")
    parser.add_argument("--base", metavar="REV", help="compare the work tree with this git revision; home is not read")
    parser.add_argument(
        "--accept", metavar="REASON", help="with --base: record that these changes are intended, and why"
    )
    add_runtime_option(parser)


def _accept(run: Invocation) -> DiffReport:
    from contenox_render.diff.accept import accept

    if not run.options.base:
        raise usage_error("--accept goes only with --base", 'contenox-render diff --base origin/main --accept "Why"')
    report, written = accept(run.project, run.options.base, run.options.accept, run.options.runtimes)
    if written:
        run.console.aside(f"wrote {shown_path(written)}; commit it with the change")
    elif not any(each.accepted for each in report.policies):
        run.console.aside("there is nothing to accept")
    return report


def run(run: Invocation) -> int:
    options = run.options
    if len(options.sides) != (0 if options.base else 2):
        raise usage_error("give OLD and NEW, or --base REV", "contenox-render diff --base origin/main")
    if options.accept is not None:
        report = _accept(run)
    elif options.base:
        report = diff_base(run.project, options.base, options.runtimes)
    else:
        report = diff(run.project, options.sides[0], options.sides[1], options.runtimes)
    print_remarks(run.console, report.diagnostics)
    if options.format == "markdown":
        run.console.document(markdown_diff(report))
    else:
        run.present(report, print_diff)
    return int(not report.passes)
