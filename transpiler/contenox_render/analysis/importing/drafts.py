"""What a draft would decide, and which of its entries never would."""

from copy import deepcopy

from contenox_render.analysis.importing.by_tool import ByTool
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Source
from contenox_render.model.policy import Policy
from contenox_render.read.config import read_config
from contenox_render.resolve.envelopes import Resolved, inherit
from contenox_render.syntax.nodes import to_nodes
from contenox_render.targets.contenox.draft import Draft, Standing
from contenox_render.targets.contenox.rules import Emitter

_NAME = "imported"
_SOURCE = Source("the imported envelope", "the imported envelope", "workspace")
_PATH_LISTS = (("deny", "deny_paths"), ("approve", "approve_paths"))


def policy_of(draft: Draft, parent: Resolved | None = None) -> Policy:
    """As the runtime would render it, without the cost of loading a workspace."""
    config, faults = read_config([to_nodes({"envelopes": {_NAME: draft.data()}}, _SOURCE)])
    if faults:
        raise Invalid(*faults)
    return Emitter().policy(inherit(parent, _NAME, config.envelopes[_NAME], "runtime"))


def without_dead_entries(draft: Draft, solver: Solver) -> Draft:
    """The same in effect, less the globs, standing rules and patterns that never decide."""
    policy = policy_of(draft)
    rules = [policy.rules[number] for number in ByTool(policy, solver).live]
    standing = {(rule.axis, Standing(rule.tools, rule.tool, *rule.when)) for rule in rules}
    entries = {(rule.axis, rule.action, rule.when[0].value) for rule in rules if rule.when}
    patterns = {rule.origin.path[3] for rule in rules if rule.axis == "tools" and rule.origin}
    kept = deepcopy(draft)
    kept.always_deny = [rule for rule in draft.always_deny if ("always_deny", rule) in standing]
    kept.always_allow = [rule for rule in draft.always_allow if ("always_allow", rule) in standing]
    kept.tools = {pattern: grant for pattern, grant in kept.tools.items() if pattern in patterns}
    for axis, grant in list(kept.axes.items()):
        for action, key in _PATH_LISTS:
            grant.extend(key, [glob for glob in grant.lists.pop(key, ()) if (axis, action, glob) in entries])
        if all(rule.axis != axis for rule in rules):
            del kept.axes[axis]
    return kept
