"""Compare two versions of one policy name, and make a digest of what was compared.

The digest holds no name, comment, layout, prompt or model, so none of those changes it.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby

from contenox_render.diff.bounds import BLOCKS, ceiling, compare_bounds, compare_network, grants, values_in_force
from contenox_render.diff.chains import Document, compare_chains, take_apart
from contenox_render.diff.change import Change, edited, looser_if
from contenox_render.diff.declarations import HARMLESS, compare_declarations, loose_fields
from contenox_render.diff.rules import compare_rules
from contenox_render.diff.sandbox import compare_protection, compare_sandboxes, sandbox_facts
from contenox_render.diff.version import FALLBACK, UNREADABLE, Version, falls_back
from contenox_render.files.disk import digest
from contenox_render.model.policy import Policy, Rule, list_entries
from contenox_render.runtimes.contenox.tools import is_gated
from contenox_render.solver.solver import Solver


def _with_note(change: Change) -> Change:
    toolset = change.call.tools if change.call else change.setting.removeprefix("wait for ").partition(".")[0]
    if is_gated(toolset):
        return change
    note = f"the runtime does not enforce rules on {toolset}"
    return change._replace(reason="; ".join(filter(None, (change.reason, note))))


def _as_written(policy: Policy) -> object:
    """Return a key that is equal for policies with the same rules from the same lines."""
    rules = tuple((rule, rule.origin) for rule in policy.rules)
    return rules, policy.default_action, policy.default_origin, bool(values_in_force(policy, "trusted_binaries"))


def _has_same_rules(old: Policy, new: Policy) -> bool:
    return old.rules == new.rules and old.default_action == new.default_action


def _placed(changes: Iterable[Change], old: Version, new: Version) -> Iterator[Change]:
    for each in changes:
        yield each._replace(old_origin=old.origin_of(each.setting), new_origin=new.origin_of(each.setting))


def _chains(old: Version, new: Version) -> list[Change]:
    if old.chain == new.chain:
        return []
    if old.chain is None or new.chain is None:
        return [edited(looser_if(old.chain is None), "agent", old.chain is not None, new.chain is not None)]
    if UNREADABLE in old.chain or UNREADABLE in new.chain:
        return [edited("unknown", "chain", True, True, "this chain does not load here, but contenox may load it")]
    return compare_chains(old.chain, new.chain)


def once(changes: Iterable[Change]) -> list[Change]:
    """Drop repeats of a change, as when several files of one agent say the same."""
    unique: dict[object, Change] = {}
    for change in changes:
        unique.setdefault((change.identity, change.direction != "same" and change.new_origin), change)
    return list(unique.values())


class Differ:
    """Compares versions of policies, and remembers its work, since many policies share their rules."""

    def __init__(self, each_entry: bool = False, only_wider: bool = False) -> None:
        """The options are those of `compare_rules`."""
        self.solver, self._options = Solver(), (each_entry, only_wider)
        self._compared: dict[object, list[Change]] = {}

    def _rules(self, old: Policy, new: Policy) -> list[Change]:
        if _has_same_rules(old, new):
            return []
        key = _as_written(old), _as_written(new)
        if key not in self._compared:
            self._compared[key] = list(map(_with_note, compare_rules(old, new, self.solver, *self._options)))
        return self._compared[key]

    def permissions(self, old: Version, new: Version) -> list[Change]:
        """Compare the rules, bounds and sandboxes of two policies, which may come from different workspaces."""
        assert old.policy
        assert new.policy
        bounds = *compare_bounds(old.policy, new.policy), *compare_network(old.envelope, new.envelope)
        changes = [*self._rules(old.policy, new.policy), *bounds, *compare_sandboxes(old.sandbox, new.sandbox)]
        if old.sandbox and new.sandbox and not _has_same_rules(old.policy, new.policy):
            changes += compare_protection((old.policy, old.sandbox), (new.policy, new.sandbox), self.solver)
        return changes

    def _policies(self, old: Version, new: Version, fallback: Version | None) -> list[Change]:
        if old.policy and new.policy:
            return self.permissions(old, new)
        if old.policy is new.policy:
            return []
        if not falls_back(old, new):
            itself = edited(looser_if(not old.policy), "policy", not new.policy, not old.policy)
            return list(_placed([itself], old, new))
        reason = f"a run that still names it gets the policy {FALLBACK}"
        if fallback is None or fallback.policy is None:
            return list(_placed([edited("unknown", "policy", True, False, f"{reason}, which is not here")], old, new))
        return [*_placed([edited("same", "policy", True, False, reason)], old, new), *self.permissions(old, fallback)]

    def compare(self, old: Version, new: Version, fallback: Version | None = None) -> list[Change]:
        """Compare two policies and their agents. `fallback` is what applies if the new side lacks the name."""
        changes = self._policies(old, new, fallback)
        # That an agent came or went with its policy is said once.
        said = {(each.direction, each.after) for each in changes if each.setting == "policy"}
        of_chain = (c for c in _chains(old, new) if c.setting != "agent" or (c.direction, c.after) not in said)
        if new.chain is not None:
            changes += compare_declarations(old.declarations, new.declarations)
        return once([*changes, *_placed(of_chain, old, new)])


def _text(facts: object) -> str:
    return json.dumps(facts, sort_keys=True, default=repr)


def digest_of(facts: object) -> str:
    return digest(_text(facts).encode()).hex()


def _scope(rule: Rule) -> str:
    when = [
        (key, op, value if op in ("eq", "glob") else sorted(set(list_entries(value)))) for key, op, value in rule.when
    ]
    return _text((rule.tools, rule.tool, when))


def _policy(policy: Policy) -> object:
    """Return a policy's effect. The order of neighbouring rules with the same action is left out."""
    runs = groupby(policy.rules, lambda rule: (rule.action, rule.timeout_s, rule.on_timeout))
    rules = [(effect, sorted(set(map(_scope, run)))) for effect, run in runs]
    return rules, policy.default_action, [values_in_force(policy, name) for name in BLOCKS]


def _chain(document: Document) -> object:
    chain = take_apart(document)
    tasks = {
        name: task._asdict() | {"toolsets": sorted(task.toolsets), "hidden": sorted(task.hidden)}
        for name, task in chain.tasks.items()
    }
    return tasks, chain.token_limit, chain.rest


def facts_of(version: Version) -> object:
    """Return what a digest covers. Stored acceptances hold such digests, so a new key must be absent when unused."""
    fields = {
        _text((place, path)): value
        for place, declaration in version.declarations.items()
        for path, value in loose_fields(declaration).items()
        if path[0] not in HARMLESS
    }
    return {
        "policy": version.policy and _policy(version.policy),
        "chain": None if version.chain is None else _chain(version.chain),
        "network": list(map(ceiling, grants(version.envelope).values())),
        "fields": fields,
        **({"sandbox": sandbox_facts(version.sandbox)} if version.sandbox else {}),
    }
