"""From the command line to a command's module."""

import argparse
from importlib import import_module
from typing import NoReturn

from contenox_render import __version__
from contenox_render.cli.invocation import Invocation, usage_error
from contenox_render.model.diagnostic import Invalid, in_reading_order
from contenox_render.model.text import did_you_mean, listing, quote
from contenox_render.report.console import Console

COMMANDS = {
    "render": "write every policy and chain (the default)",
    "init": "start an agents.toml",
    "list": "list the envelopes and agents",
    "show": "show a policy's rules, and where each came from",
    "explain": "say what a policy decides for one call, and why",
    "test": "run the policy tests",
    "lint": "find rules that do not do what they seem to",
    "diff": "say what a change makes wider or narrower",
    "protect": "print rules that deny the secrets of other agent tools",
    "agentcookie": "check, discover or format agentcookie manifests",
    "cookie-agent": "show cookie-agent's configuration, without its secrets",
    "schema": "print a JSON Schema of agents.toml, for editors",
}
_TAKE_A_VALUE = ("-C", "--defaults", "--format", "--out")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise usage_error(message, f"see {self.prog} --help")


def _split_command(argv: list[str]) -> tuple[str | None, list[str]]:
    """Options may come before the command, as in `-C dir show default`."""
    for index, word in enumerate(argv):
        if word.startswith("-") or (index and argv[index - 1] in _TAKE_A_VALUE):
            continue
        if word in COMMANDS:
            return word, argv[:index] + argv[index + 1 :]
        if "--stdout" not in argv:
            help = f"{did_you_mean(word, COMMANDS)}the commands are {listing(COMMANDS)}"
            raise usage_error(f"{quote(word)} is not a command", help)
    return None, argv


def _parse(argv: list[str]) -> argparse.Namespace:
    command, arguments = _split_command(argv)
    module = import_module(f"contenox_render.cli.commands.{(command or 'render').replace('-', '_')}")
    description = module.__doc__
    if command is None:
        commands = "\n".join(f"  {name:<14}{summary}" for name, summary in COMMANDS.items())
        description = (
            "Compile agents.toml and Markdown agents into the policies that contenox enforces.\n\n"
            f"commands (each has its own --help):\n{commands}\n\nWith no command, it renders."
        )
    parser = _Parser(
        prog=f"contenox-render {command}" if command else "contenox-render",
        usage=None if command else "%(prog)s [COMMAND] [options]",
        description=description,
        epilog=f"examples:{module.EXAMPLES}\nexit codes: 0 done, 1 a finding, 2 bad input or usage",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    inputs = parser.add_argument_group("input and output")
    inputs.add_argument("-C", dest="start", metavar="DIR", default=".", help="start from this folder")
    if getattr(module, "READS_WORKSPACE", True):
        inputs.add_argument("--no-home", action="store_true", help="read nothing from the home directory")
        inputs.add_argument("--defaults", metavar="FILE", help="use this file in place of the shipped defaults")
        inputs.add_argument("--as-runtime", action="store_true", help="read the files as the runtime does")
    formats = ("text", "json", *getattr(module, "MORE_FORMATS", ()))
    inputs.add_argument("--format", choices=formats, default="text", help="of the result on stdout")
    parser.add_argument("--version", action="version", version=f"contenox-render {__version__}")
    parser.set_defaults(command=module.run)
    return parser.parse_intermixed_args(arguments)


def dispatch(argv: list[str]) -> int:
    with Console() as console:
        try:
            options = _parse(argv)
            exit_code: int = options.command(Invocation(argv, options, console))
        except Invalid as invalid:
            console.diagnostics(in_reading_order(invalid.diagnostics))
            return 2
        except SystemExit:  # After --help or --version.
            return 0
        return exit_code
