"""A digest of what was compared. It holds no name, comment, layout, prompt or model, so none of those changes it."""

import json
from itertools import groupby

from contenox_render.analysis.diff.bounds import BLOCKS, values_in_force
from contenox_render.analysis.diff.chain_parts import Document, take_apart
from contenox_render.analysis.diff.declarations import HARMLESS, loose_fields
from contenox_render.analysis.diff.network import ceiling, grants
from contenox_render.analysis.diff.version import Version
from contenox_render.model.policy import Policy, Rule, list_entries
from contenox_render.syntax.disk import digest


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
    """Among neighbours that decide alike, the order of the rules says nothing."""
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
    }
