"""Compare two versions of `policy-tests.toml`. A lost check or a new vouch counts as wider."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from operator import ge
from typing import get_args

from contenox_render.diff.change import NOT_COMPARED, Change, Compared, differing_keys, edited, looser_if, verdict
from contenox_render.diff.differ import Differ, digest_of, facts_of
from contenox_render.diff.files import Side
from contenox_render.diff.rules import compare_rules
from contenox_render.diff.version import Version, version_in
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.policy import PERMISSIVENESS, Action, Condition, Policy, Rule, pattern_tool
from contenox_render.model.policy_tests import EVERY_POLICY, Effect, Invariant, PolicyTest, PolicyTests, forms
from contenox_render.model.table import stated_keys
from contenox_render.model.text import listing, mask_secrets
from contenox_render.reach.vouches import Vouch, Vouches
from contenox_render.read.places import STATE_FOLDER
from contenox_render.read.policy_tests import TESTS_NAME, read_tests_if_any
from contenox_render.read.written import unstructure
from contenox_render.solver.solver import Solver


def _admitted(vouch: Vouch | None) -> set[str]:
    """Return the effects that a vouch allows for. With no vouch, that is all of them."""
    if vouch is None or "runs" in vouch.effects:
        return set(get_args(Effect))
    return {*vouch.effects, *["tracked"] * ("reads" in vouch.effects)}


def _in_force(old: Vouches, new: Vouches) -> Iterator[tuple[str, Vouch | None, Vouch | None]]:
    """Yield the old and new vouch for each command and tool. When one vouch goes, a broader one may take over."""
    for words in {**old.commands, **new.commands}:
        yield "commands", old.for_command(words), new.for_command(words)
    patterns = list({**old.tools, **new.tools})
    crossings = product((s for s, t in patterns if t == "*"), (t for s, t in patterns if s == "*"))
    for tool in dict.fromkeys((*patterns, *crossings)):
        yield "tools", old.for_tool(tool), new.for_tool(tool)


def compare_vouches(old: Vouches, new: Vouches) -> Iterator[Change]:
    """Yield a change for each command or tool that is now assumed to do less, or more."""
    for table, was, now in dict.fromkeys(_in_force(old, new)):
        if _admitted(was) != _admitted(now) and (vouch := now or was):
            before, after = (sorted(each.effects) if each else None for each in (was, now))
            is_wider = bool(_admitted(was) - _admitted(now))
            yield Change(
                looser_if(is_wider),
                before,
                after,
                setting=f"effects.{table}.{mask_secrets(vouch.subject)}",
                old_origin=was.origin if was else None,
                new_origin=now.origin if now else None,
            )


def vouched_for(vouches: Vouches) -> object:
    """Return the vouches for a digest, without their order or spelling."""
    tables = vouches.commands.items(), vouches.tools.items()
    return [sorted((subject, sorted(_admitted(vouch))) for subject, vouch in table) for table in tables]


Entry = PolicyTest | Invariant

TESTS_FILE = f"{STATE_FOLDER}/{TESTS_NAME}"

COMPARED = ("version", "test", "invariant", "effects", "effects.commands", "effects.tools")

# Every other key says what is tried, so an entry in which it differs is another entry.
_HOW_STRICT = ("policy", "expect", "at_most", "routes", "untracked", "ignore_case")
_LIMITS = {"deny": "denied", "approve": "denied or asked about", "allow": "allowed"}
# With no `routes`, another open route is a warning, on which `test --strict` fails.
_ROUTES = ("axis", None, "all")


def _read(side: Side) -> PolicyTests | None:
    """Return one side's tests, or None if its file does not load."""
    try:
        return read_tests_if_any(side.places)
    except Invalid:
        return None


def _names(entry: Entry, side: Side) -> set[str]:
    def name_of(written: str) -> str:
        try:
            return side.build.find(written, hand_written=True)
        except Invalid:
            return written

    return {name if name == EVERY_POLICY else name_of(name) for name, _ in entry.policy}


def _action(entry: Entry) -> Action:
    return entry.expect if isinstance(entry, PolicyTest) else entry.limit


def _strictness(entry: Entry) -> tuple[int, ...]:
    """Return numbers that are each higher where an entry demands more."""
    if isinstance(entry, PolicyTest):
        return (-PERMISSIVENESS[entry.expect],)
    routes = _ROUTES.index("all" if entry.covers_all_routes else entry.routes)
    return -PERMISSIVENESS[entry.limit], routes, not entry.untracked, bool(entry.ignore_case)


def _tried(entry: Entry) -> dict[str, object]:
    return {key: value for key, value in stated_keys(entry).items() if key not in _HOW_STRICT}


def _denying(form: str, text: str) -> Policy:
    on_path = Rule("*", "*", "deny", (Condition("path", "glob", text),))
    return Policy(rules=(Rule(*pattern_tool(text), "deny") if form == "call" else on_path,), default_action="allow")


def _ceilings(entry: Entry, side: Side) -> list[Version]:
    """Return the envelope that a `within` invariant names, in each reading. Any other entry has none."""
    name = forms(entry).get("within", "")
    return [version_in(build, name) for build in side.builds if name in build.enforced_names]


class _Checks:
    def __init__(self, solver: Solver) -> None:
        self.solver, self.takes_in = solver, cache(self._takes_in)

    def _takes_in(self, form: str, outer: str, inner: str) -> bool:
        if form == "run":
            return inner.split()[: len(outer.split())] == outer.split()
        if form not in ("read", "write", "call"):
            return False
        changes = compare_rules(_denying(form, inner), _denying(form, outer), self.solver)
        return verdict(changes) in ("narrower", "equivalent")

    def _is_no_higher(self, ceilings: list[Version], others: list[Version]) -> bool:
        changes = (change for pair in zip(others, ceilings, strict=False) for change in Differ().permissions(*pair))
        return bool(ceilings) and verdict(changes) in ("narrower", "equivalent")

    def tries_all_of(self, entry: Entry, side: Side, other: Entry, other_side: Side) -> bool:
        if "within" in forms(entry) and "within" in forms(other):
            return self._is_no_higher(_ceilings(entry, side), _ceilings(other, other_side))
        if type(entry) is not type(other):
            return False
        ours, theirs = _tried(entry), _tried(other)
        if ours == theirs or isinstance(entry, PolicyTest) or ours.keys() != theirs.keys():
            return ours == theirs
        return all(ours[key] == theirs[key] or self.takes_in(key, ours[key], theirs[key]) for key in ours)

    def lost(self, entry: Entry, side: Side, others: Sequence[Entry], other_side: Side) -> set[str]:
        """Return the entry's policies of which no entry of the other side demands as much."""
        names, wanted = _names(entry, side), _strictness(entry)
        strict = [other for other in others if all(map(ge, _strictness(other), wanted))]
        # The same entry first, which needs no solver.
        for other in sorted(strict, key=lambda other: forms(other) != forms(entry)):
            theirs = _names(other, other_side)
            if (EVERY_POLICY in theirs or names & theirs) and self.tries_all_of(other, other_side, entry, side):
                names = set() if EVERY_POLICY in theirs else names - theirs
            if not names:
                break
        return names


def _in_words(entry: Entry) -> str:
    tried = " ".join(f"{form} {mask_secrets(text)}".rstrip() for form, text in forms(entry).items())
    return f"{'test' if isinstance(entry, PolicyTest) else 'invariant'} {tried}"


def _entries(tests: PolicyTests) -> list[Entry]:
    return [*tests.test, *tests.invariant]


def _without_twins(ours: PolicyTests, side: Side, theirs: PolicyTests, other_side: Side) -> list[Entry]:
    twins = {_entry_digest(entry, other_side) for entry in _entries(theirs)}
    return [entry for entry in _entries(ours) if _entry_digest(entry, side) not in twins]


def _loss(entry: Entry, names: set[str], is_still_there: bool) -> str:
    """Say what an entry that was removed or loosened no longer ensures."""
    who, tried = (
        "every policy" if EVERY_POLICY in names else listing(f"`{name}`" for name in sorted(names)),
        forms(entry),
    )
    if is_still_there:
        return f"it now demands less of {who}" + ", or the envelope that it names got wider" * ("within" in tried)
    if "within" in tried:
        return f"it checked that {who} stays within that envelope"
    return (
        f"it checked that {who} never asks"
        if "never_asks" in tried
        else f"it checked that this is {_LIMITS[_action(entry)]} under {who}"
    )


def _changes(was: PolicyTests, now: PolicyTests, old: Side, new: Side, solver: Solver) -> Iterator[Change]:
    checks = _Checks(solver)
    before, after = _without_twins(was, old, now, new), _without_twins(now, new, was, old)
    edited_into = {_in_words(entry): entry.origin for entry in after}
    weakened = set()
    for entry in before:
        if names := checks.lost(entry, old, _entries(now), new):
            weakened.add(setting := _in_words(entry))
            change = edited("wider", setting, True, setting in edited_into, _loss(entry, names, setting in edited_into))
            yield change._replace(old_origin=entry.origin, new_origin=edited_into.get(setting))
    earlier = set(map(_in_words, before))
    for entry in after:
        if (setting := _in_words(entry)) not in weakened and checks.lost(entry, new, _entries(was), old):
            yield edited("narrower", setting, setting in earlier, True)._replace(new_origin=entry.origin)
    yield from compare_vouches(Vouches(was.effects), Vouches(now.effects))
    unlisted = [_unlisted(tests) for tests in (was, now)]
    for key in differing_keys(*unlisted):
        yield edited("unknown", key, key in unlisted[0], key in unlisted[1], NOT_COMPARED)


def _unlisted(tests: PolicyTests) -> dict[str, object]:
    written = stated_keys(tests) | {f"effects.{key}": each for key, each in stated_keys(tests.effects).items()}
    return {key: unstructure(value) for key, value in written.items() if key not in COMPARED}


def _entry_digest(entry: Entry, side: Side) -> str:
    ceilings = map(facts_of, _ceilings(entry, side))
    return digest_of((type(entry).__name__, _tried(entry), _strictness(entry), sorted(_names(entry, side)), *ceilings))


def _digest(tests: PolicyTests | None, side: Side) -> str:
    if tests is None:
        return digest_of(side.files.get(TESTS_FILE))
    entries = sorted({_entry_digest(entry, side) for entry in _entries(tests)})
    return digest_of((entries, vouched_for(Vouches(tests.effects)), _unlisted(tests)))


def compare_policy_tests(old: Side, new: Side, solver: Solver) -> list[Compared]:
    """Return the changes in the policy tests. A `within` invariant changes with its envelope too."""
    now = _read(new)
    has_ceiling = now and any(each.within for each in now.invariant)
    if old.files.get(TESTS_FILE) == new.files.get(TESTS_FILE) and not has_ceiling:
        return []
    was = _read(old)
    if was and now:
        changes = list(_changes(was, now, old, new, solver))
    else:
        reason = f"it {'did' if now else 'does'} not load; `contenox-render test` says why"
        change = edited("unknown", "file", TESTS_FILE in old.files, TESTS_FILE in new.files, reason)
        changes = [change._replace(old_origin=old.origin(TESTS_FILE), new_origin=new.origin(TESTS_FILE))]
    return [Compared(TESTS_FILE, changes, lambda: (_digest(was, old), _digest(now, new)), "tests")]
