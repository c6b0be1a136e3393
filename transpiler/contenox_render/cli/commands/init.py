"""`contenox-render init`"""

from argparse import ArgumentParser
from collections.abc import Iterator

from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.model.text import listing
from contenox_render.runtimes.by_name import runtime_title
from contenox_render.starter import InitReport, init

JOB = "write"
SUMMARY = "set up a project with three safe envelopes"
DESCRIPTION = """
Write .contenox/agents.toml with the envelopes review, dev and ci, and policy tests that keep them safe. Then say
what this machine still needs for the sandbox. A file that exists is never touched.
"""
EXAMPLES = """
  contenox-render init
  contenox-render init -C path/to/project
"""

_ENVELOPES = [
    ("review", "reads the code and its history"),
    ("dev", "edits files, and runs commands unasked in a sandbox"),
    ("ci", "the same, and never asks"),
]


def _needs(report: InitReport) -> Iterator[str]:
    if not report.needs:
        yield "The sandbox works on this machine."
    said: dict[tuple[str, str], list[str]] = {}
    for runtimes, fault in report.needs:
        said.setdefault((fault.message, fault.help), []).extend(map(runtime_title, runtimes))
    for (message, help), titles in said.items():
        yield f"For dev and ci in {listing(titles)}, {message}."
        yield from (f"  {line}" for line in help.split("\n"))


def print_init(console: Console, report: InitReport) -> None:
    """Print the files, the envelopes, what the sandbox needs, and the next two commands."""
    console.lines(f"created {path}" for path in report.created)
    console.lines(f"kept {path}, which already exists" for path in report.kept)
    if report.has_starter:
        console.lines(("", "Envelopes:"))
        console.table(_ENVELOPES, indent="  ")
        console.lines(("", *_needs(report)))
    if report.still_open:
        console.lines(("", "These routes cannot be closed here, so `test` fails on them and `exec` refuses:"))
        console.lines(f"  {route}" for route in report.still_open)
        console.line("`contenox-render harden` says why. To test only the runtime that you use, give `test` an --in.")
    name = "NAME" if not report.has_starter else "review" if report.needs else "dev"
    console.lines(("", "Next:"))
    steps = [
        ("contenox-render audit", "see what an agent can do under each envelope"),
        (f"contenox-render exec {name} -- claude", "start an agent under one; or copilot, or contenox run AGENT TASK"),
    ]
    console.table(steps, indent="  ")


def add_arguments(parser: ArgumentParser) -> None:
    """`init` has no options of its own."""


def run(run: Invocation) -> int:
    run.present(init(run.project), print_init)
    return 0
