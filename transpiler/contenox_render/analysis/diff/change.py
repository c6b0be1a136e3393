"""One difference in effect between two versions of a policy."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar

from contenox_render.model.origin import Origin
from contenox_render.model.policy import Call

Direction = Literal["wider", "narrower", "same", "unknown"]
Verdict = Literal["wider", "narrower", "equivalent", "unknown"]
K = TypeVar("K")

PRESENT, ABSENT, CHANGED = "present", "absent", "changed"
NOT_COMPARED = "its effect is not compared"


class Change(NamedTuple):
    """It has a `call` that shows it, or names a `setting`."""

    direction: Direction
    before: object
    after: object
    call: Call | None = None
    setting: str = ""
    old_origin: Origin | None = None
    new_origin: Origin | None = None
    cause: Origin | None = None
    """The line that was edited, where it is not the one that decides now."""
    reason: str = ""
    """For `unknown`, what stood in the way; for any other, what else a reviewer must know."""
    may_be_wider: bool = True
    """For `unknown`: false when it is at worst narrower."""
    runtime_only: bool = False

    @property
    def identity(self) -> str:
        """Equal for the same difference, wherever it is written."""
        return repr((self.direction, self.before, self.after, self.call, self.setting))


def edited(direction: Direction, setting: str, was: bool, now: bool, reason: str = "") -> Change:
    """A change whose values are not shown: `was` and `now` only say whether there is one."""
    after = ABSENT if not now else CHANGED if was else PRESENT
    return Change(direction, PRESENT if was else ABSENT, after, setting=setting, reason=reason)


def differing_keys(old: Mapping[K, object], new: Mapping[K, object]) -> list[K]:
    return [key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]]


def verdict(changes: Iterable[Change]) -> Verdict:
    changes = list(changes)
    directions = {change.direction for change in changes}
    if "wider" in directions:
        return "wider"
    if any(change.direction == "unknown" and change.may_be_wider for change in changes):
        return "unknown"
    if "narrower" in directions:
        return "narrower"
    return "unknown" if "unknown" in directions else "equivalent"


def looser_if(is_looser: bool) -> Direction:
    return "wider" if is_looser else "narrower"


def limit_direction(old: int, new: int) -> Direction:
    """For two different limits, where zero means none."""
    return looser_if(new <= 0 or 0 < old < new)


def allowlist_direction(old: Iterable[str], new: Iterable[str]) -> Direction | None:
    """An empty allowlist allows everything."""
    old, new = set(old), set(new)
    return None if old == new else looser_if(not new or bool(old and new - old))
