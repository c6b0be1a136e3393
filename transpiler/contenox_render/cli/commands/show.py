"""`contenox-render show`"""

import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from itertools import groupby

from contenox_render.cli.commands.list import note_line
from contenox_render.cli.console import Console
from contenox_render.cli.invocation import Invocation
from contenox_render.model.axes import tools_in_words
from contenox_render.model.origin import Stated
from contenox_render.model.policy import Policy, Rule, conditions_in_words, source_in_words
from contenox_render.model.sandbox import Sandbox
from contenox_render.model.table import stated_keys
from contenox_render.model.text import clip
from contenox_render.queries.show import ShowReport, show
from contenox_render.read.duration import wait_in_words
from contenox_render.resolve.agents import Agent

JOB = "check"
SUMMARY = "show a policy's rules, and where each came from"
DESCRIPTION = """
Show a policy's rules in the order that they are tried, each with the line that it came from.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render show default
  contenox-render show claude-code-reviewer --as-runtime
"""

_LIST_WIDTH = 100


def _wait(rule: Rule) -> str:
    parts = [f"timeout {wait_in_words(rule.timeout_s)}"] if rule.timeout_s else []
    parts += [f"on_timeout {rule.on_timeout}"] if rule.on_timeout else []
    return f" ({', '.join(parts)})" if parts else ""


def _rule_rows(policy: Policy) -> Iterator[tuple[str, ...]]:
    yield "RULE", "ACTION", "TOOLS", "FROM", "WHEN"
    for _, run in groupby(enumerate(policy.rules), lambda pair: (pair[1].origin, pair[1].when, pair[1].action)):
        indexes, rules = zip(*run, strict=True)
        numbers = f"{indexes[0]}-{indexes[-1]}" if len(rules) > 1 else str(indexes[0])
        rule, tools = rules[0], tools_in_words([(each.tools, each.tool) for each in rules])
        when = (conditions_in_words(rule) or "always") + _wait(rule)
        first, *others = textwrap.wrap(when, _LIST_WIDTH, break_on_hyphens=False) if rule.entries else [when]
        yield numbers, rule.action, tools, source_in_words(rule.origin), first
        yield from (("", "", "", "", f"  {line}") for line in others)
    yield "else", policy.default_action, "any other", source_in_words(policy.default_origin), "always"


def _in_words(value: object) -> str:
    if isinstance(value, tuple | dict):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _block_rows(policy: Policy) -> Iterator[tuple[str, ...]]:
    for name in ("compute", "attention", "trusted_binaries"):
        stated = [(key, each) for key, each in (getattr(policy, name) or {}).items() if each.value]
        for source, run in groupby(stated, lambda pair: source_in_words(pair[1].origin)):
            yield name, source, "; ".join(f"{key} {_in_words(each.value)}" for key, each in run)


def _print_sandbox(console: Console, sandbox: Sandbox) -> None:
    rows = [("sandbox", sandbox.origin.place(), f"commands are confined, by [sandbox.{sandbox.envelope}]")]
    for key, entries in stated_keys(sandbox).items():
        if entries:
            rows.append((f"  {key}", entries[0].origin.place(), ", ".join(entry.value for entry in entries)))
    console.line()
    console.table(rows)


def _print_agent(console: Console, agent: Agent, settings: Mapping[str, Stated[object]]) -> None:
    declared = agent.declared
    kind = "tree" if declared.is_tree else "mission agent" if agent.is_mission else "primary agent"
    rows = [
        ("AGENT", "FROM", "VALUE"),
        ("id", declared.origin.source.label, f"{declared.id} ({kind})"),
        ("posture", agent.posture.origin.place() if agent.posture.origin.path else "not set", agent.posture.value),
    ]
    for declaration, toolbox in agent.toolboxes.items():
        label = declaration.origin.source.label
        place = declaration.tools.origin.place() if declaration.tools else f"not set in {label}"
        rows.append(("toolsets", place, ", ".join(toolbox.toolsets) or "none"))
        if declaration.disallowed_tools and toolbox.hidden:
            rows.append(("hidden tools", declaration.disallowed_tools.origin.place(), ", ".join(toolbox.hidden)))
    for key, (value, origin) in settings.items():
        rows.append((key, source_in_words(origin), clip(_in_words(value))))
    console.line()
    console.table(rows)
    if agent.remarks:
        console.lines(("", "Notes", *map(note_line, agent.remarks)))


def print_policy(console: Console, report: ShowReport) -> None:
    console.line(report.title, "bold")
    if report.shadowed_by:
        console.line(f"Not in force: the hand-written {report.shadowed_by} shadows these rules.", "yellow")
    console.line()
    console.table(list(_rule_rows(report.policy)))
    if blocks := list(_block_rows(report.policy)):
        console.line()
        console.table(blocks)
    console.lines(report.policy.reserved)
    if report.sandbox:
        _print_sandbox(console, report.sandbox)
    if report.agent:
        _print_agent(console, report.agent, report.settings)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an envelope, an agent, or the path of a policy file")


def run(run: Invocation) -> int:
    run.present(show(run.project, run.options.name), print_policy)
    return 0
