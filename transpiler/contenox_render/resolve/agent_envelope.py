"""Turn an agent into an envelope: its posture with `[policy]` folded in. One emitter then serves both."""

from collections.abc import Mapping
from typing import TypeVar

from attrs import evolve

from contenox_render.model.config import PolicySettings, Posture, Reading
from contenox_render.model.envelope import Attention, Compute, Envelope, Files, Grant, PathGrant, ShellGrant
from contenox_render.model.origin import Stated, value_or
from contenox_render.model.policy import Action, is_wider
from contenox_render.model.table import sets_any_key
from contenox_render.resolve.agents import Agent
from contenox_render.resolve.envelopes import Resolved, without_duplicates

G = TypeVar("G", bound=Grant)


def _bare(kind: type[G], action: Stated[Action] | None) -> G | None:
    return kind(origin=action.origin, grant=action) if action else None


def _from_posture(posture: Posture) -> Resolved:
    read, write = _bare(PathGrant, posture.local_fs_read), _bare(PathGrant, posture.local_fs_write)
    files = Files(origin=posture.origin, read=read, write=write)
    return Resolved(Envelope(origin=posture.origin, files=files, shell=_bare(ShellGrant, posture.local_shell)))


def overrides_default_action(policy: PolicySettings, envelope: Envelope) -> bool:
    """Return whether the `default_action` in a user's file is stricter than the envelope's."""
    action, inherited = policy.default_action, envelope.default_action
    # A line that only repeats the shipped value counts too: ignoring it could widen the policy.
    if action is None or inherited is None or action.origin.source.layer == "shipped":
        return False
    return is_wider(inherited.grant.value, action.value)


def _compute(agent: Agent, compute: Compute | None) -> Compute | None:
    turns = agent.max_turns
    if compute is None:
        if turns is None:
            return None
        compute = Compute(origin=turns.origin)
    calls = compute.max_tool_calls
    if turns and calls and 0 < turns.value < calls.value:
        calls = turns
    single_turn = next((each for each in (turns, compute.max_turns) if each and each.value == 1), None)
    return evolve(compute, max_tool_calls=calls, max_turns=single_turn if agent.is_mission else None)


def sets_attention(envelope: Envelope) -> bool:
    return sets_any_key(envelope.attention) or bool(envelope.missions and envelope.missions.answer)


def posture_envelope(agent: Agent, envelopes: Mapping[str, Resolved]) -> Resolved:
    """Return the envelope that an agent starts from."""
    if agent.posture.value in envelopes:
        return envelopes[agent.posture.value]
    assert agent.settings.policy, "a posture with no envelope was checked to be under [policy.postures]"
    return _from_posture(agent.settings.policy.postures[agent.posture.value])


def agent_envelope(agent: Agent, envelopes: Mapping[str, Resolved], reading: Reading) -> Resolved:
    """Return the envelope that an agent's own policy is rendered from."""
    base = posture_envelope(agent, envelopes)
    envelope = base.envelope
    policy = agent.settings.policy or PolicySettings(origin=envelope.origin)
    default_action = envelope.default_action
    if default_action is None or (reading == "default" and overrides_default_action(policy, envelope)):
        default_action = _bare(Grant, policy.default_action)
    attention: Attention | None = envelope.attention
    if not sets_attention(envelope) and agent.is_mission:
        attention = policy.attention
    compute = envelope.compute if sets_any_key(envelope.compute) else _compute(agent, policy.compute)
    return Resolved(
        evolve(envelope, default_action=default_action, compute=compute, attention=attention),
        base.lineage,
        without_duplicates(value_or(policy.always_deny, ()), base.always_deny),
        without_duplicates(value_or(policy.always_allow, ()), base.always_allow),
    )
