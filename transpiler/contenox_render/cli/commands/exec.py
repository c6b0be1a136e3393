"""`contenox-render exec`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.cli.launch import cache_entry, exec_runtime, find_program, split_at_separator
from contenox_render.enforce.exec import EXAMPLE, Ready, checked_entry_point, prepare
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import quote

JOB = "run"
SUMMARY = "start contenox with a policy enforced"
DESCRIPTION = """
Render a policy, run the tests that cover it, install it in ~/.contenox/, and become the command after --,
with the flag that names that copy. The subcommand is run, mission fire, acp, acpx, beam or serve.
Nothing is started if a test fails (exit 1) or anything is in doubt (exit 2); else the exit code is the command's.
"""
EXAMPLES = f"""
  {EXAMPLE}
  contenox-render exec review -- contenox acp    as an editor's agent command
"""


def own_arguments(arguments: list[str]) -> list[str]:
    if not {"--", "-h", "--help", "--version"} & set(arguments):
        raise usage_error("exec needs a policy, then --, then the command to run", EXAMPLE)
    return split_at_separator(arguments)[0]


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s POLICY [options] -- PROGRAM SUBCOMMAND ..."
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or an agent's name")
    parser.add_argument("--no-test", action="store_true", help="start without running the policy's tests")


def run(run: Invocation) -> int:
    console, start, command = run.console, run.project.start, split_at_separator(run.argv)[1]
    entry_point = checked_entry_point(command)
    program = find_program(command[0], start)
    if program is None:
        raise usage_error(f"there is no program {quote(command[0])} to run", "put it on PATH, or give its path")
    outcome = prepare(run.project, run.options.policy, entry_point, test=not run.options.no_test)
    if not isinstance(outcome, Ready):
        from contenox_render.cli.commands.test import print_failures

        print_failures(console, outcome, as_result=False)
        console.aside("Nothing was started, as a policy test fails. --no-test starts it all the same.")
        return 1
    console.diagnostics(outcome.warnings)
    if outcome.is_settled:
        cache_entry(run.argv, entry_point).remember(run.disk, (outcome.installed_name, start, "".join(console.said)))
    console.diagnostics(outcome.events)
    console.stop_progress()
    return exec_runtime(program, command, entry_point, outcome.installed_name, start)
