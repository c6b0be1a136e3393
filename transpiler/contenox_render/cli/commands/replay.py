"""`contenox-render replay`"""

import gc
import sys
from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.replay import replay
from contenox_render.report.replay import print_first_fault, print_replay

JOB = "review"
SUMMARY = "try a policy on what agents really did"
DESCRIPTION = """
Judge past calls by a policy: which of those that a person refused would now run, which of those
that ran would now be denied, and which questions could be spared. It exits 1 if a refused call
would run unasked. The history is only read, and nothing is applied.
"""
EXAMPLES = """
  contenox-render replay default
  contenox-render replay review --everywhere --format json
  contenox-render replay ./candidate.json --calls calls.jsonl
"""
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", help="an envelope, an agent, or the path of a policy file")
    add("--db", metavar="FILE", help="the runtime's database, if not ~/.contenox/local.db")
    add("--everywhere", action="store_true", help="take sessions and other workspaces' runs too")
    add("--calls", metavar="FILE", help="take these JSON lines instead of the history; - is stdin")


def run(run: Invocation) -> int:
    gc.enable()  # Parsed shell lines leave cycles behind, and a history has no bound.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    options = run.options
    calls = sys.stdin.buffer if options.calls == "-" else options.calls
    report = replay(run.project, options.policy, db=options.db, calls=calls, everywhere=options.everywhere)
    print_first_fault(run.console, report)
    run.present(report, print_replay)
    return 1 if report.refused_now_allowed.total else 0
