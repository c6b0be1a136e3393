"""`contenox-render import`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.import_ import import_rules
from contenox_render.report.import_ import print_import

JOB = "bring in and out"
SUMMARY = "turn a contenox policy or Claude Code's settings into an envelope"
DESCRIPTION = """
Print an envelope for a hand-written contenox policy, proved equivalent or narrower; or for Claude Code's
settings.json, with the fate of each rule. Exits 1 if the proof fails, or if a deny or an ask is lost.
"""
EXAMPLES = """
  contenox-render import .claude/settings.json
  contenox-render import .contenox/hitl-policy-ci.json --name ci --write
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a contenox policy, or Claude Code's settings.json")
    parser.add_argument("--name", help="of the envelope; by default it comes from the file")
    parser.add_argument("--write", action="store_true", help="add it to the workspace's agents.toml")


def run(run: Invocation) -> int:
    report = import_rules(run.project, run.options.file, run.options.name, write=run.options.write)
    run.present(report, print_import)
    return int(not report.is_complete)
