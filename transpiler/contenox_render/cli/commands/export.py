"""`contenox-render export`

The user's own settings are never shown, as they may hold keys.
"""

from argparse import ArgumentParser
from functools import partial

from contenox_render.cli.console import Colour, Console, json_text
from contenox_render.cli.invocation import Invocation
from contenox_render.edit.saving import save
from contenox_render.enforce.export import ExportReport, export
from contenox_render.model.diagnostic import usage_error
from contenox_render.runtimes.by_name import TARGETS

JOB = "bring in and out"
SUMMARY = "make another agent tool follow a policy"
DESCRIPTION = """
Print the settings that make another agent tool follow a policy: a hook that judges every call, and deny rules
for its paths. What has no counterpart there is listed on stderr.
"""
EXAMPLES = """
  contenox-render export claude-code review          print the settings
  contenox-render export claude-code review --write  merge them into .claude/settings.json
  contenox-render export claude-code review --check  fail if that file is out of date
"""

_ENTRIES_SHOWN = 5


def _print_entries(console: Console, sign: str, entries: list[str], colour: Colour) -> None:
    for entry in entries[:_ENTRIES_SHOWN]:
        console.line(f"  {sign} {entry}", colour)
    if len(entries) > _ENTRIES_SHOWN:
        console.line(f"  {sign} and {len(entries) - _ENTRIES_SHOWN} more", colour)


def print_change(console: Console, report: ExportReport, is_saved: bool) -> None:
    if report.is_current:
        console.line(f"{report.file}: up to date with {report.policy}")
        return
    outcome = f"now follows {report.policy}" if is_saved else "out of date; run the same command with --write"
    console.line(f"{report.file}: {outcome}")
    _print_entries(console, "+", report.added, "green")
    _print_entries(console, "-", report.removed, "red")


def print_differences(console: Console, report: ExportReport, target: str) -> None:
    console.aside(f"What differs under {target}:")
    for difference in report.differences:
        console.aside(f"  - {difference}")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", choices=TARGETS, help="the tool")
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or an agent's name")
    parser.add_argument("--write", action="store_true", help="merge into the tool's settings, keeping all else")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if --write would change them")


def run(run: Invocation) -> int:
    options, console = run.options, run.console
    if options.write and options.check:
        raise usage_error("--write cannot go with --check")
    report = export(run.project, options.target, options.policy, merge=options.write or options.check)
    if options.write:
        save([report.change])
    console.diagnostics(report.warnings)
    if report.stands_alone:
        console.verbatim(json_text(report.to_json()))
    else:
        run.present(report, partial(print_change, is_saved=options.write))
    if options.check:
        return int(not report.is_current)
    print_differences(console, report, options.target)
    return 0
