"""Changes to `policy-tests.toml`. A check that is gone can no longer stop a widening, so that is one itself."""

from collections.abc import Iterator, Sequence
from functools import cache

from contenox_render.analysis.diff.change import Change, edited, verdict
from contenox_render.analysis.diff.comparison import Compared
from contenox_render.analysis.diff.digests import digest_of
from contenox_render.analysis.diff.file_changes import Side
from contenox_render.analysis.diff.rules import compare_rules
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Condition, Policy, Rule, is_wider
from contenox_render.model.policy_tests import EVERY_POLICY, Invariant, PolicyTest, PolicyTests, forms
from contenox_render.model.table import stated_keys
from contenox_render.model.text import listing, mask_secrets
from contenox_render.read.places import STATE_FOLDER
from contenox_render.read.policy_tests import TESTS_NAME, read_policy_tests

Entry = PolicyTest | Invariant

TESTS_FILE = f"{STATE_FOLDER}/{TESTS_NAME}"

_COMPARED = ("version", "test", "invariant")
# Every other key says what is tried, so an entry in which it differs is another entry.
_HOW_STRICT = ("policy", "expect", "at_most")


def _read(side: Side) -> PolicyTests | None:
    """None for a file that does not load."""
    try:
        return read_policy_tests(side.places)
    except Invalid as invalid:
        fault = invalid.diagnostics[0]
        return PolicyTests(origin=fault.origin) if fault.code == "no-tests" and fault.origin else None


def _names(entry: Entry, side: Side) -> set[str]:
    def name_of(written: str) -> str:
        try:
            return side.build.find(written, hand_written=True)
        except Invalid:
            return written

    return {name if name == EVERY_POLICY else name_of(name) for name, _ in entry.policy}


def _action(entry: Entry) -> str:
    return entry.expect if isinstance(entry, PolicyTest) else entry.at_most


def _tried(entry: Entry) -> dict[str, object]:
    return {key: value for key, value in stated_keys(entry).items() if key not in _HOW_STRICT}


def _denying(form: str, text: str) -> Policy:
    toolset, _, tool = text.partition(".")
    on_path = Rule("*", "*", "deny", (Condition("path", "glob", text),))
    return Policy(rules=(Rule(toolset, tool or "*", "deny") if form == "call" else on_path,), default_action="allow")


class _Checks:
    def __init__(self, solver: Solver) -> None:
        self.solver, self.takes_in = solver, cache(self._takes_in)

    def _takes_in(self, form: str, outer: str, inner: str) -> bool:
        if form not in ("read", "write", "call"):
            return False
        changes = compare_rules(_denying(form, inner), _denying(form, outer), self.solver)
        return verdict(changes) in ("narrower", "equivalent")

    def tries_all_of(self, entry: Entry, other: Entry) -> bool:
        if type(entry) is not type(other):
            return False
        ours, theirs = _tried(entry), _tried(other)
        if ours == theirs or isinstance(entry, PolicyTest) or ours.keys() != theirs.keys():
            return ours == theirs
        return all(ours[key] == theirs[key] or self.takes_in(key, ours[key], theirs[key]) for key in ours)

    def lost(self, entry: Entry, side: Side, others: Sequence[Entry], other_side: Side) -> tuple[set[str], str]:
        """The policies that no entry of the other side holds to as much, and how that comes."""
        names = _names(entry, side)
        same = [other for other in others if type(other) is type(entry) and _tried(other) == _tried(entry)]
        for candidates in (same, others):  # The plain case first, which needs no solver.
            related = [other for other in candidates if self.tries_all_of(other, entry)]
            strict = [other for other in related if not is_wider(_action(other), _action(entry))]  # type: ignore[arg-type]
            kept = {name for other in strict for name in _names(other, other_side)}
            if EVERY_POLICY in kept or names <= kept:
                return set(), ""
        return names - kept, "narrowed" if strict else "loosened" if related else "removed"


def _in_words(entry: Entry) -> str:
    tried = " ".join(f"{form} {mask_secrets(text)}" for form, text in forms(entry).items())
    return f"{'test' if isinstance(entry, PolicyTest) else 'invariant'} {tried}"


def _entries(tests: PolicyTests) -> list[Entry]:
    return [*tests.test, *tests.invariant]


def _changes(was: PolicyTests, now: PolicyTests, old: Side, new: Side, solver: Solver) -> Iterator[Change]:
    checks = _Checks(solver)
    edited_into: dict[str, Origin] = {_in_words(entry): entry.origin for entry in _entries(now)}
    weakened = set()
    for entry in _entries(was):
        names, how = checks.lost(entry, old, _entries(now), new)
        if names:
            weakened.add(setting := _in_words(entry))
            who = "every policy" if EVERY_POLICY in names else listing(sorted(names), most=4)
            change = edited("wider", setting, True, how != "removed" or setting in edited_into)
            reason = f"it no longer holds {who} to {_action(entry)}"
            yield change._replace(reason=reason, old_origin=entry.origin, new_origin=edited_into.get(setting))
    earlier = set(map(_in_words, _entries(was)))
    for entry in _entries(now):
        if (setting := _in_words(entry)) not in weakened and checks.lost(entry, new, _entries(was), old)[0]:
            yield edited("narrower", setting, setting in earlier, True)._replace(new_origin=entry.origin)
    for key in (stated_keys(was) | stated_keys(now)).keys() - set(_COMPARED):
        yield edited("unknown", key, True, True, "the file changed, and this part of it is not compared")


def _digest(tests: PolicyTests | None, side: Side) -> str:
    if tests is None:
        return digest_of(side.files.get(TESTS_FILE))
    each = ((type(e).__name__, _tried(e), _action(e), sorted(_names(e, side))) for e in _entries(tests))
    return digest_of(sorted(set(map(digest_of, each))))


def compare_policy_tests(old: Side, new: Side, solver: Solver) -> list[Compared]:
    if old.files.get(TESTS_FILE) == new.files.get(TESTS_FILE):
        return []
    was, now = _read(old), _read(new)
    if was and now:
        changes = list(_changes(was, now, old, new, solver))
    else:
        reason = f"it {'did' if now else 'does'} not load; `contenox-render test` says why"
        change = edited("unknown", "file", TESTS_FILE in old.files, TESTS_FILE in new.files, reason)
        changes = [change._replace(old_origin=old.origin(TESTS_FILE), new_origin=new.origin(TESTS_FILE))]
    return [Compared(TESTS_FILE, changes, lambda: (_digest(was, old), _digest(now, new)), "tests")]
