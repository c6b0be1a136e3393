"""`contenox-render audit`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.audit import audit, questions_for
from contenox_render.report.audit import audit_markdown, print_audit

JOB = "check"
SUMMARY = "say what an agent can really reach, by any route"
DESCRIPTION = """
Say whether each policy lets an agent read secrets, write files, change its own permissions, run
anything or reach the network, by any route: a file tool, a search, git, a command, a connected tool.
Nothing is executed. It exits 0; to make an answer binding, write an invariant.
"""
TOLERANT = True
MORE_FORMATS = ("markdown",)
EXAMPLES = """
  contenox-render audit
  contenox-render audit review --read '**/payroll/**'
  contenox-render audit review --run 'git push' --format json
"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", nargs="*", metavar="POLICY", help="names or paths; by default the workspace's own, and default")
    add("--read", metavar="GLOB", help="ask instead whether these files can be read")
    add("--write", metavar="GLOB", help="ask instead whether these files can be written")
    add("--run", metavar="WORDS", help="ask instead whether a command that starts so can be run")
    add("--untracked", action="store_true", help="with --read: the files are not in git")
    add("--ignore-case", action="store_true", help="file names match in any letter case, as on macOS and Windows")
    add("--session", action="store_true", help="for a session (acp, beam, serve) instead of a run")


def run(run: Invocation) -> int:
    options = run.options
    questions = questions_for(options.read, options.write, options.run, options.untracked, options.ignore_case)
    report = audit(run.project, options.policies, questions, options.session)
    if options.format == "markdown":
        run.console.document(audit_markdown(report))
    else:
        run.present(report, print_audit)
    return 0
