"""A diff as text, Markdown or JSON."""

import re
from collections import Counter
from collections.abc import Callable, Mapping

from contenox_render.analysis.diff.change import Change, Direction, verdict
from contenox_render.analysis.diff.differ import grouped
from contenox_render.model.text import clip, count, listing, visible
from contenox_render.model.wording import PARTICIPLES
from contenox_render.operations.documents import origin_document
from contenox_render.report.console import Colour, Console
from contenox_render.targets.contenox.engine.calls import call_in_words

ChangesByPolicy = Mapping[str, list[Change]]
Code = Callable[[str], str]

_COLOURS: dict[Direction, Colour | None] = {"wider": "red", "unknown": "yellow", "narrower": "green", "same": None}
_PARTICIPLES = {str(action): participle for action, participle in PARTICIPLES.items()}
_HEADINGS = {"wider": "Wider", "unknown": "Cannot tell", "narrower": "Narrower", "same": "Neither wider nor narrower"}
# A reviewer must see what widens; the rest only needs to be there in outline.
_MOST_SHOWN = {"wider": 100, "unknown": 20, "narrower": 15, "same": 10}


def _plain_code(text: str) -> str:
    return f"`{text}`"


def _markdown_code(text: str) -> str:
    """A code span that nothing in the text can close."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or not text.strip() else ""
    return f"{fence}{padding}{visible(text)}{padding}{fence}"


def _value(value: object, code: Code) -> str:
    if isinstance(value, dict):
        value = [f"{path}={digest[:12]}" for path, digest in value.items()]
    if isinstance(value, list | tuple):
        return code(clip(", ".join(value))) if value else "empty"
    return "not set" if value is None else code(clip(str(value).lower() if isinstance(value, bool) else str(value)))


def _setting_sentence(change: Change, code: Code) -> str:
    before, after = change.before, change.after
    if change.setting in ("policy", "agent"):
        return f"this {change.setting} is {'new' if after == 'present' else 'gone'}"
    if before and after and isinstance(before, list | tuple) and isinstance(after, list | tuple):
        steps = {"gained": [e for e in after if e not in before], "lost": [e for e in before if e not in after]}
        said = (f"{verb} {listing(map(code, entries), most=8)}" for verb, entries in steps.items() if entries)
        return f"{code(change.setting)} {'; '.join(said)}"
    return f"{code(change.setting)} was {_value(before, code)}, now {_value(after, code)}"


def _sentence(change: Change, code: Code) -> str:
    was, now = (_PARTICIPLES.get(str(each)) for each in (change.before, change.after))
    if change.call:
        sentence = f"{call_in_words(change.call, code)} was {was}, now {now}"
    elif change.direction == "unknown" and was and now:
        sentence = f"a call of {code(change.setting)} that was {was} may now be {now}"
    elif change.before is None and change.after is None:
        sentence = f"{code(change.setting)} and later tools were not compared"
    else:
        sentence = _setting_sentence(change, code)
    return sentence + (" (only as the runtime reads the files)" if change.runtime_only else "")


def _places(change: Change, code: Code) -> str:
    sides = (("changed at", change.cause) if change.cause else ("now", change.new_origin), ("was", change.old_origin))
    return "; ".join(f"{word} {code(origin.place())}" for word, origin in sides if origin)


def _sections(changes: ChangesByPolicy) -> dict[Direction, list[tuple[Change, list[str]]]]:
    sections: dict[Direction, list[tuple[Change, list[str]]]] = {}
    for group in grouped(changes):
        sections.setdefault(group[0].direction, []).append(group)
    return sections


def _left_out(direction: Direction, groups: int) -> list[str]:
    more = groups - _MOST_SHOWN[direction]
    return [f"and {more} more; --format json lists every one"] if more > 0 else []


def _conclusion(changes: ChangesByPolicy) -> str:
    verdicts = Counter(map(verdict, changes.values()))
    total = count(len(changes), "policy", "policies")
    return {
        "wider": f"wider: {verdicts['wider']} of {total} got wider",
        "unknown": f"unknown: cannot tell whether {verdicts['unknown']} of {total} changed in effect",
        "narrower": f"narrower: proved that nothing got wider; {verdicts['narrower']} of {total} got narrower",
        "equivalent": f"equivalent: proved that nothing got wider or narrower in {total}",
    }[verdict(each for found in changes.values() for each in found)]


def print_text_report(console: Console, changes: ChangesByPolicy) -> None:
    for direction, groups in _sections(changes).items():
        console.line(_HEADINGS[direction], _COLOURS[direction])
        for change, names in groups[: _MOST_SHOWN[direction]]:
            console.line(f"  {listing(names, most=3)}: {_sentence(change, _plain_code)}")
            console.lines(f"      {detail}" for detail in (change.reason, _places(change, str)) if detail)
        console.lines([*(f"  {line}" for line in _left_out(direction, len(groups))), ""])
    console.line(_conclusion(changes), "bold")


def markdown_report(changes: ChangesByPolicy) -> str:
    code = _markdown_code
    word, _, rest = _conclusion(changes).partition(": ")
    lines = [f"## Agent permissions: {word}", "", f"{rest[0].upper()}{rest[1:]}."]
    for direction, groups in _sections(changes).items():
        lines += ["", f"### {_HEADINGS[direction]}", ""]
        for change, names in groups[: _MOST_SHOWN[direction]]:
            details = (change.reason and code(change.reason.replace("`", "'")), _places(change, code))
            said = "".join(f"<br><sub>{detail}</sub>" for detail in details if detail)
            lines.append(f"- {listing(map(code, names), most=3)}: {_sentence(change, code)}{said}")
        lines += [f"- {line}" for line in _left_out(direction, len(groups))]
    return "\n".join(lines) + "\n"


def _change_document(change: Change) -> dict[str, object]:
    return {
        "direction": change.direction,
        "before": change.before,
        "after": change.after,
        **({"call": change.call._asdict()} if change.call else {"setting": change.setting}),
        **({"reason": change.reason} if change.reason else {}),
        "runtime_only": change.runtime_only,
        "old_source": origin_document(change.old_origin),
        "new_source": origin_document(change.new_origin),
        **({"cause": origin_document(change.cause)} if change.cause else {}),
    }


def report_document(changes: ChangesByPolicy) -> dict[str, object]:
    policies = [
        {"name": name, "verdict": verdict(found), "changes": list(map(_change_document, found))}
        for name, found in changes.items()
    ]
    return {"verdict": verdict(each for found in changes.values() for each in found), "policies": policies}
