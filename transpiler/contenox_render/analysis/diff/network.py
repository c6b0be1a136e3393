"""Changes to the `network` grants. contenox makes no rule of them, but the hook for Claude Code holds to them."""

from collections.abc import Iterator

from contenox_render.analysis.diff.change import Change, looser_if
from contenox_render.model.envelope import Envelope, NetworkGrant
from contenox_render.model.policy import Action, is_wider
from contenox_render.targets.contenox.engine.host import host_is_listed

_NOTE = "reserved in contenox, but the hook for Claude Code keeps to it"


def grants(envelope: Envelope | None) -> dict[str, NetworkGrant | None]:
    network = envelope.network if envelope else None
    return {"network.read": network.read if network else None, "network.write": network.write if network else None}


def ceiling(grant: NetworkGrant | None) -> tuple[Action, list[str]]:
    """The most that a grant lets through, and the hosts that it denies. With no grant, only the rules decide."""
    if grant is None:
        return "allow", []
    return grant.grant.value, sorted({host.value.lower() for host in grant.deny_hosts})


def _lets_through(action: Action, denied: list[str], hosts: list[str]) -> bool:
    return action != "deny" and not all(host_is_listed(host, frozenset(denied)) for host in hosts)


def _grant(axis: str, old: NetworkGrant | None, new: NetworkGrant | None) -> Iterator[Change]:
    (was, was_denied), (now, now_denied) = ceiling(old), ceiling(new)
    before, after = old and old.grant.value, new and new.grant.value
    if before != after:
        yield Change("same" if was == now else looser_if(is_wider(now, was)), before, after, setting=axis)
    if was_denied != now_denied:
        opens, closes = _lets_through(now, now_denied, was_denied), _lets_through(was, was_denied, now_denied)
        yield Change(
            looser_if(opens) if opens or closes else "same", was_denied, now_denied, None, f"{axis}.deny_hosts"
        )


def compare_network(old: Envelope | None, new: Envelope | None) -> Iterator[Change]:
    for (axis, was), now in zip(grants(old).items(), grants(new).values(), strict=True):
        for change in _grant(axis, was, now):
            old_origin, new_origin = (grant.origin if grant else None for grant in (was, now))
            yield change._replace(old_origin=old_origin, new_origin=new_origin, reason=_NOTE)
