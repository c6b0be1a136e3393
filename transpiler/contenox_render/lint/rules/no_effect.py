"""`no-effect`: a setting that nothing reads. A section that names no agent is reported by `lint/remarks.py`."""

from collections.abc import Iterator

from contenox_render.emit.build import Build
from contenox_render.lint.finding import Finding, as_remedy, finding
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.config import POSTURES, PolicySettings
from contenox_render.model.edit import respelt
from contenox_render.model.origin import Origin, value_or
from contenox_render.model.policy import is_wider
from contenox_render.model.table import sets_any_key, stated_keys
from contenox_render.model.text import did_you_mean, listing, nearest, quote
from contenox_render.resolve.agent_envelope import posture_envelope, sets_attention
from contenox_render.resolve.agents import Agent

CODE: Code = "no-effect"

Unread = tuple[Origin, str, str]


def _postures(build: Build, policy: PolicySettings) -> Iterator[Unread]:
    for name, posture in policy.postures.items():
        if name not in POSTURES:
            help = f"{did_you_mean(name, POSTURES)}the postures are {listing(POSTURES)}"
            yield posture.origin, f"{quote(name)} is not a posture, so nothing reads this", help
        elif name in build.envelopes:
            for key, stated in stated_keys(posture).items():
                axis = {"local_fs_read": "files.read", "local_fs_write": "files.write", "local_shell": "shell"}[key]
                message = f"this has no effect: agents with this posture use the envelope {name} instead"
                yield stated.origin, message, f"set {axis} under [envelopes.{name}]"


def _overridden(build: Build, policy: PolicySettings, agents: list[Agent]) -> Iterator[Unread]:
    envelopes = [posture_envelope(agent, build.envelopes).envelope for agent in agents]
    if not envelopes:
        return
    help = "set it in the envelope that the agent starts from (its posture)"
    action = policy.default_action
    grants = [envelope.default_action for envelope in envelopes]
    if action and all(grant and is_wider(action.value, grant.grant.value) for grant in grants):
        yield action.origin, "this has no effect: it can only tighten the default_action of the agent's envelope", help
    if policy.compute and all(sets_any_key(envelope.compute) for envelope in envelopes):
        yield policy.compute.origin, "this has no effect: the agent's envelope sets compute", help
    if policy.attention and all(map(sets_attention, envelopes)):
        yield policy.attention.origin, "this has no effect: the agent's envelope sets attention", help


def _findings(build: Build) -> Iterator[Unread]:
    config = build.config
    with_own_policy = [agent for name, agent in build.agents.items() if name not in build.envelopes]
    if config.policy:
        yield from _postures(build, config.policy)
        yield from _overridden(build, config.policy, with_own_policy)
    for name, agent in build.agents.items():
        section = config.agents.get(agent.declared.section)
        if section and section.policy and name in build.envelopes:
            message = f"this has no effect: the envelope {quote(name)} has this agent's name, so its policy is used"
            yield section.policy.origin, message, f"set it under [envelopes.{name}]"
        elif section and section.policy:
            yield from _postures(build, section.policy)
            yield from _overridden(build, section.policy, [agent])
    for name, envelope in config.envelopes.items():
        answer = envelope.missions.answer if envelope.missions else None
        attention = build.envelopes[name].envelope.attention
        if answer and answer.grant.value == "deny" and attention and value_or(attention.allow_agent_answers, False):
            message = "agents may still answer: attention.allow_agent_answers is on, and wins even when inherited"
            yield answer.origin, message, "also set attention.allow_agent_answers = false"


def _meant_posture(origin: Origin) -> str | None:
    is_a_postures_name = origin.path[-3:-1] == ("policy", "postures")
    return nearest(str(origin.path[-1]), POSTURES) if is_a_postures_name else None


def check(subject: Subject) -> Iterator[Finding]:
    for origin, message, help in _findings(subject.build) if subject.build else ():
        # The shipped postures are there for a file that replaces the shipped envelopes.
        if origin.by_user:
            remedy = as_remedy(respelt(origin, _meant_posture(origin), at_key=True))
            yield finding(CODE, origin, message, help, at_key=True, opens=False, remedy=remedy)
