"""`contenox-render exec`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.cli.launch import cache_entry, exec_runtime, find_program, split_at_separator, variables_digest
from contenox_render.enforce.exec import EXAMPLE, Launch, checked_target, prepare
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import quote
from contenox_render.runtimes.contenox.entry_points import EntryPoint

JOB = "run"
SUMMARY = "start contenox, Claude Code or Copilot CLI with a policy enforced"
DESCRIPTION = """
Run a policy's tests, then start the command after -- with that policy enforced, at the top of the workspace.
The program is claude, copilot, or contenox with run, mission fire, acp, acpx, beam or serve.
Nothing is started if a test fails (exit 1) or the policy might not hold (exit 2); else the exit code is the command's.
"""
EXAMPLES = f"""
  {EXAMPLE}
  contenox-render exec dev -- claude
  contenox-render exec ci --baseline ../company -- copilot -p "fix the failing test"
"""


def own_arguments(arguments: list[str]) -> list[str]:
    if not {"--", "-h", "--help", "--version"} & set(arguments):
        raise usage_error("exec needs a policy, then --, then the command to run", EXAMPLE)
    return split_at_separator(arguments)[0]


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s POLICY [options] -- PROGRAM ..."
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or an agent's name")
    parser.add_argument("--baseline", metavar="DIR", help="the policy must also pass the tests of this workspace")
    parser.add_argument("--no-test", action="store_true", help="start without running the policy's tests")


def run(run: Invocation) -> int:
    console, project, options = run.console, run.project, run.options
    command = split_at_separator(run.argv)[1]
    if options.no_test and options.baseline is not None:
        raise usage_error("--no-test cannot go with --baseline", "choose one")
    target = checked_target(command, project.environment)
    program = find_program(command[0], project.start)
    if program is None:
        raise usage_error(f"there is no program {quote(command[0])} to run", "put it on PATH, or give its path")
    baseline = None if options.baseline is None else project.path(options.baseline)
    launch = prepare(project, options.policy, target, command[1:], test=not options.no_test, baseline=baseline)
    if not isinstance(launch, Launch):
        from contenox_render.cli.commands.test import print_failures

        print_failures(console, launch, as_result=False)
        console.aside(
            "Nothing was started, because a policy test fails." + ("" if baseline else " --no-test skips them.")
        )
        return 1
    console.diagnostics(launch.warnings)
    if launch.folder != project.places.start:
        console.aside(f"Starting in {launch.folder}, the top of the workspace, as the policy's paths count from there.")
    if launch.reusable_name and isinstance(target, EntryPoint):
        variables = launch.variables_read, variables_digest(launch.variables_read)
        result = launch.reusable_name, project.start, launch.folder, "".join(console.said), variables
        cache_entry(run.argv, target).remember(run.disk, result)
    console.diagnostics(launch.events)
    console.stop_progress()
    return exec_runtime(program, [command[0], *launch.arguments], launch.folder, launch.variables)
