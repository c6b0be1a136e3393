"""Load policy and chain JSON, and refuse what the runtime would fail to load."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any, Literal

from attrs import frozen

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.envelope import (
    AbsolutePath,
    AttentionCap,
    Folders,
    MaxTokens,
    MaxToolCalls,
    MaxTurns,
    Names,
    OnExhausted,
    RuleName,
    Sha256,
    ShortName,
)
from contenox_render.model.origin import Source, Stated, value_or
from contenox_render.model.policy import MAX_WAIT_SECONDS, WAIT_FOREVER, Action, Condition, Operator, Policy, Rule
from contenox_render.model.table import Between, Table, stated_keys
from contenox_render.model.text import dotted
from contenox_render.read.envelope_hooks import glob_faults, read_short_name
from contenox_render.read.strict import StrictReader, wrong_type
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.nodes import Node, kind_of, plain


@frozen(eq=False, repr=False, kw_only=True)
class _Condition(Table):
    key: str = ""
    op: Operator
    value: str = ""


@frozen(eq=False, repr=False, kw_only=True)
class _Rule(Table):
    tools: RuleName = ""
    tool: RuleName = ""
    when: tuple[_Condition, ...] = ()
    action: Action
    timeout_s: Annotated[int, Between(WAIT_FOREVER, MAX_WAIT_SECONDS)] = 0
    on_timeout: Literal["deny", "approve", ""] = ""


@frozen(eq=False, repr=False, kw_only=True)
class _Compute(Table):
    maxTurns: Stated[MaxTurns] | None = None
    maxToolCalls: Stated[MaxToolCalls] | None = None
    maxTokens: Stated[MaxTokens] | None = None
    modelAllowlist: Stated[Names] | None = None
    backendAllowlist: Stated[Names] | None = None
    onExhausted: Stated[OnExhausted] | None = None


@frozen(eq=False, repr=False, kw_only=True)
class _Attention(Table):
    allowAgentAnswers: Stated[bool] | None = None
    maxAgentAnswers: Stated[AttentionCap] | None = None
    allowAgentApprovals: Stated[bool] | None = None
    maxAgentApprovals: Stated[AttentionCap] | None = None


@frozen(eq=False, repr=False, kw_only=True)
class _TrustedBinaries(Table):
    dirs: Stated[Folders] | None = None
    hashes: Stated[dict[AbsolutePath, Sha256]] | None = None


@frozen(eq=False, repr=False, kw_only=True)
class _Policy(Table):
    version: Annotated[int, Between(1, 1)] = 1
    default_action: Stated[Action] | None = None
    rules: tuple[_Rule, ...] = ()
    compute: _Compute | None = None
    attention: _Attention | None = None
    trusted_binaries: _TrustedBinaries | None = None


def _without_comments(node: Node) -> Node:
    """Drop the comment keys, and each null, which Go reads as a key that is left out."""
    if not isinstance(node.value, dict):
        return node
    kept = {name: child for name, child in node.value.items() if child.value is not None}
    return Stated({name: child for name, child in kept.items() if name[:2] != "//" and name != "$schema"}, node.origin)


def _check_condition(condition: _Condition) -> Iterator[Diagnostic]:
    if condition.op == "glob" and condition.value:
        yield from glob_faults(condition.value, condition.origin.child("value"))


def _check_wait(rule: _Rule) -> Iterator[Diagnostic]:
    name = dotted(rule.origin.path)
    if rule.action != "approve" and (rule.timeout_s or rule.on_timeout):
        origin = rule.origin.child("timeout_s" if rule.timeout_s else "on_timeout")
        yield error("wait", origin, f"{name} has a wait, but never asks a person", "remove timeout_s and on_timeout")
    elif rule.timeout_s == WAIT_FOREVER and rule.on_timeout:
        message = f"{name}: on_timeout cannot apply to a wait that never runs out"
        yield error("wait", rule.origin.child("on_timeout"), message, "remove it, or set timeout_s above zero")


@cache
def _reader() -> StrictReader:
    reader = StrictReader()
    reader.register(ShortName, read_short_name)
    reader.sugar |= dict.fromkeys(
        (_Policy, _Rule, _Condition, _Compute, _Attention, _TrustedBinaries), _without_comments
    )
    reader.checks |= {_Condition: _check_condition, _Rule: _check_wait}
    return reader


def read_policy(source: Source, read: Callable[[str, int], bytes]) -> Policy:
    """Load a policy file. Raises `Invalid` for one that contenox would refuse or misread."""
    written = _reader().read(read_json(source, read), _Policy)
    rules = tuple(
        Rule(
            rule.tools,
            rule.tool,
            rule.action,
            tuple(Condition(each.key, each.op, each.value) for each in rule.when),
            rule.timeout_s,
            rule.on_timeout,
            rule.origin,
        )
        for rule in written.rules
    )
    return Policy(
        rules=rules,
        default_action=value_or(written.default_action, "approve"),
        default_origin=written.default_action.origin if written.default_action else None,
        compute=stated_keys(written.compute) if written.compute else None,
        attention=stated_keys(written.attention) if written.attention else None,
        trusted_binaries=stated_keys(written.trusted_binaries) if written.trusted_binaries else None,
    )


# A list stands for a list of its one item's shape, and the key "*" for any key. Other keys are not looked at.
_CONFIG = {"tools": [""], "hide_tools": [""], "tools_policies": {"*": {"*": ""}}}
_TASK = {"id": "", "execute_config": _CONFIG, "transition": {"branches": [{}]}, "retry_on_failure": 0}
_CHAIN = {"tasks": [_TASK], "token_limit": 0}


def _check(node: Node, shape: object) -> None:
    if kind_of(node.value) != kind_of(shape):
        raise wrong_type(node, kind_of(shape))
    if isinstance(shape, list):
        for item in node.value:
            _check(item, shape[0])
    elif isinstance(shape, dict):
        if "id" in shape and "id" not in node.value:
            raise Invalid(error("missing-key", node.origin, "this task has no id"))
        for name, child in node.value.items():
            # Go reads null as a key that is left out.
            if "*" in shape or (name in shape and (child.value is not None or name == "id")):
                _check(child, shape.get(name, shape.get("*")))


def read_chain(source: Source, read: Callable[[str, int], bytes]) -> dict[str, Any]:
    root = read_json(source, read)
    _check(root, _CHAIN)
    chain = dict(plain(root))
    ids = [task["id"] for task in chain.get("tasks") or ()]
    if len(set(ids)) < len(ids):
        raise Invalid(error("duplicate-id", root.origin.child("tasks"), "two tasks have one id", "rename one of them"))
    return chain
