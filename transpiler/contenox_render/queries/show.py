"""Show a policy's rules in the order that they are tried, and for an agent what its chain is built from."""

from collections.abc import Mapping
from typing import NamedTuple

from attrs import evolve

from contenox_render.emit.build import Build
from contenox_render.emit.chain import pinned_model
from contenox_render.emit.json_bytes import block_documents, rule_document
from contenox_render.model.origin import Stated, value_or
from contenox_render.model.policy import Policy, Rule, shown_value
from contenox_render.model.sandbox import Sandbox
from contenox_render.model.table import key_names, stated_keys
from contenox_render.model.text import HIDDEN, clip, hide_in_document, names_a_secret
from contenox_render.project import Project, is_path
from contenox_render.read.written import unstructure
from contenox_render.report import Document, diagnostic_document, origin_document
from contenox_render.resolve.agents import Agent
from contenox_render.runtimes.contenox.lookup import resolve_installed_name


def _rule_document(rule: Rule) -> Document:
    when = tuple(each._replace(value=shown_value(each.key, each.value)) for each in rule.when)
    return rule_document(evolve(rule, when=when)) | {"source": origin_document(rule.origin)}


def _sandbox_document(sandbox: Sandbox) -> Document:
    lists = {key: unstructure(getattr(sandbox, key)) for key in key_names(sandbox)}
    return lists | {"envelope": sandbox.envelope, "source": origin_document(sandbox.origin)}


class ShowReport(NamedTuple):
    name: str
    title: str
    policy: Policy
    working_folder: str
    shadowed_by: str | None = None
    agent: Agent | None = None
    settings: Mapping[str, Stated[object]] = {}
    sandbox: Sandbox | None = None

    def to_json(self) -> Document:
        policy = self.policy
        document = {
            "name": self.name,
            "shadowed_by": self.shadowed_by,
            "default_action": policy.default_action,
            "rules": [_rule_document(rule) for rule in policy.rules],
            **block_documents(policy),
            "reserved": policy.reserved,
            **({"sandbox": _sandbox_document(self.sandbox)} if self.sandbox else {}),
            **({"agent": self._agent_document(self.agent)} if self.agent else {}),
        }
        return dict(hide_in_document(document))

    def _agent_document(self, agent: Agent) -> Document:
        settings = self.settings.items()
        return {
            "id": agent.declared.id,
            "posture": agent.posture.value,
            "toolsets": agent.toolsets,
            "hidden_tools": agent.hidden_tools,
            "settings": {key: {"value": value, "source": origin_document(origin)} for key, (value, origin) in settings},
            "diagnostics": [diagnostic_document(each, self.working_folder) for each in agent.remarks],
        }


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
                shown = HIDDEN if names_a_secret(key) else shown_value(key, value)
                found[f"tools_policies.{toolset}.{key}"] = Stated(shown, origin)
    return found


def _title(build: Build, name: str) -> str:
    if name in build.envelopes:
        envelope, lineage, _, _ = build.envelopes[name]
        return " extends ".join(lineage) + (f": {clip(envelope.description, 200)}" if envelope.description else "")
    if name in build.agents:
        return f"{name}: {clip(' '.join(build.agents[name].declared.root.declaration.description.split()), 200)}"
    return build.inputs.hand_written[name].label


def show(project: Project, wanted: str) -> ShowReport:
    wanted = resolve_installed_name(project, wanted)
    if is_path(wanted):
        return ShowReport(wanted, wanted, project.policy_file(wanted), project.working_folder)
    build = project.build()
    name = build.find(wanted, hand_written=True)
    is_generated, agent = name in build.names, build.agents.get(name)
    shadow = build.inputs.hand_written.get(name) if is_generated else None
    return ShowReport(
        name=name,
        title=_title(build, name),
        policy=build.policy(name) if is_generated else build.enforced_policy(name),
        working_folder=project.working_folder,
        shadowed_by=shadow.label if shadow else None,
        agent=agent,
        settings=_settings(agent, build.config.models) if agent else {},
        sandbox=build.sandbox(name),
    )
