"""Changes to `tools_policies`, by the values in force."""

from collections.abc import Iterator, Mapping

from contenox_render.analysis.diff.change import Change, Direction, allowlist_direction, differing_keys, looser_if
from contenox_render.model.policy import list_entries
from contenox_render.model.text import mask_secrets
from contenox_render.model.wording import shown_value
from contenox_render.targets.contenox.engine.glob_syntax import clean
from contenox_render.targets.contenox.tool_checks import DENIED_SUBSTRINGS
from contenox_render.targets.contenox.tools import Setting, known_setting

Values = Mapping[str, str | list[str]]

_LISTS = ("allowlist", "only", "denylist")
_FILLED_IN_LATER = "{{"


def settings_in_force(toolset: str, written: Mapping[str, str]) -> Values:
    """Each in one spelling. A key that only restates its unset value is left out."""
    values: dict[str, str | list[str]] = {}
    for key, text in written.items():
        known = known_setting(toolset, key)
        if known is None:
            values[key] = text
        elif (value := _spelt(known, text)) != _spelt(known, ""):
            values[key] = value
    return values


def _spelt(setting: Setting, text: str) -> str | list[str]:
    text = text.strip() or setting.unset
    if setting.kind in _LISTS:
        return sorted(set(list_entries(text)))
    return clean(text) if setting.kind == "root" and text else text


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20


def _holds(outer: str, inner: str) -> bool:
    """For clean paths. A relative one counts from the working folder, whose name we do not know."""
    if outer == "/" or inner.startswith(outer + "/"):
        return not inner.removeprefix(outer).startswith("/..")
    steps_up = [path.split("/").count("..") for path in (outer, inner)]
    return set(outer.split("/")) <= {".", ".."} and not inner.startswith(("/", "~", "$")) and steps_up[0] >= steps_up[1]


def _root(old: str, new: str) -> tuple[Direction | None, str]:
    if not (old and new):
        return looser_if(not new), ""
    if _holds(new, old):
        return "wider", ""
    return "unknown", "rules see a path as written, so from another root it may get past a deny"


def _denylist(key: str, old: list[str], new: list[str]) -> Direction | None:
    def escapes(entries: list[str], others: list[str]) -> bool:
        if key == DENIED_SUBSTRINGS:
            return any(not any(other in entry for other in others) for entry in set(entries) - set(others))
        return bool(set(entries) - set(others))

    return "wider" if escapes(old, new) else "narrower" if escapes(new, old) else None


def _direction(key: str, setting: Setting, old: str | list[str], new: str | list[str]) -> tuple[Direction | None, str]:
    if _FILLED_IN_LATER in f"{old}{new}":
        return "unknown", "the runtime fills in a macro's value"
    if isinstance(old, list) and isinstance(new, list):
        if setting.kind == "denylist":
            return _denylist(key, old, new), ""
        return looser_if(bool(set(new) - set(old))) if setting.kind == "only" else allowlist_direction(old, new), ""
    old, new = str(old), str(new)
    if setting.kind == "root":
        return _root(old, new)
    if setting.kind == "cap" and all(is_number(text) and int(text) for text in (old, new)):
        return None if int(old) == int(new) else looser_if(int(new) > int(old)), ""
    return "unknown", "only a number above zero has a meaning that we know"


def _shown(key: str, value: str | list[str] | None) -> object:
    if isinstance(value, list):
        return list(map(mask_secrets, value)) or None
    return mask_secrets(shown_value(key, value)) if value else None


def compare_settings(toolset: str, old: Values, new: Values) -> Iterator[Change]:
    for key in sorted(differing_keys(old, new)):
        was, now = old.get(key), new.get(key)
        direction: Direction | None = "unknown"
        reason = "only the toolset knows what this setting means"
        if known := known_setting(toolset, key):
            was, now = old.get(key, _spelt(known, "")), new.get(key, _spelt(known, ""))
            direction, reason = _direction(key, known, was, now)
        if direction:
            setting = f"tools_policies.{toolset}.{key}"
            yield Change(direction, _shown(key, was), _shown(key, now), setting=setting, reason=reason)
