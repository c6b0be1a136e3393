"""The tables and keys of `agents.toml`, and the two readings: our stricter default, and contenox's own."""

from typing import Annotated, Literal

from attrs import frozen

from contenox_render.model.envelope import Attention, Compute, Envelope, EnvelopeName, StandingRules
from contenox_render.model.origin import Stated
from contenox_render.model.policy import Action
from contenox_render.model.sandbox import Sandbox
from contenox_render.model.table import Between, Matching, Table, key

Reading = Literal["default", "runtime"]
READINGS: tuple[Reading, ...] = ("default", "runtime")
POSTURES = ("read_only", "ask_always", "auto_edit")

Positive = Annotated[int, Between(1)]
Count = Annotated[int, Between(0)]
ToolName = Annotated[str, Matching(r"[^.\s]+\.\S+", "a tool", 'write "toolset.tool", such as "local_fs.read_file"')]
ModelName = Annotated[str, Matching(r"[^:\s]+:\S+", "a model", 'write "provider:model", such as "ollama:qwen3:8b"')]
ToolsPolicies = dict[str, dict[str, Stated[str]]]


@frozen(eq=False, repr=False, kw_only=True)
class Chain(Table):
    token_limit: Stated[Positive] | None = key("The context window, in tokens.")
    max_tokens: Stated[str] | None = key("The longest reply, as a string: a number or a runtime macro.")
    think: Stated[str] | None = key("The reasoning effort. A declaration's effort replaces it.")
    main_rounds: Stated[Positive] | None = key("Rounds of tool calls before the agent moves on to recovery.")
    recovery_rounds: Stated[Positive] | None = key("Rounds of tool calls in recovery before it gives up.")
    retry_on_failure: Stated[Count] | None = key("How often a failed model call is tried again.")


@frozen(eq=False, repr=False, kw_only=True)
class Routing(Table):
    model: Stated[str] | None = key("The model for the main loop.")
    provider: Stated[str] | None = key("Its provider.")
    alt_model: Stated[str] | None = key("The model for recovery and the summary. Empty: model.")
    alt_provider: Stated[str] | None = key("Its provider. Empty: provider.")
    router_model: Stated[str] | None = key("The model that picks a branch of a tree. Empty: model.")
    router_provider: Stated[str] | None = key("Its provider. Empty: provider.")
    pin_model: Stated[bool] | None = key("Use the model that a declaration names, looked up in [models].")


@frozen(eq=False, repr=False, kw_only=True)
class AgentCompute(Compute):
    max_turns: Stated[Count] | None = key("1 limits a mission agent to one turn; any other number does not.")


@frozen(eq=False, repr=False, kw_only=True)
class Posture(Table):
    local_fs_read: Stated[Action] | None = key("The grant for files.read.")
    local_fs_write: Stated[Action] | None = key("The grant for files.write.")
    local_shell: Stated[Action] | None = key("The grant for shell.")


@frozen(eq=False, repr=False, kw_only=True)
class PolicySettings(Table):
    default_action: Stated[Action] | None = key(
        "For agents' policies, if stricter than that of the envelope they start from."
    )
    compute: AgentCompute | None = key("Budgets for agents whose envelope sets none.")
    attention: Attention | None = key("For mission agents whose envelope does not set it.")
    always_deny: StandingRules | None = key("Denies for every policy. contenox itself gives them only to agents.")
    always_allow: StandingRules | None = key("Rules for agents' policies, ahead of their file and shell grants.")
    postures: dict[str, Posture] = key("Fallback for a posture that has no envelope of its name.", {})


@frozen(eq=False, repr=False, kw_only=True)
class Naming(Table):
    scope_with_dialect: bool | None = key("Prefix imported agents' ids with claude-code- or antigravity-.")


@frozen(eq=False, repr=False, kw_only=True)
class AgentSettings(Table):
    chain: Chain | None = key("The shape of an agent's loop.")
    routing: Routing | None = key("Which models an agent runs on.")
    tools_policies: ToolsPolicies = key("Limits that each toolset checks itself. A session takes those in home.", {})
    policy: PolicySettings | None = key("What agents' own policies add to the envelope that they start from.")


@frozen(eq=False, repr=False, kw_only=True)
class Config(AgentSettings):
    version: Annotated[int, Between(1, 1)] = key("The format of this file.", 1)
    naming: Naming | None = key("How agents get their ids.")
    tools: dict[str, ToolName] = key('Tool names that declarations use: Name = "toolset.tool".', {})
    models: dict[str, ModelName] = key('Model names that declarations use: name = "provider:model".', {})
    envelopes: dict[EnvelopeName, Envelope] = key("Named sets of permissions. Each becomes a policy file.", {})
    sandbox: dict[str, Sandbox] = key("Confines the commands of the envelope of that name, and of its children.", {})
    agents: dict[str, AgentSettings] = key("Settings for one agent, by its id, merged over the root's.", {})
