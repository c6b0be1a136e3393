"""Changes to `[effects]`. Each effect that a vouch leaves out is a route that no invariant looks at."""

from collections.abc import Iterator
from itertools import product
from typing import get_args

from contenox_render.analysis.diff.change import Change, looser_if
from contenox_render.analysis.reach.vouches import Vouch, Vouches
from contenox_render.model.policy_tests import Effect
from contenox_render.model.text import mask_secrets


def _admitted(vouch: Vouch | None) -> set[str]:
    """With no vouch, nothing is ruled out."""
    if vouch is None or "runs" in vouch.effects:
        return set(get_args(Effect))
    return {*vouch.effects, *["tracked"] * ("reads" in vouch.effects)}


def _in_force(old: Vouches, new: Vouches) -> Iterator[tuple[str, Vouch | None, Vouch | None]]:
    """For each command and tool that the vouches tell apart. When one vouch goes, a broader one may take over."""
    for words in {**old.commands, **new.commands}:
        yield "commands", old.for_command(words), new.for_command(words)
    patterns = list({**old.tools, **new.tools})
    crossings = product((s for s, t in patterns if t == "*"), (t for s, t in patterns if s == "*"))
    for tool in dict.fromkeys((*patterns, *crossings)):
        yield "tools", old.for_tool(tool), new.for_tool(tool)


def compare_vouches(old: Vouches, new: Vouches) -> Iterator[Change]:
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
                reason="invariants now take its word for more" if is_wider else "",
            )


def vouched_for(vouches: Vouches) -> object:
    """Without order or spelling."""
    tables = vouches.commands.items(), vouches.tools.items()
    return [sorted((subject, sorted(_admitted(vouch))) for subject, vouch in table) for table in tables]
