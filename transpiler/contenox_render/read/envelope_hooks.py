"""Teach the strict reader the short forms of an envelope, and the checks that go beyond a type."""

import re
from collections.abc import Iterator, Sequence

from contenox_render.model.braces import brace_fault
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.envelope import (
    Glob,
    Grant,
    NetworkGrant,
    PathGrant,
    Seconds,
    ShellGrant,
    ShortName,
    StandingRule,
)
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import WAIT_FOREVER
from contenox_render.model.text import dotted, nearest, quote, toml_string
from contenox_render.read.duration import wait_seconds
from contenox_render.read.strict import StrictReader, bad_value, string, subject, wrong_type
from contenox_render.syntax.nodes import Node

MAX_NAME_BYTES = 512
# What Go trims. Python's own idea of white space takes in four control characters more.
WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

_ACTIONS = '"allow", "approve" or "deny"'
_GRANT_KEYS = ("grant", "timeout", "on_timeout")
_UNTRIMMED = ("model_allowlist", "backend_allowlist", "dirs", "hashes")


def trim_envelopes(node: Node) -> None:
    """Strip white space from an envelope's strings, in place, as contenox does."""
    value, (_, path) = node
    if len(path) == 4 and path[3] in _UNTRIMMED and path[2] != "tools":
        return
    for step, child in value.items() if type(value) is dict else enumerate(value) if type(value) is list else ():
        if type(child.value) is not str:
            trim_envelopes(child)
        elif (trimmed := child.value.strip(WHITE_SPACE)) != child.value:
            value[step] = Stated(trimmed, child.origin)


def _grant_table(node: Node) -> Node:
    """`x = "deny"` means `x = { grant = "deny" }`."""
    if isinstance(node.value, str):
        return Stated({"grant": node}, node.origin)
    if not isinstance(node.value, dict):
        raise wrong_type(node, "a grant", f"write {_ACTIONS}, or a table with the key grant")
    path = node.origin.path
    if path[2] == "tools":
        nested = {name: child for name, child in node.value.items() if _is_nested_grant(name, child)}
        if nested:
            raise Invalid(*(_unquoted_pattern(f"{path[3]}.{name}", child) for name, child in nested.items()))
    return node


def _is_nested_grant(name: str, node: Node) -> bool:
    is_grant = isinstance(node.value, dict) or node.value in ("allow", "approve", "deny")
    return is_grant and name not in _GRANT_KEYS and not nearest(name, _GRANT_KEYS)


def _unquoted_pattern(pattern: str, node: Node) -> Diagnostic:
    grant = quote(node.value) if isinstance(node.value, str) else "{ grant = ... }"
    message = f"without quotes, TOML reads {dotted(node.origin.path[3:])} as a nested table, not as a tools pattern"
    return error("bad-name", node.origin, message, f"write {quote(pattern)} = {grant}", at_key=True)


def read_glob(node: Node) -> str:
    """Return a glob. Raises `Invalid` if it is empty, or its braces are unbalanced or too many."""
    text = string(node)
    if not text:
        raise bad_value(node, "is an empty glob", "remove it")
    if fault := brace_fault(text):
        help = "close each { with }; to match a brace itself, write ?" if "unbalanced" in fault else "split it up"
        raise bad_value(node, fault, help)
    return text


def glob_faults(glob: str, origin: Origin) -> Sequence[Diagnostic]:
    """Return the errors of a condition's value, which is a glob only by its operator."""
    try:
        read_glob(Stated(glob, origin))
    except Invalid as invalid:
        return invalid.diagnostics
    return ()


def _wait(node: Node) -> int:
    if not isinstance(node.value, str):
        raise wrong_type(node, "a duration", 'write it in quotes and with a unit, such as "30s", or "never"')
    try:
        return wait_seconds(node.value)
    except ValueError as fault:
        raise bad_value(node, *fault.args) from None


def read_short_name(node: Node) -> str:
    text = string(node)
    if not text.strip(WHITE_SPACE) or len(text.encode(errors="surrogatepass")) > MAX_NAME_BYTES:
        raise bad_value(node, "is not a name", f"an entry is not blank, and has at most {MAX_NAME_BYTES} bytes")
    return text


def _check_wait(grant: Grant) -> Iterator[Diagnostic]:
    wait = grant.timeout or grant.on_timeout
    if wait is None:
        return
    axis = grant.origin.path[2:]
    if isinstance(grant, NetworkGrant) or axis == ("missions", "answer"):
        message = f"{dotted(axis)} never asks a person, so it takes no timeout"
        yield error("wait", wait.origin, message, "remove timeout and on_timeout", at_key=True)
    elif not grant.asks:
        message = f"{dotted(axis)} never asks a person, so there is nothing to wait for"
        help = 'remove timeout and on_timeout, or make the grant "approve"'
        yield error("wait", wait.origin, message, help, at_key=True)
    elif grant.timeout and grant.on_timeout and grant.timeout.value == WAIT_FOREVER:
        message = "on_timeout cannot apply to a wait that never runs out"
        help = 'remove on_timeout, or give timeout a duration such as "30m"'
        yield error("wait", grant.on_timeout.origin, message, help, at_key=True)


def _check_standing_rule(rule: StandingRule) -> Iterator[Diagnostic]:
    origin = rule.origin
    if not rule.tools and not rule.tool:
        help = 'name a toolset, as in tools = "local_fs"; to mean every tool, write tools = "*"'
        yield error("rule", origin, "this rule has neither tools nor tool", help)
    if not rule.when_key and (rule.when_op or rule.when_value):
        written = "when_op" if rule.when_op else "when_value"
        message = f"{written} needs when_key: the runtime would drop the condition and apply the rule to every call"
        yield error("rule", origin.child(written), message, 'add when_key, such as when_key = "path"', at_key=True)
    elif rule.when_key and not rule.when_op:
        help = 'add when_op, such as when_op = "glob"'
        yield error("rule", origin.child("when_key"), "when_key needs when_op", help, at_key=True)
    elif rule.when_op == "glob" and rule.when_value:
        yield from glob_faults(rule.when_value, origin.child("when_value"))
    for name in ("tools", "tool", "when_key"):
        written = getattr(rule, name)
        if re.search(r"^\s|\s$", written):
            node = Stated(written, origin.child(name))
            message = f"{subject(node)}: the runtime keeps the spaces in {quote(written)}, so no call would match"
            yield error("rule", node.origin, message, f"write {toml_string(written.strip())}")


def teach_envelopes(reader: StrictReader) -> None:
    """Register the envelope's types, short forms and checks with a reader."""
    reader.register(Glob, read_glob)
    reader.register(Seconds, _wait)
    reader.register(ShortName, read_short_name)
    for grant in (Grant, PathGrant, ShellGrant, NetworkGrant):
        reader.sugar[grant] = _grant_table
        reader.checks[grant] = _check_wait
    reader.checks[StandingRule] = _check_standing_rule
