"""Build an agent's chain: the tasks that contenox steps through."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from contenox_render.model.declaration import Declaration, Skill, TreeNode
from contenox_render.model.table import stated_keys
from contenox_render.resolve.agents import Agent

CHAIN_SCHEMA = "https://contenox.com/schema/task-chain.schema.json"

Task = dict[str, Any]
Model = tuple[str, str]

_MACRO = re.compile(r"\{\{(main_rounds|recovery_rounds|rounds_used|recovery_rounds_used|skills)\}\}")
_SUMMARY_PROMPT = (
    "Today is {{date}}. The work above stopped before it was done. "
    "Give a short account of what was asked, what was tried, what failed and what is left to do."
)


def _prompt(declaration: Declaration, macros: Mapping[str, str]) -> str:
    body = declaration.body
    if "{" in body:  # Far quicker than the search for a macro, and most prompts have none.
        body = _MACRO.sub(lambda found: macros.get(found[1], found[0]), body)
    has_tools = declaration.tools is None or declaration.tools.value
    parts = (body, "Your tools:\n{{tools}}" if has_tools else "", "You are on {{host:os}}, {{host:arch}}.")
    return "\n\n".join(part for part in parts if part)


def _skill_list(skills: Sequence[Skill]) -> str:
    if not skills:
        return "There are no skills in this workspace."
    lines = (f"- {skill.name}: {skill.description} ({skill.path})" for skill in skills)
    return "\n".join(("Skills. Read a skill's file before you use it:", *lines))


def _branch(operator: str, when: str, goto: str) -> dict[str, str]:
    return {"operator": operator, "when": when, "goto": goto}


def _task(
    task_id: str,
    description: str,
    handler: str,
    prompt: str,
    config: Mapping[str, object],
    input_var: str,
    on_failure: str,
    branches: list[dict[str, str]],
) -> Task:
    task: Task = {"id": task_id, "description": description, "handler": handler}
    if prompt:
        task["system_instruction"] = prompt
    stated = {key: value for key, value in config.items() if value}
    task["execute_config"] = {"model": "", **stated, "pass_clients_tools": False}
    if input_var:
        task["input_var"] = input_var
    task["transition"] = {"on_failure": on_failure, "branches": branches}
    return task


def pinned_model(declaration: Declaration, models: Mapping[str, str]) -> Model | None:
    """Return the model and provider that a declaration names, if `[models]` knows them."""
    if not declaration.model or declaration.model.value == "inherit" or declaration.model.value not in models:
        return None
    provider, _, model = models[declaration.model.value].partition(":")
    return model, provider


class ChainParts:
    """The parts of a chain that agents have in common, worked out once. Do not change what it returns."""

    def __init__(self, models: Mapping[str, str], skills: Sequence[Skill]) -> None:
        self.models, self.skill_list = models, _skill_list(skills)
        self._settings: dict[object, dict[str, Any]] = {}
        self._tools_configs: dict[object, dict[str, object]] = {}

    def settings(self, agent: Agent) -> dict[str, Any]:
        chain, routing = tables = agent.settings.chain, agent.settings.routing
        if tables not in self._settings:
            written = stated_keys(chain) | stated_keys(routing)
            self._settings[tables] = {key: stated.value for key, stated in written.items()}
        return self._settings[tables]

    def tools_config(self, agent: Agent, declaration: Declaration) -> dict[str, object]:
        toolsets, hidden, configured = toolbox = agent.toolboxes[declaration]
        key = id(agent.settings.tools_policies), toolbox  # The build keeps every agent, so an id stays its own.
        if key not in self._tools_configs:
            policies = {
                toolset: {name: knobs[name].value for name in sorted(knobs)}
                for toolset, knobs in sorted(agent.settings.tools_policies.items())
                if configured is None or toolset in configured
            }
            self._tools_configs[key] = {"tools": toolsets, "hide_tools": hidden, "tools_policies": policies}
        return self._tools_configs[key]


class _ChainBuilder:
    def __init__(self, agent: Agent, parts: ChainParts) -> None:
        self.agent, self.parts, self.setting = agent, parts, parts.settings(agent)
        self.summary_id = f"{agent.declared.id}-summarise"

    def model(self, role: str = "") -> Model:
        """Return the model and provider for a role. An empty alt or router value falls back to the main one."""
        get = self.setting.get
        return get(f"{role}model") or get("model", ""), get(f"{role}provider") or get("provider", "")

    def model_for(self, declaration: Declaration, role: str) -> Model:
        if not self.setting.get("pin_model"):
            return self.model(role)
        return pinned_model(declaration, self.parts.models) or self.model()

    def model_config(self, model: Model, think: str | None) -> dict[str, object]:
        return {"model": model[0], "provider": model[1], "think": think, "max_tokens": self.setting.get("max_tokens")}

    def loop(self, declaration: Declaration, prefix: str, give_up_to: str, recovering: bool) -> list[Task]:
        """A model task and its tool task, which hand over to each other."""
        main = f"{prefix}-agent", f"{prefix}-tools"
        recovery = f"{prefix}-recovery", f"{prefix}-recovery-tools"
        macros = {
            "main_rounds": str(self.setting["main_rounds"]),
            "recovery_rounds": str(self.setting["recovery_rounds"]),
            "rounds_used": "{{edge_count:" + "->".join(main) + "}}",
            "recovery_rounds_used": "{{edge_count:" + "->".join(recovery) + "}}",
        }
        if not self.agent.declared.is_tree:
            macros["skills"] = self.parts.skill_list
        thinker, worker = recovery if recovering else main
        rounds = macros["recovery_rounds" if recovering else "main_rounds"]
        think = declaration.effort.value if declaration.effort else self.setting.get("think")
        model = self.model_config(self.model_for(declaration, "alt_" if recovering else ""), think)
        tools = self.parts.tools_config(self.agent, declaration)
        branches = [
            _branch("edge_traversed_at_least", rounds, give_up_to) | {"edge": f"{thinker}->{worker}"},
            _branch("equals", "tool_call", worker),
            _branch("default", "", "end"),
        ]
        description = "Tries again after the main loop gave up." if recovering else "Works on the request."
        prompt, source = _prompt(declaration, macros), main[0] if recovering else ""
        asking = _task(thinker, description, "chat_completion", prompt, model | tools, source, give_up_to, branches)
        if not recovering and self.setting.get("retry_on_failure"):
            asking["retry_on_failure"] = self.setting["retry_on_failure"]
        back = [_branch("default", "", thinker)]
        return [asking, _task(worker, "Runs the requested tools.", "execute_tool_calls", "", tools, thinker, "", back)]

    def node(self, node: TreeNode, prefix: str) -> tuple[str, list[Task]]:
        """The id of a node's entry task, and its tasks, children first."""
        if node.branches:
            return self.router(node, prefix)
        tasks = self.loop(node.declaration, prefix, f"{prefix}-recovery" if node.recovery else self.summary_id, False)
        if node.recovery:
            tasks += self.loop(node.recovery, prefix, self.summary_id, True)
        return tasks[0]["id"], tasks

    def router(self, node: TreeNode, prefix: str) -> tuple[str, list[Task]]:
        declaration = node.declaration
        children = {branch.label: self.node(branch, f"{prefix}-{branch.label}") for branch in node.branches}
        default = declaration.default_branch.value if declaration.default_branch else node.branches[0].label
        fallback = children[default][0]
        labels = "\n".join(f"- {branch.label}: {branch.declaration.description}" for branch in node.branches)
        prompt = f"{_prompt(declaration, {})}\n\nAnswer with one label:\n{labels}\n\nIf none fits, answer {default}."
        branches = [_branch("equals", label, entry) for label, (entry, _) in children.items()]
        branches.append(_branch("default", "", fallback))
        config = dict(zip(("model", "provider"), self.model("router_"), strict=True))
        route = _task(f"{prefix}-route", declaration.description, "route", prompt, config, "", fallback, branches)
        return route["id"], [*(task for _, tasks in children.values() for task in tasks), route]

    def summary(self) -> Task:
        declared = self.agent.declared
        prompt = _prompt(declared.failure, {}) if declared.failure else _SUMMARY_PROMPT
        config = self.model_config(self.model("alt_"), self.setting.get("think"))
        source = "previous_output" if declared.is_tree else f"{declared.id}-recovery"
        end = [_branch("default", "", "end")]
        return _task(self.summary_id, "Says what went wrong.", "chat_completion", prompt, config, source, "", end)


def chain_document(agent: Agent, parts: ChainParts) -> dict[str, Any]:
    """Return an agent's chain as its file holds it."""
    builder, declared = _ChainBuilder(agent, parts), agent.declared
    entry, tasks = builder.node(declared.root, declared.id)
    at = next(index for index, task in enumerate(tasks) if task["id"] == entry)
    tasks[0], tasks[at] = tasks[at], tasks[0]  # The runtime starts at the first task.
    return {
        "$schema": CHAIN_SCHEMA,
        "id": declared.id,
        "debug": False,
        "description": declared.root.declaration.description,
        "tasks": [*tasks, builder.summary()],
        "token_limit": builder.setting["token_limit"],
    }
