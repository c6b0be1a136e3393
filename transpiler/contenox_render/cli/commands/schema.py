"""`contenox-render schema`"""

from argparse import ArgumentParser

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.schema import config_schema

JOB = "write"
SUMMARY = "print a JSON Schema of agents.toml, for editors"
DESCRIPTION = """
Print a JSON Schema of agents.toml, for completion and checks in an editor.
"""
EXAMPLES = """
  contenox-render schema > .contenox/agents.schema.json
"""


def add_arguments(parser: ArgumentParser) -> None:
    """`schema` has no options of its own."""


def run(run: Invocation) -> int:
    run.console.json(config_schema())
    return 0
