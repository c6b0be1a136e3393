"""Reading `policy-tests.toml`, as strictly as `agents.toml`."""

from collections.abc import Iterator
from typing import Any

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.envelope import Glob
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy_tests import Arguments, Invariant, PolicyNames, PolicyTest, PolicyTests, forms
from contenox_render.model.text import listing
from contenox_render.read.config import source_in
from contenox_render.read.envelope_hooks import read_glob
from contenox_render.read.places import Places
from contenox_render.read.strict import StrictReader, string, wrong_type
from contenox_render.syntax.disk import MISSING
from contenox_render.syntax.nodes import Node, plain
from contenox_render.syntax.toml_file import read_toml

TESTS_NAME = "policy-tests.toml"

_EXAMPLE = '[[test]]\npolicy = "default"\nrun = "git push"\nexpect = "approve"'


def _policy_names(node: Node) -> tuple[Stated[str], ...]:
    if isinstance(node.value, str):
        return (node,)
    if not isinstance(node.value, list):
        raise wrong_type(node, 'a name, a list of names, or "*"')
    if not node.value:
        raise Invalid(error("bad-value", node.origin, "policy names no policy", 'write a name, or "*" for all'))
    return tuple(Stated(string(item), item.origin) for item in node.value)


def _arguments(node: Node) -> Any:
    if not isinstance(node.value, dict):
        raise wrong_type(node, "a table", 'for example: args = { path = "README.md" }')
    return plain(node)


def _check_entry(entry: PolicyTest | Invariant) -> Iterator[Diagnostic]:
    written = list(forms(entry))
    accepted = listing(["run"] * isinstance(entry, PolicyTest) + ["read", "write", "call"], "or")
    if not written:
        yield error("missing-key", entry.origin, "this entry does not say what to try", f"add one of {accepted}")
    elif len(written) > 1:
        message = f"this entry has {listing(written)}"
        yield error("bad-value", entry.origin.child(written[1]), message, "give each its own entry", at_key=True)
    elif isinstance(entry, PolicyTest) and entry.args is not None and entry.call is None:
        yield error("bad-value", entry.origin.child("args"), "args goes only with call", "remove it", at_key=True)


def read_policy_tests(places: Places) -> PolicyTests:
    source = source_in(places, places.workspace, places.state(TESTS_NAME))
    if places.fs.kind(source.path) == MISSING:
        raise Invalid(error("no-tests", Origin(source), "there is no such file", "`contenox-render init` writes one"))
    reader = StrictReader()
    reader.register(PolicyNames, _policy_names)
    reader.register(Arguments, _arguments)
    reader.register(Glob, read_glob)
    reader.checks |= {PolicyTest: _check_entry, Invariant: _check_entry}
    tests = reader.read(read_toml(source, places.fs.read).root, PolicyTests)
    if not tests.test and not tests.invariant:
        raise Invalid(error("no-tests", tests.origin, "the file holds no test", f"add one, such as:\n{_EXAMPLE}"))
    return tests
