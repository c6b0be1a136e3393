"""Changes to a policy's budgets, attention and trusted binaries."""

from collections.abc import Iterator
from typing import Any

from contenox_render.analysis.diff.change import (
    NOT_COMPARED,
    Change,
    Direction,
    allowlist_direction,
    differing_keys,
    limit_direction,
    looser_if,
)
from contenox_render.model.policy import Policy
from contenox_render.targets.contenox.engine.glob_syntax import clean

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
