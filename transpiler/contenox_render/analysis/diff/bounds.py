"""Changes to a policy's budgets, attention and trusted binaries."""

from collections.abc import Iterator
from typing import Any

from contenox_render.analysis.diff.change import Change, Direction, allowlist_direction, limit_direction, looser_if
from contenox_render.model.origin import value_or
from contenox_render.model.policy import Policy
from contenox_render.targets.contenox.engine.glob_syntax import clean


class _Blocks:
    def __init__(self, name: str, old: Policy, new: Policy) -> None:
        self.name = name
        self.old, self.new = (getattr(policy, name) or {} for policy in (old, new))

    def values(self, key: str, unset: object) -> tuple[Any, Any]:
        return value_or(self.old.get(key), unset), value_or(self.new.get(key), unset)

    def change(self, key: str, direction: Direction | None) -> Iterator[Change]:
        if direction:
            before, after = (value if value is False else value or None for value in self.values(key, None))
            was, now = (block[key].origin if key in block else None for block in (self.old, self.new))
            yield Change(direction, before, after, setting=f"{self.name}.{key}", old_origin=was, new_origin=now)

    def limit(self, key: str) -> Iterator[Change]:
        old, new = self.values(key, 0)
        return self.change(key, limit_direction(old, new) if old != new else None)


def _compute(blocks: _Blocks) -> Iterator[Change]:
    for key in ("maxTurns", "maxToolCalls", "maxTokens"):
        yield from blocks.limit(key)
    for key in ("modelAllowlist", "backendAllowlist"):
        yield from blocks.change(key, allowlist_direction(*blocks.values(key, ())))
    old, new = blocks.values("onExhausted", "")
    yield from blocks.change("onExhausted", "same" if old != new else None)


def _attention(blocks: _Blocks) -> Iterator[Change]:
    for switch, cap in (("allowAgentAnswers", "maxAgentAnswers"), ("allowAgentApprovals", "maxAgentApprovals")):
        was_on, is_on = blocks.values(switch, False)
        if was_on != is_on:
            yield from (each._replace(before=was_on, after=is_on) for each in blocks.change(switch, looser_if(is_on)))
        elif is_on:
            yield from blocks.limit(cap)


def _trusted_binaries(blocks: _Blocks) -> Iterator[Change]:
    yield from blocks.change("dirs", allowlist_direction(*(map(clean, dirs) for dirs in blocks.values("dirs", ()))))
    old, new = ({path: digest.lower() for path, digest in pins.items()} for pins in blocks.values("hashes", {}))
    # A pin that is added trusts one more program, and one that is removed or changed no longer holds its own.
    yield from blocks.change("hashes", looser_if(bool(old)) if old != new else None)


def compare_bounds(old: Policy, new: Policy) -> Iterator[Change]:
    for name, compare in (("compute", _compute), ("attention", _attention), ("trusted_binaries", _trusted_binaries)):
        yield from compare(_Blocks(name, old, new))
