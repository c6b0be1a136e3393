"""Serialise a policy or a chain to the exact bytes of its file."""

from functools import lru_cache

import orjson

from contenox_render.model.call import Condition
from contenox_render.model.policy import Policy, Rule

POLICY_SCHEMA = "https://contenox.com/schema/hitl-policy-v1.schema.json"


def json_bytes(document: object) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


@lru_cache(maxsize=256)  # A glob yields a rule for each of up to eight tools, and children inherit them all.
def _condition_documents(when: tuple[Condition, ...]) -> list[dict[str, str]]:
    return [{"key": key, "op": op, "value": value} for key, op, value in when]


def rule_document(rule: Rule) -> dict[str, object]:
    document: dict[str, object] = {"tools": rule.tools, "tool": rule.tool}
    if rule.when:
        document["when"] = _condition_documents(rule.when)
    document["action"] = rule.action
    if rule.timeout_s:
        document["timeout_s"] = rule.timeout_s
    if rule.on_timeout:
        document["on_timeout"] = rule.on_timeout
    return document


def block_documents(policy: Policy) -> dict[str, dict[str, object]]:
    blocks = {"compute": policy.compute, "attention": policy.attention, "trusted_binaries": policy.trusted_binaries}
    return {
        name: {key: stated.value for key, stated in block.items() if stated.value}
        for name, block in blocks.items()
        if block is not None
    }


def policy_document(policy: Policy) -> dict[str, object]:
    """Return a policy as its file holds it, with the keys in the runtime's order."""
    notes = {"//": policy.header, "//reserved": policy.reserved}
    return {
        "$schema": POLICY_SCHEMA,
        **{key: text for key, text in notes.items() if text},
        "version": 1,
        "default_action": policy.default_action,
        "rules": [rule_document(rule) for rule in policy.rules],
        **block_documents(policy),
    }
