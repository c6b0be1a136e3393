"""Turn a resolved envelope into its policy. `Emitter.policy` holds the order of the rules."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal

from contenox_render.model.axes import MISSION_START, MISSION_TOOLS, READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.envelope import Envelope, Grant, NetworkGrant, PathGrant, ShellGrant, StandingRule
from contenox_render.model.origin import Origin, Stated, value_or
from contenox_render.model.policy import (
    PERMISSIVENESS,
    Action,
    Axis,
    Block,
    Condition,
    Operator,
    Policy,
    Rule,
    Tool,
    pattern_tool,
)
from contenox_render.model.table import Table, stated_keys
from contenox_render.read.duration import wait_in_words
from contenox_render.resolve.envelopes import Resolved

Rules = tuple[Rule, ...]

_MISSION_RULES = tuple(Rule(*tool, "allow") for tool in MISSION_TOOLS)
_COMPUTE_ORDER = ("maxTurns", "maxToolCalls", "maxTokens", "modelAllowlist", "backendAllowlist", "onExhausted")
_LAYER_NAMES = {"shipped": "the defaults", "home": "~/.contenox/agents.toml", "workspace": ".contenox/agents.toml"}


def _rules(
    grant: Grant,
    axis: Axis,
    tools: Sequence[Tool],
    action: Action,
    origin: Origin,
    when: tuple[Condition, ...] = (),
    entries: tuple[Stated[str], ...] = (),
) -> Rules:
    """Make one rule for each tool. The grant's timeout goes only on those that ask."""
    asks = action == "approve"
    timeout = value_or(grant.timeout, 0) if asks else 0
    then: Literal["deny", ""] = "deny" if asks and grant.on_timeout else ""
    return tuple([Rule(toolset, tool, action, when, timeout, then, origin, entries, axis) for toolset, tool in tools])


def _bare(grant: Grant, axis: Axis, tools: Sequence[Tool]) -> Rules:
    return _rules(grant, axis, tools, grant.grant.value, grant.grant.origin)


def _path_tiers(grant: PathGrant, axis: Axis, tools: Sequence[Tool]) -> tuple[Rules, Rules, Rules]:
    def tier(globs: Sequence[Stated[str]], action: Action) -> Rules:
        rules: list[Rule] = []
        for glob, origin in globs:
            rules += _rules(grant, axis, tools, action, origin, (Condition("path", "glob", glob),))
        return tuple(rules)

    return tier(grant.deny_paths, "deny"), tier(grant.approve_paths, "approve"), _bare(grant, axis, tools)


def _shell(grant: ShellGrant) -> Rules:
    def tier(entries: tuple[Stated[str], ...], op: Operator, action: Action) -> Rules:
        if not entries:
            return ()
        first = entries[0].origin
        when = (Condition("command", op, ",".join(entry.value for entry in entries)),)
        return _rules(grant, "shell", [SHELL_TOOL], action, first._replace(path=first.path[:-1]), when, entries)

    substitution: Rules = ()
    if grant.substitution and (action := grant.substitution.value) != "off":
        when = (Condition("args", "no_command_substitution", ""),)
        substitution = _rules(grant, "shell", [SHELL_TOOL], action, grant.substitution.origin, when)
    return (
        *tier(grant.blacklist, "command_blacklist", "deny"),
        *substitution,
        *tier(grant.prefix_allowlist, "command_prefix_allowlist", "allow"),
        *tier(grant.ask_always, "command_ask_always", "approve"),
        *_bare(grant, "shell", [SHELL_TOOL]),
    )


def _pattern_order(entry: tuple[str, Grant]) -> tuple[int, int, str]:
    pattern, grant = entry
    return pattern_tool(pattern).count("*"), PERMISSIVENESS[grant.grant.value], pattern


@cache
def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.capitalize() for word in others)


def _block(table: Table | None) -> Block | None:
    keys = stated_keys(table)
    return {_camel_case(name): value for name, value in keys.items()} if keys else None


def _compute(envelope: Envelope) -> Block | None:
    block = _block(envelope.compute)
    return block and {key: block[key] for key in _COMPUTE_ORDER if key in block}


def _attention(envelope: Envelope) -> Block | None:
    block: dict[str, Stated[Any]] = {}
    if envelope.missions and envelope.missions.answer:
        action, origin = envelope.missions.answer.grant
        block["allowAgentAnswers"] = Stated(action != "deny", origin)
        block["allowAgentApprovals"] = Stated(action == "approve", origin)
    block |= _block(envelope.attention) or {}
    if not any(value_or(block.get(switch), False) for switch in ("allowAgentAnswers", "allowAgentApprovals")):
        return None
    order = ("allowAgentAnswers", "maxAgentAnswers", "allowAgentApprovals", "maxAgentApprovals")
    return {key: block[key] for key in order if key in block}


def _trusted_binaries(envelope: Envelope) -> Block | None:
    trusted = envelope.trusted_binaries
    block = _block(trusted)
    if trusted and block and trusted.hashes:
        hashes = {path: stated.value for path, stated in sorted(trusted.hashes.items())}
        return {**block, "hashes": Stated(hashes, trusted.origin.child("hashes"))}
    return block


def _reserved(envelope: Envelope) -> Iterator[str]:
    for axis, grant in envelope.grants():
        if isinstance(grant, NetworkGrant):
            hosts = f", denying {', '.join(host.value for host in grant.deny_hosts)}" if grant.deny_hosts else ""
            yield f"{axis} is {grant.grant.value}{hosts}. It is reserved: no rule enforces it."
        elif axis == "default_action" and (grant.timeout or grant.on_timeout):
            timeout = [f"timeout {wait_in_words(grant.timeout.value)}"] if grant.timeout else []
            wait = ", ".join(timeout + (["on_timeout deny"] if grant.on_timeout else []))
            yield f"default_action has a wait ({wait}). A policy has no place for it, so it does not apply."


def _header(resolved: Resolved) -> str:
    envelope = resolved.envelope
    provenance = (
        f"Generated by contenox-render from [envelopes.{resolved.lineage[0]}] in "
        f"{_LAYER_NAMES[envelope.origin.source.layer]}: change that, not this file."
    )
    return f"{envelope.description} {provenance}" if envelope.description else provenance


class Emitter:
    """Makes policies. Children share their parent's grants, so each grant's rules are made once."""

    def __init__(self) -> None:
        self._path_tiers: dict[PathGrant, tuple[Rules, Rules, Rules]] = {}
        self._shell_rules: dict[ShellGrant, Rules] = {}
        self._standing_rules: dict[StandingRule, Rule] = {}

    def _paths(self, grant: PathGrant | None, axis: Axis, tools: Sequence[Tool]) -> tuple[Rules, Rules, Rules]:
        if grant is None:
            return (), (), ()
        if grant not in self._path_tiers:
            self._path_tiers[grant] = _path_tiers(grant, axis, tools)
        return self._path_tiers[grant]

    def _shell(self, grant: ShellGrant | None) -> Rules:
        if grant is None:
            return ()
        if grant not in self._shell_rules:
            self._shell_rules[grant] = _shell(grant)
        return self._shell_rules[grant]

    def _standing(self, rules: Sequence[StandingRule], action: Action) -> Iterator[Rule]:
        axis: Axis = "always_deny" if action == "deny" else "always_allow"
        for rule in rules:
            if rule not in self._standing_rules:
                self._standing_rules[rule] = Rule(
                    rule.tools, rule.tool, action, rule.when, origin=rule.origin, axis=axis
                )
            yield self._standing_rules[rule]

    def policy(self, resolved: Resolved, *, notes: bool = False, is_mission: bool = False) -> Policy:
        """Return an envelope's policy. `notes` adds the header and remarks that an envelope's file carries."""
        envelope = resolved.envelope
        files, fire = envelope.files, envelope.missions.fire if envelope.missions else None
        deny_reads, ask_reads, reads = self._paths(files.read if files else None, "files.read", READ_TOOLS)
        deny_writes, ask_writes, writes = self._paths(files.write if files else None, "files.write", WRITE_TOOLS)
        patterns = sorted(envelope.tools.items(), key=_pattern_order)
        rules = (
            *self._standing(resolved.always_deny, "deny"),
            *deny_writes,
            *deny_reads,
            *ask_reads,
            *ask_writes,
            *(rule for pattern, grant in patterns for rule in _bare(grant, "tools", [pattern_tool(pattern)])),
            *self._standing(resolved.always_allow, "allow"),
            *(_MISSION_RULES if is_mission else ()),
            *(_bare(fire, "missions.fire", [MISSION_START]) if fire else ()),
            *reads,
            *writes,
            *self._shell(envelope.shell),
        )
        default = envelope.default_action
        return Policy(
            rules=rules,
            default_action=default.grant.value if default else "approve",
            default_origin=default.grant.origin if default else None,
            compute=_compute(envelope),
            attention=_attention(envelope),
            trusted_binaries=_trusted_binaries(envelope),
            header=_header(resolved) if notes else "",
            reserved=tuple(_reserved(envelope)) if notes else (),
        )
