"""Parse the command line, and run the command's module."""

import argparse
from functools import partial
from typing import NoReturn

from contenox_render import __version__
from contenox_render.cli.commands import JOBS, command_module, command_names
from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.cli.main import plain_words
from contenox_render.model.diagnostic import Invalid, usage_error
from contenox_render.model.text import did_you_mean, quote
from contenox_render.read.config import passed_over_configs

COMMANDS = command_names()
_FIRST_STEPS = "Three commands are enough to start: init writes a workspace, audit checks it, and exec runs an agent."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise usage_error(message, f"see {self.prog} --help")


def _split_command(argv: list[str]) -> tuple[str | None, list[str]]:
    for index, word in plain_words(argv):
        if word in COMMANDS:
            return word, argv[:index] + argv[index + 1 :]
        if "--stdout" not in argv:
            help = f"{did_you_mean(word, COMMANDS)}`contenox-render --help` lists the commands"
            raise usage_error(f"{quote(word)} is not a command", help)
    return None, argv


def _overview() -> str:
    lines = [
        "Compile agents.toml and Markdown agents into policies for contenox, Claude Code and Copilot CLI.",
        "",
        _FIRST_STEPS,
    ]
    for job in JOBS:
        modules = {name: module for name in COMMANDS if job == (module := command_module(name)).JOB}
        lines += ["", f"{job}:", *(f"  {name:<14}{module.SUMMARY}" for name, module in modules.items())]
    return "\n".join((*lines, "", "Each command has its own --help. With no command, it renders."))


def parse_command_line(argv: list[str]) -> argparse.Namespace:
    command, arguments = _split_command(argv)
    module = command_module(command or "render")
    # `exec` is followed by another program's words, which are not ours to parse.
    arguments = module.own_arguments(arguments) if hasattr(module, "own_arguments") else arguments
    wants_help = bool({"-h", "--help"} & set(argv))
    # The overview imports every command, which only a request for help should pay for.
    description = _overview() if command is None and wants_help else module.DESCRIPTION.strip()
    parser = _Parser(
        prog=f"contenox-render {command}" if command else "contenox-render",
        usage=None if command else "%(prog)s [COMMAND] [options]",
        description=description,
        epilog=f"examples:{module.EXAMPLES}\nexit codes: 0 done, 1 a finding, 2 bad input or usage",
        # Left to find the width, argparse imports shutil and three compressors with it.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=None if wants_help else 80),
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    inputs = parser.add_argument_group("input and output")
    inputs.add_argument("-C", dest="start", metavar="DIR", default=".", help="start from this folder")
    if getattr(module, "READS_WORKSPACE", True):
        inputs.add_argument("--no-home", action="store_true", help="read nothing from the home directory")
        inputs.add_argument("--defaults", metavar="FILE", help="use this file in place of the shipped defaults")
        inputs.add_argument(
            "--as-runtime", action="store_true", help="read the files as contenox itself does, quirks included"
        )
    formats = ("text", "json", *getattr(module, "MORE_FORMATS", ()))
    inputs.add_argument("--format", choices=formats, default="text", help="how to print the result")
    parser.add_argument("--version", action="version", version=f"contenox-render {__version__}")
    parser.set_defaults(module=module, no_home=False, defaults=None, as_runtime=False)
    parser.set_defaults(tolerant=getattr(module, "TOLERANT", False))
    return parser.parse_intermixed_args(arguments)


def dispatch(argv: list[str]) -> int:
    with Console() as console:
        run = None
        try:
            options = parse_command_line(argv)
            run = Invocation(argv, options, console)
            if getattr(options.module, "READS_WORKSPACE", True):
                console.diagnostics(passed_over_configs(run.project.places, run.project.defaults))
            exit_code: int = options.module.run(run)
        except Invalid as invalid:
            console.errors([*invalid.diagnostics, *(run.project.errors if run else ())])
            return 2
        except SystemExit:  # After --help or --version.
            return 0
        console.errors(run.project.errors)
        return 2 if run.project.errors else exit_code
