"""`contenox-render protect`"""

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence

from contenox_render.analysis.lint.subject import distinct_policies
from contenox_render.analysis.protection import plan_protection
from contenox_render.analysis.readers import shell_read
from contenox_render.cli.invocation import Invocation
from contenox_render.inventory.secrets import find_secrets
from contenox_render.model.secret import Secret
from contenox_render.model.text import count, listing, visible

JOB = "write"
SUMMARY = "print rules that deny the secrets of other agent tools"
DESCRIPTION = """
Print the always_deny rules that keep file tools from the secrets that agentcookie and cookie-agent
declare.
"""
EXAMPLES = """
  contenox-render protect
  contenox-render protect >> .contenox/agents.toml
"""


def add_arguments(parser: ArgumentParser) -> None:
    help = "one more folder of agentcookie manifests; may repeat"
    parser.add_argument("--add-path", action="append", default=[], metavar="DIR", help=help)


def declared_secrets(run: Invocation) -> list[Secret]:
    home = None if run.options.no_home else run.project.home
    secrets, warnings = find_secrets(home, run.project.places.start, list(map(run.project.path, run.options.add_path)))
    run.console.diagnostics(warnings)
    return secrets


def _shell_gaps(run: Invocation, secrets: Sequence[Secret]) -> Iterator[str]:
    readers: dict[str, list[str]] = {}
    for name, evaluator in distinct_policies(run.project.build()).items():
        if call := next(filter(None, (shell_read(evaluator, secret.path) for secret in secrets)), None):
            readers.setdefault(str(call.args["command"]), []).append(name)
    for program, names in readers.items():
        yield (
            f"Under {listing(names, most=4)}, `{program}` runs unasked and could still read a secret: path rules "
            "do not apply to the shell. Take such readers off prefix_allowlist."
        )


def run(run: Invocation) -> int:
    console, secrets = run.console, declared_secrets(run)
    toml, globs, by_hand = plan_protection(run.project.builds(), secrets)
    gaps = list(_shell_gaps(run, secrets))
    toml += "".join(f"\n# {visible(gap)}\n" for gap in gaps if toml)
    if run.wants_json:
        exposed = [
            {"path": each.path, "glob": glob, "declared_in": each.origin.source.path} for each, glob in globs.items()
        ]
        console.json({"exposed": exposed, "toml": toml, "by_hand": by_hand, "shell": gaps})
        return int(bool(by_hand))
    console.verbatim(toml)
    found = count(len(secrets), "declared secret")
    if globs:
        console.aside(f"{len(globs)} of {found} can be read. Append these rules to .contenox/agents.toml.")
    else:
        console.aside(f"Nothing to protect: {found} found, and none is exposed to a file tool.")
    for line in (*(f"To do by hand: {each}" for each in by_hand), *gaps):
        console.aside(line)
    return int(bool(by_hand))
