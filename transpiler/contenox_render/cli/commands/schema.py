"""`contenox-render schema`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.queries.schema import config_schema, tests_schema

JOB = "write"
SUMMARY = "print a JSON Schema of agents.toml or policy-tests.toml, for editors"
DESCRIPTION = """
Print a JSON Schema of agents.toml or policy-tests.toml, for completion and checks in an editor.
"""
EXAMPLES = """
  contenox-render schema > .contenox/agents.schema.json
  contenox-render schema policy-tests > .contenox/policy-tests.schema.json
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", choices=("agents", "policy-tests"), default="agents", help="which file the schema describes"
    )


def run(run: Invocation) -> int:
    run.console.json(config_schema() if run.options.file == "agents" else tests_schema())
    return 0
