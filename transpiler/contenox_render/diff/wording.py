"""Put one change into a sentence, for the text and Markdown reports and for other commands that show changes."""

from collections.abc import Callable

from contenox_render.diff.change import ABSENT, CHANGED, PRESENT, Change, Compared, ListEdit
from contenox_render.engine.calls import call_in_words
from contenox_render.model.policy import PARTICIPLES
from contenox_render.model.text import clip, listing
from contenox_render.runtimes.by_name import runtime_title

Code = Callable[[str], str]
"""Marks users' text as such, as with backquotes."""

ONLY_AT_RUN_TIME = " (only when contenox reads agents.toml itself, not in the rendered files)"

_PARTICIPLES = {str(action): participle for action, participle in PARTICIPLES.items()}
_STATES = {PRESENT: "is new", ABSENT: "is gone", CHANGED: "changed"}
_WHOLES = ("policy", "agent", "file", "workspace", "chain", "sandbox", "hook")


def backquoted(text: str) -> str:
    return f"`{clip(text, 200)}`"


def _value(value: object, code: Code) -> str:
    if isinstance(value, list | tuple):
        return code(", ".join(value)) if value else "empty"
    return "not set" if value is None else code(str(value).lower() if isinstance(value, bool) else str(value))


def _vouch(change: Change, code: Code) -> str:
    subject = code(change.setting.split(".", 2)[2])
    if not isinstance(change.after, list):
        return f"nothing is assumed about {subject} any more"
    effects = f"only the effects {listing(change.after)}" if change.after else "no effect"
    return f"{'new' if change.before is None else 'changed'} vouch: {subject} is now assumed to have {effects}"


def _subject(setting: str, code: Code) -> str:
    kind, _, tried = setting.partition(" ")
    if kind in ("test", "invariant") and tried:
        return f"the {kind} {code(tried)}"
    return f"the {setting}" if setting in _WHOLES else code(setting)


def _setting(change: Change, code: Code, is_new: bool) -> str:
    before, after = change.before, change.after
    if edit := change.edit:
        return f"{code(edit.list_name)} {'gained' if edit.added else 'lost'} {code(edit.entry)}"
    if before in (PRESENT, ABSENT) and after in list(_STATES):
        return f"{_subject(change.setting, code)} {_STATES[str(after)]}"
    if change.setting.startswith(("effects.commands.", "effects.tools.")):
        return _vouch(change, code)
    if is_new:
        instead = "" if before is None else f", not {_value(before, code)}"
        return f"{code(change.setting)} is {_value(after, code)}{instead}"
    return f"{code(change.setting)} was {_value(before, code)}, now {_value(after, code)}"


def _entry_behind(edit: ListEdit | None, call_words: str, code: Code) -> str:
    """Name the list entry that a call is an example of. It is not repeated if the call is just that entry."""
    if edit is None:
        return ""
    entry = "" if code(edit.entry) in call_words else f"{code(edit.entry)} "
    return f" ({entry}{'added to' if edit.added else 'removed from'} {code(edit.list_name)})"


def change_in_words(change: Change, code: Code = backquoted, is_new: bool = False) -> str:
    """Describe a change in one line. With `is_new` it is a difference from another policy, not from the past."""
    was, now = (_PARTICIPLES.get(str(each)) for each in (change.before, change.after))
    if change.call:
        call = call_in_words(change.call, code)
        said = f"{call} is {now}, not {was}" if is_new else f"{call} was {was}, now {now}"
        said += _entry_behind(change.edit, call, code)
    elif change.direction == "unknown" and was and now:
        said = f"a call of {code(change.setting)} that was {was} may now be {now}"
    elif change.before is None and change.after is None:
        said = f"{code(change.setting)} and the tools after it were not compared"
    else:
        said = _setting(change, code, is_new)
    where = f"in {runtime_title(change.only_in)}, " if change.only_in else ""
    return where + said + ONLY_AT_RUN_TIME * change.runtime_only


def sentence(change: Change, policy: Compared, code: Code = backquoted) -> str:
    """Describe a change of this policy, which may be new, removed or renamed."""
    if change.setting == "policy" and policy.renamed_from:
        return f"{code(policy.renamed_from)} is renamed to {code(policy.name)}, with the same effect"
    if change.setting == "policy" and policy.is_gone and policy.compared_with:
        return f"{code(policy.name)} is gone"
    if change.setting == "policy" and policy.is_new and policy.compared_with:
        return f"this policy is new, and is compared with {code(policy.compared_with)}"
    return change_in_words(change, code, policy.is_new)
