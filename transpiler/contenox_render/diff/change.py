"""The result of a comparison: each difference in effect, how severe it is, and the verdict for each policy."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from contenox_render.model.axes import SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Call, Condition
from contenox_render.model.policy_tests import Ability
from contenox_render.model.text import mask_secrets
from contenox_render.reach.routes import LOOSENESS, Level, Route
from contenox_render.runtimes.contenox.tools import built_in_tools

Direction = Literal["wider", "narrower", "same", "unknown"]
Verdict = Literal["wider", "narrower", "equivalent", "unknown"]
K = TypeVar("K")

PRESENT, ABSENT, CHANGED = "present", "absent", "changed"
NOT_COMPARED = "its effect cannot be worked out, so check it yourself"


class ListEdit(NamedTuple):
    """An entry that was added to a list, or removed from it."""

    entry: str
    added: bool
    list_name: str
    when: tuple[Condition, ...] = ()
    """For an entry of a rule, the conditions under which it matches a call."""

    def change(self, direction: Direction, old: Origin | None = None, new: Origin | None = None) -> "Change":
        """Return this edit as a change that has no example call."""
        before, after = (ABSENT, PRESENT) if self.added else (PRESENT, ABSENT)
        return Change(direction, before, after, None, self.list_name, old, new, edit=self)


class Change(NamedTuple):
    """One difference in effect. It has an example `call`, or names a `setting`."""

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
    """It shows only as contenox reads the files, and not in what we render."""
    edit: ListEdit | None = None
    only_in: str = ""
    """The runtime in which it shows, when it makes no difference in contenox."""
    opens_an_ability: bool = False
    """For a list entry: an ability that is now open has a route through it."""

    @property
    def identity(self) -> str:
        """A text that is equal for the same difference, wherever it is written."""
        entry = self.edit and self.edit[:2]
        return repr((self.direction, self.before, self.after, self.call, self.setting, entry, self.only_in))


def edited(direction: Direction, setting: str, was: bool, now: bool, reason: str = "") -> Change:
    """Return a change whose values are not shown. `was` and `now` say only whether each side has one."""
    after = ABSENT if not now else CHANGED if was else PRESENT
    return Change(direction, PRESENT if was else ABSENT, after, setting=setting, reason=reason)


def differing_keys(old: Mapping[K, object], new: Mapping[K, object]) -> list[K]:
    return [key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]]


def verdict(changes: Iterable[Change]) -> Verdict:
    """Sum up some changes. `narrower` and `equivalent` are proofs that nothing got wider."""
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
    """Return the direction from one limit to a different one. Zero means no limit."""
    return looser_if(new <= 0 or 0 < old < new)


def list_changes(setting: str, old: Iterable[str], new: Iterable[str], adding_widens: bool) -> Iterator[Change]:
    """Yield one change for each entry that a list gained or lost."""
    was, now = dict.fromkeys(old), dict.fromkeys(new)
    for entry in differing_keys(was, now):
        added = entry in now
        yield ListEdit(mask_secrets(entry), added, setting).change(looser_if(added == adding_widens))


def allowlist_changes(setting: str, old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    """Yield the changes of a list that allows everything when it is empty."""
    if old and new:
        yield from list_changes(setting, old, new, adding_widens=True)
    elif old or new:
        before, after = (list(map(mask_secrets, each)) or None for each in (old, new))
        yield Change(looser_if(not new), before, after, setting=setting, reason="with no list, anything is allowed")


SECRETS, OWN_PERMISSIONS, RUNNING, OTHER = range(4)

# This only orders a report, so a guess from the path will do.
_SECRET_PATH = re.compile(
    r"\.(ssh|gnupg|aws|azure|kube|oci|env|pem|key|kdbx|netrc|npmrc|pypirc|docker|mozilla)\b|id_(rsa|dsa|ecdsa|ed25519)"
    r"|gcloud|secret|credential|password|token|wallet|keyring|keychain|keystore|_history",
    re.IGNORECASE,
)
_PERMISSIONS_PATH = re.compile(r"\.(contenox|claude|agents)/|hitl-policy")
_BY_SETTING = {
    "._denied_path_substrings": SECRETS,
    "._allowed_dir": SECRETS,
    "sandbox": SECRETS,
    "attention.": OWN_PERMISSIONS,
    "invariant ": OWN_PERMISSIONS,
    "test ": OWN_PERMISSIONS,
    "effects.": OWN_PERMISSIONS,
    "mcpServers.": RUNNING,
    "trusted_binaries.": RUNNING,
    "native-ssh": RUNNING,
    SHELL_TOOL[0]: RUNNING,
}


def severity(change: Change) -> int:
    """Rank a change for a report. Lower is worse: secrets, then own permissions, then running programs."""
    if change.call is None:
        about = f"{change.edit.entry}" if change.edit and change.setting == "toolsets" else change.setting
        return min((rank for words, rank in _BY_SETTING.items() if words in about), default=OTHER)
    tool, path = (change.call.tools, change.call.tool), str(change.call.args.get("path", ""))
    effects = known.effects if (known := built_in_tools().get(tool)) else frozenset()
    if _SECRET_PATH.search(path):
        return SECRETS
    if (tool in WRITE_TOOLS and _PERMISSIONS_PATH.search(path)) or "starts-agent" in effects:
        return OWN_PERMISSIONS
    return RUNNING if "runs" in effects else OTHER


Kind = Literal["policy", "settings", "tests", "file", "workspace"]


class AbilityChange(NamedTuple):
    """One of `audit`'s abilities, before and after."""

    ability: Ability
    before: Level
    after: Level
    routes: tuple[Route, ...]
    """Those of the new side, loosest and plainest first."""
    confined: tuple[bool, bool] = (False, False)
    """For each side, whether the ability is open only inside a sandbox."""

    @property
    def is_opened(self) -> bool:
        # Open only inside a sandbox lies between asking and being open, or maybe open, outside one.
        levels = zip((self.before, self.after), self.confined, strict=True)
        was, now = (LOOSENESS["approve"] + 0.5 if is_confined else LOOSENESS[level] for level, is_confined in levels)
        return now > was


class Compared(NamedTuple):
    """The changes of one policy and its agent, or of one file that bears on agents. A file's name is its path."""

    name: str
    changes: list[Change]
    digests: Callable[[], tuple[str, str]]
    """Gives a digest of the old effect and one of the new, which an acceptance is tied to."""
    kind: Kind = "policy"
    workspace: str = ""
    """Empty for the one that the command started in."""
    compared_with: str = ""
    """For a policy that one side lacks, the one that stands in for it."""
    renamed_from: str = ""
    runtime: str = ""
    """For a settings file, the runtime that it belongs to."""
    accepted: str = ""
    """The reason that was given for accepting it, or empty."""
    abilities: tuple[AbilityChange, ...] = ()
    is_audited: bool = True
    """False where working out `abilities` would have taken too long."""

    @property
    def verdict(self) -> Verdict:
        return verdict(self.changes)

    @property
    def needs_acceptance(self) -> bool:
        return self.verdict in ("wider", "unknown")

    @property
    def opens(self) -> list[AbilityChange]:
        return [each for each in self.abilities if each.is_opened]

    @property
    def is_new(self) -> bool:
        return any(each.setting == "policy" and each.after == PRESENT for each in self.changes)

    @property
    def is_gone(self) -> bool:
        return any(each.setting == "policy" and each.after == ABSENT for each in self.changes)


class Comparison(NamedTuple):
    """All that was compared between two workspaces or two folders."""

    policies: list[Compared]

    @property
    def changes(self) -> list[Change]:
        return [change for each in self.policies for change in each.changes]

    @property
    def verdict(self) -> Verdict:
        return verdict(self.changes)

    @property
    def is_no_wider(self) -> bool:
        """Whether it is proved that nothing got wider."""
        return self.verdict in ("narrower", "equivalent")


def with_renames(policies: Iterable[Compared]) -> list[Compared]:
    """Mark each new policy that has exactly the effect of a removed one as that one, renamed."""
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
