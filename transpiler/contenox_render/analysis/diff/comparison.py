"""The result of a comparison: what changed in each policy, and in what lies around the policies."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from contenox_render.analysis.diff.change import ABSENT, PRESENT, Change, Verdict, verdict
from contenox_render.analysis.reach.routes import Level, Route
from contenox_render.model.policy_tests import Ability

Kind = Literal["policy", "settings", "tests", "file", "workspace"]


class Opened(NamedTuple):
    """An ability that an agent has more of than before."""

    ability: Ability
    before: Level
    after: Level
    route: Route


class Compared(NamedTuple):
    """A policy with its agent; or, under a path for a name, something else that bears on agents."""

    name: str
    changes: list[Change]
    digests: Callable[[], tuple[str, str]]
    """Of what was compared on each side."""
    kind: Kind = "policy"
    workspace: str = ""
    """Empty for the one that the command started in."""
    compared_with: str = ""
    """For a policy that one side lacks, the one that stands in for it."""
    renamed_from: str = ""
    accepted: str = ""
    """The reason that was given."""
    opens: tuple[Opened, ...] = ()
    is_audited: bool = True
    """False where working out `opens` would have taken too long."""

    @property
    def verdict(self) -> Verdict:
        return verdict(self.changes)

    @property
    def needs_acceptance(self) -> bool:
        return self.verdict in ("wider", "unknown")

    @property
    def is_new(self) -> bool:
        return any(each.setting == "policy" and each.after == PRESENT for each in self.changes)

    @property
    def is_gone(self) -> bool:
        return any(each.setting == "policy" and each.after == ABSENT for each in self.changes)


class Comparison(NamedTuple):
    policies: list[Compared]

    @property
    def changes(self) -> list[Change]:
        return [change for each in self.policies for change in each.changes]

    @property
    def verdict(self) -> Verdict:
        return verdict(self.changes)

    @property
    def is_no_wider(self) -> bool:
        """A proof."""
        return self.verdict in ("narrower", "equivalent")


def with_renames(policies: Iterable[Compared]) -> list[Compared]:
    """A policy that is new, and that has the very effect of one that is gone, is that one renamed."""
    found = list(policies)
    gone: dict[str, list[str]] = {}
    for each in found if any(each.is_new for each in found) else ():
        if each.is_gone:
            gone.setdefault(each.digests()[0], []).append(each.name)
    for at, each in enumerate(found if gone else ()):
        if each.is_new and (names := gone.get(each.digests()[1])):
            itself = [change for change in each.changes if change.setting == "policy"]
            found[at] = each._replace(renamed_from=names.pop(0), changes=itself, compared_with="")
    return found
