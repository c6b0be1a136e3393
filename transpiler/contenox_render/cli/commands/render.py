"""`contenox-render render`"""

import sys
from argparse import ArgumentParser

from attrs import evolve

from contenox_render.cli.invocation import Invocation
from contenox_render.cli.last_render import remember_render
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import listing
from contenox_render.operations.head_start import HeadStart
from contenox_render.operations.render import RenderReport, render, render_one
from contenox_render.report.console import escape_json, json_text
from contenox_render.report.remarks import print_remarks
from contenox_render.report.render import render_summary

JOB = "run"
SUMMARY = "write every policy and chain (the default)"
DESCRIPTION = """
Write a policy for every envelope, and a policy and a chain for every agent.
That enforces nothing yet: `contenox-render exec` starts the runtime under a policy.
"""
EXAMPLES = """
  contenox-render                                   write .contenox/.generated/
  contenox-render --no-home --out policies          write a folder to commit
  contenox-render --no-home --out policies --check  fail if that folder is out of date
  contenox-render render review --stdout            print one policy
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these: an envelope, an agent or a file name")
    parser.add_argument("--out", metavar="DIR", help="write here instead of .contenox/.generated")
    parser.add_argument("--stdout", action="store_true", help="print one policy instead of writing it")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 with a diff if files are stale")
    parser.add_argument("--strict", action="store_true", help="exit 1 on any warning")


def _check_usage(run: Invocation) -> None:
    options = run.options
    if options.out == "":
        raise usage_error("--out needs a folder")
    if options.stdout and len(options.names) != 1:
        raise usage_error("--stdout prints one policy, so it needs one name", "contenox-render render default --stdout")
    if options.stdout and (clashes := [f"--{name}" for name in ("out", "check") if getattr(options, name)]):
        raise usage_error(f"--stdout cannot go with {listing(clashes)}")


def _result(run: Invocation, report: RenderReport) -> str:
    return json_text(report.to_json()) if run.wants_json else render_summary(report)


def _build_with_head_start(run: Invocation) -> dict[str, bytes]:
    """The files that were rendered meanwhile."""
    with HeadStart(run.project.reading) as head_start:
        run.project = evolve(run.project, on_config=head_start.begin)
        _ = run.project.build().diagnostics
        return head_start.files()


def run(run: Invocation) -> int:
    _check_usage(run)
    ready = {} if run.options.names else _build_with_head_start(run)
    options, diagnostics = run.options, run.project.build().diagnostics
    failing = ("error", "warning") if options.strict else ("error",)
    exit_code = int(any(each.severity in failing for each in diagnostics))
    try:
        if options.stdout:
            text = render_one(run.project, options.names[0]).decode()
            run.console.verbatim(escape_json(text) if sys.stdout.isatty() else text)
            return exit_code
        report = render(run.project, run.disk, options.names, out=options.out, check=options.check, ready=ready)
    finally:
        print_remarks(run.console, diagnostics)
    if options.check and report.changes.any and not run.wants_json:
        from contenox_render.report.drift import print_drift

        print_drift(run.console, report.folder, report.changes, report.build.content)
    else:
        run.console.verbatim(_result(run, report))
    if options.check:
        return 1 if report.changes.any else exit_code
    next_time = _result(run, report.repeated()), "".join(run.console.said), exit_code
    remember_render(run.argv, run.disk, run.project.places, *next_time)
    return exit_code
