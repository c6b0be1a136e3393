"""Read `policy-tests.toml`, and check it as strictly as `agents.toml`."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from contenox_render.files.disk import MISSING
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.envelope import Glob
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy_tests import (
    FORMS,
    Arguments,
    Effects,
    Invariant,
    PolicyNames,
    PolicyTest,
    PolicyTests,
    forms,
)
from contenox_render.model.text import listing, quote
from contenox_render.read.config import source_in
from contenox_render.read.envelope_hooks import read_glob
from contenox_render.read.places import Places
from contenox_render.read.strict import StrictReader, string, wrong_type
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


def _misplaced(invariant: Invariant) -> Iterator[tuple[str, str]]:
    """Yield each key that would have no effect in this invariant, and the keys that it needs."""
    is_about_files = invariant.read is not None or invariant.write is not None
    if (
        invariant.routes
        and not is_about_files
        and (invariant.routes == "axis" or not (invariant.run or invariant.ability))
    ):
        yield "routes", "read or write"
    is_about_reading = invariant.read or invariant.ability == "read-secrets"
    if invariant.untracked and (invariant.routes == "axis" or not is_about_reading):
        yield "untracked", 'read and routes = "all"'
    if invariant.ignore_case and not (is_about_files or invariant.ability):
        yield "ignore_case", "read, write or an ability"


def _check_invariant(invariant: Invariant, form: str) -> Iterator[Diagnostic]:
    origin = invariant.origin
    for name, partner in _misplaced(invariant):
        yield error("bad-value", origin.child(name), f"{name} goes only with {partner}", "remove it", at_key=True)
    if invariant.never_asks is False:
        yield error("bad-value", origin.child(form), "never_asks = false checks nothing", "write true, or remove it")
    if form not in ("never_asks", "within"):
        if invariant.at_most is None:
            help = 'add at_most = "deny", "approve" or "allow"'
            yield error("missing-key", origin, "this invariant has no at_most", help)
    elif invariant.at_most:
        yield error("bad-value", origin.child("at_most"), f"{form} takes no at_most", "remove it", at_key=True)


def _check_entry(entry: PolicyTest | Invariant) -> Iterator[Diagnostic]:
    written = list(forms(entry))
    if not written:
        accepted = listing([name for name in FORMS if hasattr(entry, name)], "or")
        yield error("missing-key", entry.origin, "this entry does not say what to check", f"add one of {accepted}")
    elif len(written) > 1:
        message = f"this entry has {listing(written)}, but can check only one"
        yield error("bad-value", entry.origin.child(written[1]), message, "give each its own entry", at_key=True)
    elif isinstance(entry, Invariant):
        yield from _check_invariant(entry, written[0])
    elif entry.args is not None and entry.call is None:
        yield error("bad-value", entry.origin.child("args"), "args goes only with call", "remove it", at_key=True)


def _check_effects(effects: Effects) -> Iterator[Diagnostic]:
    seen: dict[object, str] = {}
    spelt = [(tuple(words.split()), words, each) for words, each in effects.commands.items()]
    patterns = [(pattern.removesuffix(".*"), pattern, each) for pattern, each in effects.tools.items()]
    for meaning, written, stated in (*spelt, *patterns):
        if (first := seen.setdefault(meaning, written)) != written:
            message = f"{quote(written)} and {quote(first)} are the same"
            yield error("duplicate-key", stated.origin, message, "keep one of the two", at_key=True)


@cache
def _reader() -> StrictReader:
    reader = StrictReader()
    reader.register(PolicyNames, _policy_names)
    reader.register(Arguments, _arguments)
    reader.register(Glob, read_glob)
    reader.checks |= {PolicyTest: _check_entry, Invariant: _check_entry, Effects: _check_effects}
    return reader


def read_tests_if_any(places: Places) -> PolicyTests:
    """Return the workspace's policy tests. A missing file counts as an empty one."""
    source = source_in(places, places.workspace, places.state(TESTS_NAME))
    if places.fs.kind(source.path) == MISSING:
        return PolicyTests(origin=Origin(source))
    return _reader().read(read_toml(source, places.fs.read).root, PolicyTests)


def require_some_test(tests: PolicyTests, places: Places) -> None:
    """Raise `Invalid` if there is no test, so that a run cannot pass by finding none."""
    if places.fs.kind(tests.origin.source.path) == MISSING:
        raise Invalid(error("no-tests", tests.origin, "there is no such file", "`contenox-render init` writes one"))
    if not tests.test and not tests.invariant:
        raise Invalid(error("no-tests", tests.origin, "the file holds no test", f"add one, such as:\n{_EXAMPLE}"))
