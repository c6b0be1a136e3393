"""Changes to what an agent's chain hands it: toolsets, hidden tools, `tools_policies` and budgets."""

from collections.abc import Iterator, Mapping
from typing import Any

from contenox_render.analysis.diff.change import Change, Direction, allowlist_direction, limit_direction, looser_if
from contenox_render.model.text import HIDDEN, mask_secrets, names_a_secret
from contenox_render.resolve.tools import has_toolset
from contenox_render.targets.contenox.engine.conditions import listed_names
from contenox_render.targets.contenox.engine.glob_syntax import clean

Document = Mapping[str, Any]

_LIMIT_KNOBS = ("_max_", "_request_timeout")


def _folder_direction(old: str, new: str) -> Direction | None:
    old, new = clean(old), clean(new)
    if old == new:
        return None
    inside = new.startswith(old.rstrip("/") + "/") or (old == "." and not new.startswith(("/", "..", "~", "$")))
    return looser_if(not inside or ".." in new.removeprefix(old).split("/"))


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20


def _knob_direction(key: str, old: str, new: str) -> Direction | None:
    """By the toolsets' naming. Of any other knob, we cannot tell which way is looser."""
    if key == "_allowed_dir":
        return _folder_direction(old, new) if old and new else looser_if(not new)
    if key.startswith("_allowed_"):
        return allowlist_direction(listed_names(old), listed_names(new))
    if key.startswith("_denied_"):
        was, now = listed_names(old), listed_names(new)
        return None if was == now else looser_if(bool(was - now))
    if key.startswith(_LIMIT_KNOBS) and _is_number(old or "0") and _is_number(new or "0"):
        return limit_direction(int(old or 0), int(new or 0))
    return "unknown"


def _knobs(toolset: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for key in sorted({*old, *new}):
        was, now = old.get(key, ""), new.get(key, "")
        if was != now and (direction := _knob_direction(key, was, now)):
            shown: list[object] = [
                (HIDDEN if names_a_secret(key) else mask_secrets(t)) if t else None for t in (was, now)
            ]
            if key.startswith(("_allowed_", "_denied_")) and key != "_allowed_dir":
                shown = [sorted(listed_names(str(text))) if text else None for text in shown]
            reason = "only the toolset knows what this setting means" if direction == "unknown" else ""
            yield Change(direction, shown[0], shown[1], setting=f"tools_policies.{toolset}.{key}", reason=reason)


def _tools(old: Document, new: Document) -> Iterator[Change]:
    was, now = old.get("tools") or (), new.get("tools") or ()
    policies = [config.get("tools_policies") or {} for config in (old, new)]
    hidden = [set(config.get("hide_tools") or ()) for config in (old, new)]
    names = {name.removeprefix("!") for name in (*was, *now)} | {*policies[0], *policies[1]}
    changed = {has_toolset(now, name) for name in names if has_toolset(was, name) != has_toolset(now, name)}
    if changed:
        yield Change(looser_if(True in changed), list(was), list(now), setting="toolsets")
    for name in sorted(names):
        if has_toolset(was, name) and has_toolset(now, name):
            yield from _knobs(name, policies[0].get(name) or {}, policies[1].get(name) or {})
    shown = {tool in hidden[0] for tool in hidden[0] ^ hidden[1] if has_toolset(now, tool.partition(".")[0])}
    if shown:
        yield Change(looser_if(True in shown), sorted(hidden[0]), sorted(hidden[1]), setting="hide_tools")


def _budgets(task: Document) -> dict[str, str]:
    branches = (task.get("transition") or {}).get("branches") or ()
    rounds = next((branch.get("when") for branch in branches if branch.get("edge")), None)
    budgets = {
        "recovery_rounds" if task["id"].endswith("-recovery") else "main_rounds": rounds,
        "max_tokens": (task.get("execute_config") or {}).get("max_tokens"),
    }
    return {key: str(value) for key, value in budgets.items() if value}


def _budget(key: str, old: str, new: str) -> Iterator[Change]:
    if old == new:
        return
    if _is_number(old) and _is_number(new):
        yield Change(limit_direction(int(old), int(new)), int(old), int(new), setting=f"chain.{key}")
    else:
        yield Change("unknown", old, new, setting=f"chain.{key}", reason="the runtime fills in a macro's value")


def _without_a_match(config: Document, others: list[Document], is_new: bool) -> Iterator[Change]:
    """A task that only one side has changes nothing if one of the other side's could do as much."""
    if all(any(change.direction != "narrower" for change in _tools(other, config)) for other in [{}, *others]):
        toolsets = list(config.get("tools") or ())
        yield Change(looser_if(is_new), None if is_new else toolsets, toolsets if is_new else None, setting="toolsets")


def compare_chains(old: Document, new: Document) -> list[Change]:
    was, now = ({task["id"]: task for task in chain.get("tasks") or ()} for chain in (old, new))
    old_configs, new_configs = (
        {name: t.get("execute_config") or {} for name, t in side.items()} for side in (was, now)
    )
    changes = list(_budget("token_limit", *(str(chain.get("token_limit") or 0) for chain in (old, new))))
    for name in {**was, **now}:
        if name not in was:
            changes += _without_a_match(new_configs[name], list(old_configs.values()), is_new=True)
        elif name not in now:
            changes += _without_a_match(old_configs[name], list(new_configs.values()), is_new=False)
        elif was[name] != now[name]:
            changes += _tools(old_configs[name], new_configs[name])
            before, after = _budgets(was[name]), _budgets(now[name])
            for key in {**before, **after}:
                changes += _budget(key, before.get(key, "0"), after.get(key, "0"))
    return list({repr(change): change for change in changes}.values())
