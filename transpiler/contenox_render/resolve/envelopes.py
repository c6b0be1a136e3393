"""Resolve `extends`: lay each envelope over all that it inherits."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from contenox_render.model.config import Config, Reading
from contenox_render.model.diagnostic import Diagnostic, error
from contenox_render.model.edit import respelt
from contenox_render.model.envelope import Envelope, Grant, StandingRule, StandingRules
from contenox_render.model.table import Table, key_names
from contenox_render.model.text import asking_if, listing, nearest, quote

T = TypeVar("T")


def overlay(weak: T, strong: T) -> T:
    """Lay one part of the model over another, key by key. A grant is one value, so it replaces the weaker whole."""
    if strong is None or weak is None:
        return weak if strong is None else strong
    if isinstance(weak, dict) and isinstance(strong, dict):
        if not strong:
            return weak
        return cast(T, weak | {name: overlay(weak.get(name), value) for name, value in strong.items()})
    if isinstance(strong, Table) and not isinstance(strong, Grant):
        return cast(T, _overlaid_table(weak, strong))
    return strong


def _overlaid_table(weak: object, strong: Table) -> Table:
    values: dict[str, Any] = {"origin": strong.origin}
    for name in key_names(strong):
        below, above = getattr(weak, name), getattr(strong, name)
        values[name] = below if above is None else overlay(below, above)
    return type(strong)(**values)


def stated_rules(rules: StandingRules | None, reading: Reading) -> tuple[StandingRule, ...]:
    """Return a list's rules. In contenox's own reading, only those of the strongest file that sets it."""
    if rules is None:
        return ()
    if reading == "runtime":
        return tuple(rule for rule in rules.value if rule.origin.source is rules.origin.source)
    return rules.value


def without_duplicates(*lists: Iterable[StandingRule]) -> tuple[StandingRule, ...]:
    """Join lists of standing rules, keeping the first of each."""
    unique: dict[tuple[object, ...], StandingRule] = {}
    for rules in lists:
        for rule in rules:
            unique.setdefault(rule.identity, rule)
    return tuple(unique.values())


MAX_CHAIN = 8


class Resolved(NamedTuple):
    """An envelope with all that it inherits."""

    envelope: Envelope
    """Every grant and block that applies. Its own standing lists are superseded by the two below."""
    lineage: tuple[str, ...] = ()
    """Its name, then each ancestor's."""
    always_deny: tuple[StandingRule, ...] = ()
    always_allow: tuple[StandingRule, ...] = ()


def _lineage_fault(name: str, envelopes: Mapping[str, Envelope]) -> Diagnostic | None:
    """Return the error in an envelope's `extends`, if the fault is its own and not an ancestor's."""
    extends = envelopes[name].extends
    if extends is None:
        return None
    if extends.value not in envelopes:
        others = [other for other in envelopes if other != name]
        guess = nearest(extends.value, others)
        help = f"{asking_if(guess)}the envelopes are {listing(sorted(others), most=12)}"
        message = f"{quote(name)} extends {quote(extends.value)}, which is not an envelope"
        return Diagnostic("error", "extends", message, extends.origin, help, fixes=respelt(extends.origin, guess))
    chain = [name]
    while (parent := envelopes[chain[-1]].extends) and parent.value in envelopes and len(chain) <= MAX_CHAIN:
        if parent.value in chain:
            by_user = [each for each in chain if (link := envelopes[each].extends) and link.origin.by_user]
            if parent.value != name or name != min(by_user or chain):
                return None
            message = f"extends goes round in a circle: {' -> '.join([*chain, name])}"
            return error("extends", extends.origin, message, "remove one of these links")
        chain.append(parent.value)
    if len(chain) <= MAX_CHAIN:
        return None
    message = f"{quote(name)} has a chain of more than {MAX_CHAIN} envelopes: {' -> '.join(chain)}"
    return error("extends", extends.origin, message, "extend an envelope nearer to the root")


def lineage_faults(config: Config, written: Collection[str] = ()) -> list[Diagnostic]:
    """Report each `extends` that is missing, circular or too deep.

    `written` names every envelope in the files, so that one that failed to load is not also called missing.
    """
    envelopes = {name: Envelope(origin=config.origin) for name in written if name not in config.envelopes}
    envelopes |= config.envelopes
    return [fault for name in envelopes if (fault := _lineage_fault(name, envelopes))]


def sandbox_faults(config: Config, written: Collection[str]) -> Iterator[Diagnostic]:
    """Report each `[sandbox.NAME]` whose NAME is not among the envelopes that the files define."""
    for name, sandbox in config.sandbox.items():
        if name not in written:
            guess = nearest(name, written)
            message = f"there is no envelope {quote(name)}, so this sandbox would confine nothing"
            help = f"{asking_if(guess)}name it after one of the envelopes: {listing(sorted(written), most=12)}"
            fixes = respelt(sandbox.origin, guess, at_key=True)
            yield Diagnostic("error", "unknown-name", message, sandbox.origin, help, at_key=True, fixes=fixes)


def inherit(parent: Resolved | None, name: str, own: Envelope, reading: Reading) -> Resolved:
    """Lay an envelope over its resolved parent."""
    base = parent or Resolved(own)
    denies, allows = stated_rules(own.always_deny, reading), stated_rules(own.always_allow, reading)
    return Resolved(
        overlay(parent.envelope, own) if parent else own,
        (name, *base.lineage),
        without_duplicates(base.always_deny, denies) if denies else base.always_deny,
        without_duplicates(base.always_allow, allows) if allows else base.always_allow,
    )


def resolve_envelopes(config: Config, reading: Reading) -> dict[str, Resolved]:
    """Resolve every envelope of a config that has no `lineage_faults`, sorted by name."""
    done: dict[str, Resolved] = {}

    def resolve(name: str) -> Resolved:
        if name not in done:
            own = config.envelopes[name]
            done[name] = inherit(resolve(own.extends.value) if own.extends else None, name, own, reading)
        return done[name]

    return {name: resolve(name) for name in sorted(config.envelopes)}


def with_root_denies(resolved: Resolved, config: Config, reading: Reading) -> Resolved:
    """Put the rules of `[[policy.always_deny]]` ahead of an envelope's own. contenox's own reading does not."""
    if reading == "runtime" or config.policy is None:
        return resolved
    denies = without_duplicates(stated_rules(config.policy.always_deny, reading), resolved.always_deny)
    return resolved._replace(always_deny=denies)
