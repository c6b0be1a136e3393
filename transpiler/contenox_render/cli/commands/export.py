"""`contenox-render export`"""

from argparse import ArgumentParser
from functools import partial

from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import usage_error
from contenox_render.operations.export import export
from contenox_render.operations.saving import save
from contenox_render.report.console import json_text
from contenox_render.report.export import print_change, print_differences
from contenox_render.targets.by_name import TARGETS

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
