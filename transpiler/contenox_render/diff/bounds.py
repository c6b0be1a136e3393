"""Compare what a policy holds besides rules: budgets, attention, trusted binaries and `network` grants.

contenox ignores `network` grants, but our hook enforces them in other runtimes.
"""

from collections.abc import Iterator
from typing import Any

from contenox_render.diff.change import (
    NOT_COMPARED,
    Change,
    Direction,
    ListEdit,
    allowlist_changes,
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
    """Return a block's values as contenox applies them, without the keys that limit nothing."""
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
    return "same" if key == "onExhausted" else "unknown"


def _key_changes(setting: str, key: str, old: Any, new: Any) -> Iterator[Change]:
    if key in ("modelAllowlist", "backendAllowlist", "dirs"):
        yield from allowlist_changes(setting, old or (), new or ())
    elif key == "hashes":  # With any pin, each program needs one, so the pins are an allowlist.
        was, now = ([f"{path} {digest}" for path, digest in (pins or {}).items()] for pins in (old, new))
        yield from allowlist_changes(setting, was, now)
    elif direction := _direction(key, old, new):
        before, after = (bool(each) if key in _SWITCH_OF_CAP.values() else each for each in (old, new))
        yield Change(direction, before, after, setting=setting, reason=NOT_COMPARED if direction == "unknown" else "")


def compare_bounds(old: Policy, new: Policy) -> Iterator[Change]:
    """Yield the changes in `compute`, `attention` and `trusted_binaries`."""
    for name in BLOCKS:
        was, now = values_in_force(old, name), values_in_force(new, name)
        for key in differing_keys(was, now):
            stated = ((getattr(policy, name) or {}).get(key) for policy in (old, new))
            old_origin, new_origin = (each and each.origin for each in stated)
            for change in _key_changes(f"{name}.{key}", key, was.get(key), now.get(key)):
                yield change._replace(old_origin=old_origin, new_origin=new_origin)


_NOTE = "contenox ignores this, but the hook enforces it in other runtimes"


def grants(envelope: Envelope | None) -> dict[str, NetworkGrant | None]:
    network = envelope.network if envelope else None
    return {"network.read": network.read if network else None, "network.write": network.write if network else None}


def ceiling(grant: NetworkGrant | None) -> tuple[Action, list[str]]:
    """Return a grant's action and its denied hosts. With no grant, only the rules decide."""
    if grant is None:
        return "allow", []
    return grant.grant.value, sorted({host.value.lower() for host in grant.deny_hosts})


def _grant(axis: str, old: NetworkGrant | None, new: NetworkGrant | None) -> Iterator[Change]:
    (was, was_denied), (now, now_denied) = ceiling(old), ceiling(new)
    before, after = old and old.grant.value, new and new.grant.value
    if before != after:
        yield Change("same" if was == now else looser_if(is_wider(now, was)), before, after, setting=axis)
    for added, own, other, other_action in ((False, was_denied, now_denied, now), (True, now_denied, was_denied, was)):
        for host in sorted(set(own) - set(other)):
            matters = other_action != "deny" and not host_is_listed(host, frozenset(other))
            yield ListEdit(host, added, f"{axis}.deny_hosts").change(looser_if(not added) if matters else "same")


def compare_network(old: Envelope | None, new: Envelope | None) -> Iterator[Change]:
    """Yield the changes in the `network` grants."""
    for (axis, was), now in zip(grants(old).items(), grants(new).values(), strict=True):
        for change in _grant(axis, was, now):
            old_origin, new_origin = (grant.origin if grant else None for grant in (was, now))
            yield change._replace(old_origin=old_origin, new_origin=new_origin, reason=_NOTE)
