"""What changed in effect between two versions of one name."""

from collections.abc import Iterable, Iterator

from contenox_render.analysis.diff.bounds import compare_bounds, values_in_force
from contenox_render.analysis.diff.chains import compare_chains
from contenox_render.analysis.diff.change import Change, edited, looser_if
from contenox_render.analysis.diff.declarations import compare_declarations
from contenox_render.analysis.diff.network import compare_network
from contenox_render.analysis.diff.rules import compare_rules
from contenox_render.analysis.diff.version import FALLBACK, UNREADABLE, Version, falls_back
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.policy import Policy
from contenox_render.targets.contenox.tools import is_gated


def _with_note(change: Change) -> Change:
    toolset = change.call.tools if change.call else change.setting.removeprefix("wait for ").partition(".")[0]
    if is_gated(toolset):
        return change
    note = f"the runtime does not enforce rules on {toolset}"
    return change._replace(reason="; ".join(filter(None, (change.reason, note))))


def _as_written(policy: Policy) -> object:
    """Equal for two policies that decide alike, from the same lines."""
    rules = tuple((rule, rule.origin) for rule in policy.rules)
    return rules, policy.default_action, policy.default_origin, bool(values_in_force(policy, "trusted_binaries"))


def _placed(changes: Iterable[Change], old: Version, new: Version) -> Iterator[Change]:
    for each in changes:
        yield each._replace(old_origin=old.origin_of(each.setting), new_origin=new.origin_of(each.setting))


def _chains(old: Version, new: Version) -> list[Change]:
    if old.chain == new.chain:
        return []
    if old.chain is None or new.chain is None:
        return [edited(looser_if(old.chain is None), "agent", old.chain is not None, new.chain is not None)]
    if UNREADABLE in old.chain or UNREADABLE in new.chain:
        return [edited("unknown", "chain", True, True, "we cannot read this chain, and the runtime may")]
    return compare_chains(old.chain, new.chain)


def once(changes: Iterable[Change]) -> list[Change]:
    """The first of each, where several files of one agent say the same."""
    unique: dict[object, Change] = {}
    for change in changes:
        unique.setdefault((change.identity, change.direction != "same" and change.new_origin), change)
    return list(unique.values())


class Differ:
    def __init__(self) -> None:
        self.solver = Solver()
        self._compared: dict[object, list[Change]] = {}

    def _rules(self, old: Policy, new: Policy) -> list[Change]:
        if old.rules == new.rules and old.default_action == new.default_action:
            return []
        key = _as_written(old), _as_written(new)
        if key not in self._compared:
            self._compared[key] = list(map(_with_note, compare_rules(old, new, self.solver)))
        return self._compared[key]

    def permissions(self, old: Version, new: Version) -> list[Change]:
        """Of the two policies alone."""
        assert old.policy
        assert new.policy
        bounds = *compare_bounds(old.policy, new.policy), *compare_network(old.envelope, new.envelope)
        return [*self._rules(old.policy, new.policy), *bounds]

    def _policies(self, old: Version, new: Version, fallback: Version | None) -> list[Change]:
        if old.policy and new.policy:
            return self.permissions(old, new)
        if old.policy is new.policy:
            return []
        if not falls_back(old, new):
            itself = edited(looser_if(not old.policy), "policy", not new.policy, not old.policy)
            return list(_placed([itself], old, new))
        reason = f"its name now falls back on {FALLBACK}"
        if fallback is None or fallback.policy is None:
            return list(_placed([edited("unknown", "policy", True, False, f"{reason}, which is not here")], old, new))
        return [*_placed([edited("same", "policy", True, False, reason)], old, new), *self.permissions(old, fallback)]

    def compare(self, old: Version, new: Version, fallback: Version | None = None) -> list[Change]:
        """`fallback` is the new side's policy for a name that it lacks."""
        changes = self._policies(old, new, fallback)
        # That an agent came or went with its policy is said once.
        said = {(each.direction, each.after) for each in changes if each.setting == "policy"}
        of_chain = (c for c in _chains(old, new) if c.setting != "agent" or (c.direction, c.after) not in said)
        if new.chain is not None:
            changes += compare_declarations(old.declarations, new.declarations)
        return once([*changes, *_placed(of_chain, old, new)])
