"""Edits of the workspace's `agents.toml` that change one grant, or add standing denies.

A grant replaces its parent's whole, and a list replaces a weaker file's, so a small change often has to restate what
it would replace. The workspace's file is shared, so what is restated comes from it and from the shipped values, never
from home. Such an edit can drop something that home adds: prove it on each of `with_and_without_home`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from attrs import evolve

from contenox_render.emit.build import Build
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.edit import AppendItems, Edit, SetValue
from contenox_render.model.origin import KeyPath, Layer, Stated
from contenox_render.model.policy import Condition, Tool
from contenox_render.model.text import listing
from contenox_render.project import Project
from contenox_render.read.config import merge
from contenox_render.read.places import CONFIG_NAME
from contenox_render.resolve.envelopes import MAX_CHAIN
from contenox_render.syntax.nodes import Node, lookup, plain

_SHARED: tuple[Layer, ...] = ("shipped", "workspace")
_RULE_KEYS = ("tools", "tool", "when_key", "when_op", "when_value")

RuleTable = Mapping[str, object]


def with_and_without_home(project: Project) -> list[Project]:
    """Return the project as this user has it and, if that differs, as a colleague with an empty home does."""
    sources = (*(file.origin.source for file in project.inputs.files), *project.inputs.hand_written.values())
    if all(source.layer != "home" for source in sources):
        return [project]
    alone = evolve(project, use_home=False, workspace=project.places.workspace)
    try:
        alone.build()
    except Invalid:  # It needs home in order to load, so nobody runs it without.
        return [project]
    return [project, alone]


def _stated(build: Build, path: KeyPath, *layers: Layer) -> list[Node]:
    files = (file for file in build.inputs.files if file.origin.source.layer in layers)
    return [node for file in files if (node := lookup(file, path))]


def shared_value(build: Build, path: KeyPath) -> Any:
    """Return the value at a key path as the shipped and the workspace's files write it, or None."""
    nodes = _stated(build, path, *_SHARED)
    return plain(reduce(merge, nodes)) if nodes else None


def overrides_home(build: Build, path: KeyPath) -> bool:
    """Return whether adding this key to the workspace's file would replace a value that the user chose in home."""
    return any(node.origin.by_user for node in _stated(build, path, "home")) and not _stated(build, path, "workspace")


def is_shared(build: Build, entry: Stated[str]) -> bool:
    """Return whether a list's entry may be restated: it is not one that only home has."""
    origin = entry.origin
    return origin.source.layer != "home" or entry.value in (shared_value(build, origin.path[:-1]) or ())


def envelope_of(build: Build, name: str) -> str | None:
    """Return the envelope to edit in order to change a policy.

    None for a hand-written policy, and for an envelope that only home defines.
    """
    envelope = name if name in build.envelopes else build.agents[name].posture.value if name in build.agents else None
    if envelope is None or name in build.inputs.hand_written:
        return None
    return envelope if envelope in build.envelopes and _stated(build, ("envelopes", envelope), *_SHARED) else None


def _inherited_grant(build: Build, path: KeyPath) -> tuple[str, dict[str, Any]]:
    """The nearest envelope that states this grant outside home, and the grant as a table."""
    envelope = str(path[1])
    for _ in range(MAX_CHAIN):
        if written := shared_value(build, ("envelopes", envelope, *path[2:])):
            return envelope, written if isinstance(written, dict) else {"grant": written}
        if not (envelope := shared_value(build, ("envelopes", envelope, "extends"))):
            break
    return "", {}


def change_grant(
    build: Build,
    path: KeyPath,
    *,
    action: str | None = None,
    add: Mapping[str, Iterable[str]] | None = None,
    remove: Mapping[str, Collection[str]] | None = None,
    comment: str = "",
) -> list[Edit]:
    """Return the edits that change the grant at `path`, such as `("envelopes", "dev", "shell")`.

    `add` and `remove` give entries by their list's key. There are no edits if nothing would change, or if no grant
    is stated outside home and `action` gives none.
    """
    file, add, remove = build.inputs.places.state(CONFIG_NAME), add or {}, remove or {}
    owner, grant = _inherited_grant(build, path)
    changes: dict[str, Any] = {"grant": action} if action else {}
    for key in {**remove, **add}:
        kept = [entry for entry in grant.get(key, ()) if entry not in remove.get(key, ())]
        entries = kept + [entry for entry in dict.fromkeys(add.get(key, ())) if entry not in kept]
        if entries != grant.get(key, []) or (key in remove and _stated(build, (*path, key), "home")):
            changes[key] = entries
    if not changes or not (grant or action):
        return []

    stated = _stated(build, path, *_SHARED, "home")
    if owner == path[1] and isinstance(stated[-1].value, dict) and isinstance(shared_value(build, path), dict):
        # Tables merge key by key across files, so the rest of the grant can stay where it is.
        edits: list[Edit] = []
        for key, value in changes.items():
            said = "" if edits else comment
            if key in add and key not in remove and _stated(build, (*path, key), "workspace"):
                edits.append(AppendItems(file, (*path, key), tuple(value[len(grant[key]) :]), said))
            else:
                edits.append(SetValue(file, (*path, key), value, said))
        return edits

    # A bare action would replace a table in home, and an empty list is needed only to replace one there.
    at_home = {key for node in stated if isinstance(node.value, dict) for key in node.value}
    table = {key: value for key, value in (grant | changes).items() if value or key in at_home}
    if owner not in ("", path[1]) and any(grant.get(key) for key in table if key != "grant"):
        comment = f"{comment} The rest restates {owner}'s grant, which this replaces.".lstrip()
    return [SetValue(file, path, table if len(table) > 1 or at_home else table["grant"], comment)]


def prefix_condition(prefixes: Iterable[str]) -> Condition:
    """Return the condition for commands that start with one of these, such as `git push`.

    It misses a call whose words hold `; | & > <`. Under a shell grant of allow, put the program in `ask_always` too.
    """
    return Condition("command", "command_prefix_allowlist", ",".join(prefixes))


def standing_rule(tool: Tool, when: Condition | None = None) -> dict[str, str]:
    """Return one rule of `always_deny` or `always_allow`, as it is written."""
    return dict(zip(_RULE_KEYS, (*tool, *(when or ())), strict=False))


def _rule_identity(rule: RuleTable) -> tuple[object, ...]:
    return tuple(rule.get(key) or "" for key in _RULE_KEYS)


def add_denies(build: Build, owner: KeyPath, rules: Sequence[RuleTable], comment: str = "") -> list[AppendItems]:
    """Return the edits that add rules to the `always_deny` of `owner`, such as `("envelopes", "dev")`.

    The runtime takes that list from the strongest file alone, so the shipped rules are restated first. Rules that
    the workspace has already are left out; with no `rules`, this only restates.
    """
    file, path = build.inputs.places.state(CONFIG_NAME), (*owner, "always_deny")
    present = {_rule_identity(rule) for node in _stated(build, path, "workspace") for rule in plain(node)}
    shipped = _stated(build, path, "shipped")
    files = listing(node.origin.source.label for node in shipped) if shipped else ""
    restated = f"Restated from {files}: the runtime replaces that list with this one."
    if rules and present.issuperset(map(_rule_identity, rules)):
        return []
    edits: list[AppendItems] = []
    for wanted, said in (([rule for node in shipped for rule in plain(node)], restated), (rules, comment)):
        fresh = {identity: rule for rule in wanted if (identity := _rule_identity(rule)) not in present}
        present |= fresh.keys()
        edits += [AppendItems(file, path, tuple(fresh.values()), said)] if fresh else []
    return edits
