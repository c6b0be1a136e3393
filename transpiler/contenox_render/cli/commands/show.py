"""Show a policy's rules in the order that they are tried, each with the line that it came from."""

import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from itertools import groupby

from contenox_render.cli.commands.list import note_line, toolsets_of
from contenox_render.cli.invocation import Invocation
from contenox_render.model.origin import Stated, value_or
from contenox_render.model.policy import Policy, Rule
from contenox_render.model.table import stated_keys
from contenox_render.model.text import HIDDEN, clip, mask_secrets, names_a_secret
from contenox_render.model.wording import conditions_in_words, source_in_words
from contenox_render.read.duration import wait_in_words
from contenox_render.report.console import Console, diagnostic_document, origin_document
from contenox_render.resolve.agents import Agent
from contenox_render.targets.contenox.axes import tools_in_words
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.chain import pinned_model
from contenox_render.targets.contenox.json_bytes import block_documents, rule_document

EXAMPLES = """
  contenox-render show default
  contenox-render show claude-code-reviewer --as-runtime
"""
_LIST_WIDTH = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an envelope, an agent, or the path of a policy file")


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


def _settings(agent: Agent, models: Mapping[str, str]) -> dict[str, Stated[object]]:
    """What the agent's chain is built from. A value that is named like a credential is hidden."""
    settings, root = agent.settings, agent.declared.root.declaration
    found: dict[str, Stated[object]] = {}
    for table in ("chain", "routing"):
        found |= {f"{table}.{key}": stated for key, stated in stated_keys(getattr(settings, table)).items()}
    if root.effort and not agent.declared.is_tree:
        found["chain.think"] = root.effort
    pins = settings.routing and value_or(settings.routing.pin_model, False) and not agent.declared.is_tree
    if pins and root.model and (pinned := pinned_model(root, models)):
        found["routing.model"], found["routing.provider"] = (Stated(half, root.model.origin) for half in pinned)
    configured = [toolbox.configured for toolbox in agent.toolboxes.values()]
    for toolset, knobs in sorted(settings.tools_policies.items()):
        if any(each is None or toolset in each for each in configured):
            for key, (value, origin) in sorted(knobs.items()):
                shown = HIDDEN if names_a_secret(key) else mask_secrets(value)
                found[f"tools_policies.{toolset}.{key}"] = Stated(shown, origin)
    return found


def _hidden_tools(agent: Agent) -> list[str]:
    return list(dict.fromkeys(tool for toolbox in agent.toolboxes.values() for tool in toolbox.hidden))


def _print_agent(console: Console, agent: Agent, models: Mapping[str, str]) -> None:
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
    for key, (value, origin) in _settings(agent, models).items():
        rows.append((key, source_in_words(origin), clip(_in_words(value))))
    console.line()
    console.table(rows)
    if agent.remarks:
        console.lines(("", "Notes", *map(note_line, agent.remarks)))


def _document(
    name: str, policy: Policy, agent: Agent | None, shadowed_by: str | None, models: Mapping[str, str]
) -> dict[str, object]:
    document: dict[str, object] = {
        "name": name,
        "shadowed_by": shadowed_by,
        "default_action": policy.default_action,
        "rules": [rule_document(rule) | {"source": origin_document(rule.origin)} for rule in policy.rules],
        **block_documents(policy),
        "reserved": policy.reserved,
    }
    if agent:
        settings = _settings(agent, models).items()
        document["agent"] = {
            "id": agent.declared.id,
            "posture": agent.posture.value,
            "toolsets": toolsets_of(agent),
            "hidden_tools": _hidden_tools(agent),
            "settings": {key: {"value": value, "source": origin_document(origin)} for key, (value, origin) in settings},
            "diagnostics": [diagnostic_document(each) for each in agent.remarks],
        }
    return document


def _title(build: Build, name: str) -> str:
    if name in build.envelopes:
        envelope, lineage, _, _ = build.envelopes[name]
        return " extends ".join(lineage) + (f": {clip(envelope.description, 200)}" if envelope.description else "")
    if name in build.agents:
        return f"{name}: {clip(' '.join(build.agents[name].declared.root.declaration.description.split()), 200)}"
    return build.inputs.hand_written[name].label


def run(run: Invocation) -> int:
    console, name = run.console, run.options.name
    agent = shadowed_by = None
    models: Mapping[str, str] = {}
    if run.is_path(name):
        title, policy = name, run.policy_file(name)
    else:
        build = run.build()
        name = build.find(name, hand_written=True)
        title, agent, models = _title(build, name), build.agents.get(name), build.config.models
        policy = build.policy(name) if name in build.names else build.enforced_policy(name)
        if name in build.names and name in build.inputs.hand_written:
            shadowed_by = build.inputs.hand_written[name].label
    if run.wants_json:
        console.json(_document(name, policy, agent, shadowed_by, models))
        return 0
    console.line(title, "bold")
    if shadowed_by:
        console.line(f"Not in force: the hand-written {shadowed_by} shadows these rules.", "yellow")
    console.line()
    console.table(list(_rule_rows(policy)))
    if blocks := list(_block_rows(policy)):
        console.line()
        console.table(blocks)
    console.lines(policy.reserved)
    if agent:
        _print_agent(console, agent, models)
    return 0
