"""Write `SUMMARY.md`: what a workspace's policies allow, short enough for a reviewer to read in a pull request.

Each entry stands once, on a line of its own, under the policy that adds it. Nothing in the file depends on line
numbers, digests or this machine's disk, so one new entry changes one line.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from contenox_render.emit.build import Build
from contenox_render.emit.json_bytes import block_documents
from contenox_render.model.config import Config
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import conditions_in_words, list_entries, shown_value, tool_name
from contenox_render.model.text import dotted, markdown_code, mask_secrets
from contenox_render.project import Project
from contenox_render.reach.audit import audit, questions_for
from contenox_render.reach.routes import CELLS
from contenox_render.read.written import unstructure
from contenox_render.render.output_folder import SUMMARY_HEADER
from contenox_render.resolve.envelopes import Resolved, inherit

_LEGEND = (
    "OPEN: the agent can do this without asking. asks: a person must approve it. closed: it cannot be done.\n"
    "UNKNOWN: cannot tell. `contenox-render audit POLICY` shows how."
)
# What the root of `agents.toml` says about permissions. Models and prompts are not permissions.
_ROOT_TABLES = ("policy", "tools_policies", "tools")
_NOT_PERMISSIONS = ("description", "extends")


class _Entry(NamedTuple):
    key: str
    value: str
    is_listed: bool
    """One of several under its key, so a new value stands beside the old ones and does not replace them."""


def _entries(value: Any, path: KeyPath = ()) -> Iterator[_Entry]:
    """Flatten plain TOML values into one entry for each scalar, list item and standing rule."""
    if isinstance(value, Mapping):
        for name, child in value.items():
            yield from _entries(child, (*path, name))
        return
    name, key = str(path[-1]), dotted(path[:-1] if path[-1] == "grant" else path)
    if isinstance(value, list | tuple):
        yield from (_Entry(key, _rule_text(item) if isinstance(item, Mapping) else item, True) for item in value)
    elif name.startswith(("_allowed_", "_denied_")) and name != "_allowed_dir":
        yield from (_Entry(key, item, True) for item in list_entries(value))
    else:
        yield _Entry(key, str(value).lower() if isinstance(value, bool) else shown_value(name, str(value)), False)


def _rule_text(rule: Mapping[str, str]) -> str:
    tool = tool_name((rule.get("tools", ""), rule.get("tool", "")))
    if key := rule.get("when_key"):
        return f"{tool} when {key} {rule['when_op']} {shown_value(key, rule.get('when_value', ''))}"
    return tool


def _code(text: str) -> str:
    return markdown_code(mask_secrets(text))


def _differences(before: Any, after: Any) -> list[str]:
    """List what `after` adds, then what it loses: a grant replaces its parent's whole, lists included."""
    old, new = dict.fromkeys(_entries(before)), dict.fromkeys(_entries(after))
    replaced = {entry.key for entry in new if not entry.is_listed}
    added = [entry for entry in new if entry not in old]
    lost = [entry for entry in old if entry not in new and entry.key not in replaced]
    return [
        *(f"- {_code(entry.key)}{' adds' if entry.is_listed else ':'} {_code(entry.value)}" for entry in added),
        *(f"- {_code(entry.key)} **drops** {_code(entry.value)}" for entry in lost),
    ]


def _permissions(resolved: Resolved | None) -> dict[str, Any]:
    if resolved is None:
        return {}
    stated = {key: value for key, value in unstructure(resolved.envelope).items() if key not in _NOT_PERMISSIONS}
    rules = {"always_deny": resolved.always_deny, "always_allow": resolved.always_allow}
    return stated | {key: unstructure(each) for key, each in rules.items()}


def _envelope_lines(build: Build, name: str) -> Iterator[str]:
    """A shipped envelope is compared with what it would be without the user's changes to it."""
    resolved = build.envelopes[name]
    base = build.envelopes[resolved.lineage[1]] if resolved.lineage[1:] else None
    heading = f"Extends {_code(resolved.lineage[1])}" if base else "Extends no envelope"
    if shipped := build.defaults.envelopes.get(name):
        same_parent = (shipped.extends and shipped.extends.value) == (base and base.lineage[0])
        heading = "Changes the shipped envelope" + ("" if same_parent else f". {heading}")
        base = inherit(base, name, shipped, build.reading)
    differences = _differences(_permissions(base), _permissions(resolved))
    yield f"{heading}."
    yield from ("", *differences) if differences else ()


def _agent_lines(build: Build, name: str) -> Iterator[str]:
    agent = build.agents[name]
    section = build.config.agents.get(agent.declared.section)
    own = {"toolsets": agent.toolsets, "hidden_tools": agent.hidden_tools}
    settings = {key: value for key, value in unstructure(section).items() if key in _ROOT_TABLES} if section else {}
    yield from (f"An agent. Its posture, the envelope that it starts from, is {_code(agent.posture.value)}.", "")
    yield from _differences({}, own | settings)


def _hand_written_lines(build: Build, name: str) -> Iterator[str]:
    policy = build.enforced_policy(name)
    yield from ("A hand-written policy. The first rule that matches decides.", "")
    for rule in policy.rules:
        when = f" when {_code(conditions_in_words(rule))}" if rule.when else ""
        yield f"- {rule.action} {_code(tool_name((rule.tools, rule.tool)))}{when}"
    yield f"- {policy.default_action} any other call"
    yield from _differences({}, block_documents(policy))


def _sandbox_lines(build: Build, name: str) -> Iterator[str]:
    if (sandbox := build.sandbox(name)) is None:
        yield "No sandbox."
    elif sandbox.envelope != name:
        yield f"Commands run in the sandbox of {_code(sandbox.envelope)}."
    else:
        yield "Commands run in a sandbox."
        entries = _differences({}, unstructure(sandbox))
        yield from ("", *entries) if entries else ()


def _policy_section(build: Build, name: str) -> Iterator[str]:
    yield from ("", f"## {_code(name)}", "")
    if name in build.inputs.hand_written:
        yield from _hand_written_lines(build, name)
    if name in build.envelopes and name not in build.inputs.hand_written:
        yield from _envelope_lines(build, name)
    if name in build.agents:
        yield from ("",) if name in build.envelopes or name in build.inputs.hand_written else ()
        yield from _agent_lines(build, name)
    yield from ("", *_sandbox_lines(build, name))


def _root_section(build: Build) -> Iterable[str]:
    def tables(config: Config) -> dict[str, Any]:
        return {name: unstructure(getattr(config, name)) or {} for name in _ROOT_TABLES}

    differences = _differences(tables(build.defaults), tables(build.config))
    return ("", "## Settings for all policies", "", *differences) if differences else ()


def _ability_table(project: Project, names: list[str]) -> Iterator[str]:
    questions = questions_for(ignore_case=False)
    yield f"| Policy | {' | '.join(questions)} |"
    yield "|---" * (1 + len(questions)) + "|"
    for name, answers in audit(project, names, questions).policies.items():
        label = _code(name).replace("|", "\\|")
        yield f"| {label} | {' | '.join(CELLS[answer.action] for answer in answers.values())} |"
    yield from ("", _LEGEND)


def summary_bytes(project: Project) -> bytes:
    """Return the summary of the policies that the workspace's own files define or change."""
    build = project.build()
    names = sorted(build.own_names)
    lines = [SUMMARY_HEADER, "# What agents may do here", ""]
    lines += _ability_table(project, names) if names else ["This workspace has no policies of its own."]
    lines += _root_section(build)
    for name in names:
        lines += _policy_section(build, name)
    return "".join(f"{line}\n" for line in lines).encode()
