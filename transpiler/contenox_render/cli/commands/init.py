"""`contenox-render init`"""

import os
from argparse import ArgumentParser
from pathlib import Path

from contenox_render.cli.invocation import Invocation
from contenox_render.operations.schema import SCHEMA_NAME, config_schema
from contenox_render.read.places import CONFIG_NAME, shipped_file
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.report.console import shown_path
from contenox_render.targets.contenox.json_bytes import json_bytes

JOB = "write"
SUMMARY = "start an agents.toml"
DESCRIPTION = """
Start a workspace with commented files. A file that exists is never touched.
"""
EXAMPLES = """
  contenox-render init
  contenox-render init -C path/to/project
"""


def add_arguments(parser: ArgumentParser) -> None:
    """`init` has no options of its own."""


def _create(path: str, data: bytes) -> bool:
    try:
        stream = open(path, "xb")  # noqa: SIM115
    except FileExistsError:
        return False
    try:
        with stream:
            stream.write(data)
    except BaseException:
        os.unlink(path)  # Half a file would be kept for good by the next run.
        raise
    return True


def _starter(name: str) -> bytes:
    return Path(shipped_file(os.path.join("starter", name))).read_bytes()


def run(run: Invocation) -> int:
    os.makedirs(run.project.places.state(), exist_ok=True)
    files = {CONFIG_NAME: _starter(CONFIG_NAME), TESTS_NAME: _starter(TESTS_NAME)}
    # The starter's envelope can be tested, and its #:schema line needs a schema, only where the starter is written.
    if not os.path.lexists(run.project.places.state(CONFIG_NAME)):
        files[TESTS_NAME] += _starter("review-tests.toml")
        files[SCHEMA_NAME] = json_bytes(config_schema())
    outcome: dict[str, list[str]] = {"created": [], "kept": []}
    for name, data in files.items():
        path = run.project.places.state(name)
        outcome["created" if _create(path, data) else "kept"].append(shown_path(path))
    if run.wants_json:
        run.console.json(outcome)
        return 0
    run.console.lines(f"created {path}" for path in outcome["created"])
    run.console.lines(f"kept {path}, which already exists" for path in outcome["kept"])
    run.console.line("Next: `contenox-render` writes the policies, and `contenox-render test` checks them.")
    return 0
