"""Compare what a policy holds besides rules: budgets, attention, trusted binaries and `network` grants.

contenox makes no rule of a `network` grant, but the hook holds to it.
"""

from collections.abc import Iterator
from typing import Any

from contenox_render.diff.change import (
    NOT_COMPARED,
    Change,
    Direction,
    allowlist_direction,
    differing_keys,
    limit_direction,
    looser_if,
)
from contenox_render.engine.glob_syntax import clean
from contenox_render.engine.host import host_is_listed
from contenox_render.model.envelope import Envelope, NetworkGrant
from contenox_render.model.policy import Action, Policy, is_wider

BLOCKS = ("compute", "attention", "trusted_binaries")

_CAP_WHEN_ZERO = {"maxAgentAnswers": 3, "maxAgentApprovals": 20}
_SWITCH_OF_CAP = {"maxAgentAnswers": "allowAgentAnswers", "maxAgentApprovals": "allowAgentApprovals"}


def values_in_force(policy: Policy, name: str) -> dict[str, Any]:
    """A block as the runtime takes it. A key that bounds nothing is left out."""
    values = {key: stated.value for key, stated in (getattr(policy, name) or {}).items() if stated.value}
    for cap, switch in _SWITCH_OF_CAP.items():
        written = values.pop(cap, 0)
        if switch in values:
            values[cap] = written or _CAP_WHEN_ZERO[cap]
    if "dirs" in values:
        values["dirs"] = tuple(map(clean, values["dirs"]))
    if "hashes" in values:
        values["hashes"] = {path: digest.lower() for path, digest in values["hashes"].items()}
    return {key: sorted(set(value)) if isinstance(value, tuple) else value for key, value in values.items()}


def _direction(key: str, old: Any, new: Any) -> Direction | None:
    if key in ("maxTurns", "maxToolCalls", "maxTokens"):
        return limit_direction(old or 0, new or 0)
    if key in _SWITCH_OF_CAP:  # On one side only, the switch has changed, and that says it all.
        return limit_direction(old, new) if old and new else None
    if key in _SWITCH_OF_CAP.values():
        return looser_if(bool(new))
    if key in ("modelAllowlist", "backendAllowlist", "dirs"):
        return allowlist_direction(old or (), new or ())
    if key == "hashes":  # With any pin, each program needs one, so the pins are an allowlist.
        return allowlist_direction(*(map(repr, (pins or {}).items()) for pins in (old, new)))
    return "same" if key == "onExhausted" else "unknown"


def compare_bounds(old: Policy, new: Policy) -> Iterator[Change]:
    for name in BLOCKS:
        was, now = values_in_force(old, name), values_in_force(new, name)
        for key in differing_keys(was, now):
            if direction := _direction(key, was.get(key), now.get(key)):
                unset = False if key in _SWITCH_OF_CAP.values() else None
                stated = ((getattr(policy, name) or {}).get(key) for policy in (old, new))
                old_origin, new_origin = (each and each.origin for each in stated)
                reason = NOT_COMPARED if direction == "unknown" else ""
                before, after = was.get(key, unset), now.get(key, unset)
                yield Change(direction, before, after, None, f"{name}.{key}", old_origin, new_origin, reason=reason)


_NOTE = "reserved in contenox, but the hook for Claude Code keeps to it"


def grants(envelope: Envelope | None) -> dict[str, NetworkGrant | None]:
    network = envelope.network if envelope else None
    return {"network.read": network.read if network else None, "network.write": network.write if network else None}


def ceiling(grant: NetworkGrant | None) -> tuple[Action, list[str]]:
    """The most that a grant lets through, and the hosts that it denies. With no grant, only the rules decide."""
    if grant is None:
        return "allow", []
    return grant.grant.value, sorted({host.value.lower() for host in grant.deny_hosts})


def _lets_through(action: Action, denied: list[str], hosts: list[str]) -> bool:
    return action != "deny" and not all(host_is_listed(host, frozenset(denied)) for host in hosts)


def _grant(axis: str, old: NetworkGrant | None, new: NetworkGrant | None) -> Iterator[Change]:
    (was, was_denied), (now, now_denied) = ceiling(old), ceiling(new)
    before, after = old and old.grant.value, new and new.grant.value
    if before != after:
        yield Change("same" if was == now else looser_if(is_wider(now, was)), before, after, setting=axis)
    if was_denied != now_denied:
        opens, closes = _lets_through(now, now_denied, was_denied), _lets_through(was, was_denied, now_denied)
        yield Change(
            looser_if(opens) if opens or closes else "same", was_denied, now_denied, None, f"{axis}.deny_hosts"
        )


def compare_network(old: Envelope | None, new: Envelope | None) -> Iterator[Change]:
    for (axis, was), now in zip(grants(old).items(), grants(new).values(), strict=True):
        for change in _grant(axis, was, now):
            old_origin, new_origin = (grant.origin if grant else None for grant in (was, now))
            yield change._replace(old_origin=old_origin, new_origin=new_origin, reason=_NOTE)
