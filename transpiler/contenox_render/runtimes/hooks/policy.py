"""Build the judge's form of a policy from a workspace."""

import os
from collections.abc import Sequence
from functools import cache

from contenox_render.emit.build import Build
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.envelope import NetworkGrant
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Policy, Rule, list_entries
from contenox_render.model.text import visible
from contenox_render.project import Project, is_path
from contenox_render.read.home_state import state_folder
from contenox_render.read.places import CACHE_FOLDER, STATE_FOLDER
from contenox_render.resolve.agent_envelope import posture_envelope
from contenox_render.runtimes.hooks.rules import (
    ANY_EFFECT,
    NO_EFFECT,
    NO_FILES,
    READS_FILES,
    HookPolicy,
    HookRule,
    Setting,
)
from contenox_render.runtimes.permission_paths import permission_paths
from contenox_render.shell.catalogue import Program, catalogue


def hook_policy(project: Project, name: str, subagent: str = "", policy: Policy | None = None) -> HookPolicy:
    """Return the policy of this name, with the envelope `subagent` beside it if there is one. Raises `Invalid`.

    `policy` replaces its rules. Then `name` may also be the path of a file, which has no settings but those rules.
    """
    build, places = project.build(), project.places
    is_file = policy is not None and is_path(name)
    name = name if is_file else build.find(name, hand_written=True)
    enforced, network = policy or build.enforced_policy(name), _network_read(build, name)
    own_folders = (
        os.path.join(places.real_home, STATE_FOLDER, CACHE_FOLDER),
        os.path.dirname(state_folder(places.real_home, places.workspace)),
    )
    return HookPolicy(
        name=name,
        rules=list(map(_hook_rule, enforced.rules)),
        default=Setting(enforced.default_action, "default_action", _place(enforced.default_origin)),
        never_asks=_never_asks(enforced) and not (network and network.asks),
        has_trusted_binaries=any(each.value for each in (enforced.trusted_binaries or {}).values()),
        has_sandbox=not is_file and build.sandbox(name) is not None,
        allowed_commands=None if is_file else _own_commands(build, name, "_allowed_commands"),
        denied_commands=None if is_file else _own_commands(build, name, "_denied_commands"),
        network_read=Setting(network.grant.value, "network.read", _place(network.grant.origin)) if network else None,
        deny_hosts=[Setting(host, "deny_hosts", _place(at)) for host, at in network.deny_hosts] if network else [],
        toolboxes=_toolboxes(build, name),
        effects=_effects(),
        workspace=places.workspace,
        home=places.real_home,
        permission_paths=list(permission_paths(project)),
        own_folders=list(map(project.fs.real, own_folders)),
        subagent=hook_policy(project, subagent) if subagent in build.envelopes else None,
    )


def check_not_refused(project: Project, name: str) -> None:
    """Raise `Invalid` if a declaration of this name was refused, since home's agent would silently stand in for it."""
    build = project.build()
    if name in build.envelopes or name in build.inputs.hand_written:
        return
    names = {name, name.removeprefix("claude-code-"), name.removeprefix("antigravity-")}
    in_use = build.agents[name].declared.origin.source if name in build.agents else None
    for refusal in build.refusals:
        source = refusal.origin.source if refusal.origin else None
        if source is None or (in_use and (in_use.layer, source.layer) != ("home", "workspace")):
            continue
        # It did not load, so its name is looked for in its path and in the text of its front matter.
        stated = (line.partition(":")[2].strip(" \t\r'\"") for line in source.lines if line.startswith("name:"))
        parts = source.label.removesuffix(".md").split("/")
        if not names.isdisjoint(each.lower().replace(" ", "-") for each in (*stated, *parts[2:])):
            raise Invalid(refusal)


def _place(origin: Origin | None) -> str:
    return visible(origin.place()) if origin else "built in"


def _hook_rule(rule: Rule) -> HookRule:
    keys = [step for step in rule.origin.path if isinstance(step, str)] if rule.origin else []
    # A list is named by its key, such as `deny_paths`, and a grant by its axis.
    is_in_a_list = rule.when and rule.axis in ("files.read", "files.write", "shell")
    key = keys[-1] if is_in_a_list else rule.axis or "a rule"
    entries = {entry.value.strip(): _place(entry.origin) for entry in rule.entries if rule.action != "allow"}
    return HookRule(rule.tools, rule.tool, rule.action, rule.when, key, _place(rule.origin), entries)


def _never_asks(policy: Policy) -> bool:
    """Return whether nothing asks: not the default action, and no rule that a call can get as far as."""

    def is_reached(rule: Rule, earlier: Sequence[Rule]) -> bool:
        return not any(each.covers(rule.tools, rule.tool) and each.when in ((), rule.when) for each in earlier)

    rules = (*policy.rules, Rule("*", "*", policy.default_action))
    return not any(rule.action == "approve" and is_reached(rule, rules[:index]) for index, rule in enumerate(rules))


def _network_read(build: Build, name: str) -> NetworkGrant | None:
    resolved = build.envelopes.get(name)
    if resolved is None and name in build.agents:
        resolved = posture_envelope(build.agents[name], build.envelopes)
    return resolved.envelope.network.read if resolved and resolved.envelope.network else None


def _own_commands(build: Build, name: str, key: str) -> Setting | None:
    settings = build.agents[name].settings if name in build.agents and name not in build.envelopes else build.config
    stated = settings.tools_policies.get("local_shell", {}).get(key)
    if stated is None or not stated.origin.by_user or not list_entries(stated.value):
        return None
    return Setting(list_entries(stated.value), key, _place(stated.origin))


def _toolboxes(build: Build, name: str) -> Setting | None:
    if name in build.envelopes or name not in build.agents:
        return None
    agent = build.agents[name]
    toolboxes = [(toolbox.toolsets, toolbox.hidden) for toolbox in agent.toolboxes.values()]
    return Setting(toolboxes, "the agent's tools", _place(agent.declared.origin.child("tools")))


def _effect_level(program: Program) -> int:
    # What a shell builtin can do besides, such as `printf -v`, the judge looks for by itself.
    effects = {*program.examples, *(() if program.builtin else program.unsettled)}
    if effects & {"writes", "runs", "links"}:
        return ANY_EFFECT
    return READS_FILES if effects & {"reads", "stages"} else NO_FILES if effects else NO_EFFECT


@cache
def _effects() -> dict[tuple[str, ...], int]:
    levels = {words: _effect_level(program) for words, program in catalogue().items()}
    bounded = {words[0] for words, level in levels.items() if level != ANY_EFFECT}
    return {words: level for words, level in levels.items() if words[0] in bounded}
