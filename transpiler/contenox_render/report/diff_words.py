"""One change, as a sentence."""

from collections.abc import Callable

from contenox_render.analysis.diff.change import ABSENT, CHANGED, PRESENT, Change
from contenox_render.analysis.diff.comparison import Compared
from contenox_render.model.text import clip, listing
from contenox_render.model.wording import PARTICIPLES
from contenox_render.targets.contenox.engine.calls import call_in_words

Code = Callable[[str], str]
"""Marks users' text as such."""

ONLY_AT_RUN_TIME = " (only as the runtime reads the files)"

_PARTICIPLES = {str(action): participle for action, participle in PARTICIPLES.items()}
_STATES = {PRESENT: "is new", ABSENT: "is gone", CHANGED: "changed"}
_WHOLES = ("policy", "agent", "file", "workspace", "chain")


def _value(value: object, code: Code) -> str:
    if isinstance(value, list | tuple):
        return code(clip(", ".join(value))) if value else "empty"
    return "not set" if value is None else code(clip(str(value).lower() if isinstance(value, bool) else str(value)))


def _as_entries(value: object) -> object:
    return [f"{path}={digest[:12]}" for path, digest in value.items()] if isinstance(value, dict) else value


def _setting(change: Change, code: Code, is_new: bool) -> str:
    before, after = _as_entries(change.before), _as_entries(change.after)
    if before in (PRESENT, ABSENT) and after in list(_STATES):
        subject = f"this {change.setting}" if change.setting in _WHOLES else code(clip(change.setting))
        return f"{subject} {_STATES[str(after)]}"
    if before and after and isinstance(before, list | tuple) and isinstance(after, list | tuple):
        steps = {"gained": [e for e in after if e not in before], "lost": [e for e in before if e not in after]}
        said = (f"{verb} {listing(map(code, entries), most=8)}" for verb, entries in steps.items() if entries)
        return f"{code(change.setting)} {'; '.join(said) or 'changed'}"
    if is_new:
        instead = "" if before is None else f", not {_value(before, code)}"
        return f"{code(change.setting)} is {_value(after, code)}{instead}"
    return f"{code(change.setting)} was {_value(before, code)}, now {_value(after, code)}"


def sentence(change: Change, policy: Compared, code: Code) -> str:
    was, now = (_PARTICIPLES.get(str(each)) for each in (change.before, change.after))
    if change.setting == "policy" and policy.renamed_from:
        said = f"{code(policy.renamed_from)} is renamed to {code(policy.name)}, with the same effect"
    elif change.setting == "policy" and policy.is_gone and policy.compared_with:
        said = f"{code(policy.name)} is gone"
    elif change.setting == "policy" and policy.is_new and policy.compared_with:
        said = f"this policy is new, and is compared with {code(policy.compared_with)}"
    elif change.call and policy.is_new:
        said = f"{call_in_words(change.call, code)} is {now}, not {was}"
    elif change.call:
        said = f"{call_in_words(change.call, code)} was {was}, now {now}"
    elif change.direction == "unknown" and was and now:
        said = f"a call of {code(change.setting)} that was {was} may now be {now}"
    elif change.before is None and change.after is None:
        said = f"{code(change.setting)} and later tools were not compared"
    else:
        said = _setting(change, code, policy.is_new)
    return said + ONLY_AT_RUN_TIME * change.runtime_only
