"""The result of a comparison: each difference in effect, how severe it is, and the verdict for each policy."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar

from contenox_render.model.axes import SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Call
from contenox_render.model.policy_tests import Ability
from contenox_render.reach.routes import Level, Route
from contenox_render.runtimes.contenox.tools import built_in_tools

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
    """Lower is graver."""
    if change.call is None:
        about = f"{change.setting} {change.after}" if change.setting == "toolsets" else change.setting
        return min((rank for words, rank in _BY_SETTING.items() if words in about), default=OTHER)
    tool, path = (change.call.tools, change.call.tool), str(change.call.args.get("path", ""))
    effects = known.effects if (known := built_in_tools().get(tool)) else frozenset()
    if _SECRET_PATH.search(path):
        return SECRETS
    if (tool in WRITE_TOOLS and _PERMISSIONS_PATH.search(path)) or "starts-agent" in effects:
        return OWN_PERMISSIONS
    return RUNNING if "runs" in effects else OTHER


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
