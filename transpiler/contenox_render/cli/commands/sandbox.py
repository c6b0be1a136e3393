"""`contenox-render sandbox`"""

from argparse import ArgumentParser

from contenox_render.cli.console import json_text
from contenox_render.cli.invocation import Invocation
from contenox_render.cli.launch import split_at_separator
from contenox_render.enforce.sandbox.sandbox import required_profile, sandbox_report
from contenox_render.files.paths import is_within
from contenox_render.model.diagnostic import usage_error

JOB = "run"
SUMMARY = "run a command in a policy's sandbox, or print the sandbox"
DESCRIPTION = """
Run the command after -- as an agent's commands would run: with your home folder, the files that the policy
protects, credentials and the network out of its reach. Its streams, signals and exit code are unchanged.
This needs srt (npm install -g @anthropic-ai/sandbox-runtime), and a [sandbox.NAME] table in agents.toml.
With no command, print the sandbox as settings for srt, and say on stderr what it cannot enforce.
"""
EXAMPLE = "contenox-render sandbox dev -- pytest"
EXAMPLES = f"""
  {EXAMPLE}    do the tests pass inside?
  contenox-render sandbox dev              what is hidden, and what is writable?
"""


def own_arguments(arguments: list[str]) -> list[str]:
    return split_at_separator(arguments)[0]


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s POLICY [options] [-- COMMAND ...]"
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or an agent's name")
    parser.add_argument(
        "--claude-env", action="store_true", help="print what Claude Code runs before each command (for its hook)"
    )


def run(run: Invocation) -> int:
    project, console, policy = run.project, run.console, run.options.policy
    if run.options.claude_env:
        from contenox_render.runtimes.claude_code.sandbox import save_command_script

        console.verbatim(save_command_script(required_profile(project, policy), project.environment))
        return 0
    if "--" not in run.argv:
        report = sandbox_report(project, policy)
        console.verbatim(json_text(report.to_json()))
        console.diagnostics(report.limits)
        return 0
    from contenox_render.cli.sandboxed import cache_entry, run_and_report

    if not (command := split_at_separator(run.argv)[1]):
        raise usage_error("there is no command after --", EXAMPLE)
    entry = cache_entry(run.argv)
    entry.make_folder()
    profile = required_profile(project, policy)
    console.stop_progress()
    # A hook names the workspace with -C, and the shell's own folder in it has to hold.
    cwd = project.working_folder if is_within(project.working_folder, [project.places.start]) else project.places.start
    if not console.said:  # A warning has to be given again.
        entry.remember(run.disk, (profile.to_json(), cwd))
    return run_and_report(profile, command, cwd)
