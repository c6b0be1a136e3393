"""Present a diff as text or Markdown: grouped by the line that caused each change, worst first."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from contenox_render.cli.console import Colour, Console
from contenox_render.diff.change import ABSENT, CHANGED, PRESENT, Change, Compared, Direction, Verdict, severity
from contenox_render.diff.diff import DiffReport
from contenox_render.engine.calls import call_in_words
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PARTICIPLES
from contenox_render.model.policy_tests import Ability
from contenox_render.model.text import clip, count, hide_credentials, listing, markdown_code
from contenox_render.reach.questions import IN_WORDS
from contenox_render.reach.routes import LOOSENESS, Level, Route, route_in_words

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


Section = Direction | Literal["accepted"]

SECTIONS: tuple[Section, ...] = ("wider", "unknown", "accepted", "narrower", "same")

_DIRECTIONS = ("wider", "unknown", "narrower", "same")


class Group(NamedTuple):
    places: list[Origin]
    """Several, where each of many declarations had the same edit."""
    changes: list[tuple[Change, Compared]]
    """Each once, worst first, with the first policy that has it."""
    policies: list[Compared]


def _cause(change: Change) -> Origin | None:
    return change.cause or change.new_origin or change.old_origin


def _section(direction: Direction | Verdict, policy: Compared) -> Section:
    if direction == "equivalent":
        return "same"
    return "accepted" if policy.accepted and direction in ("wider", "unknown") else direction


def _rank(change: Change) -> tuple[int, ...]:
    step = (change.before, change.after) != ("deny", "allow")
    return change.setting != "policy", _DIRECTIONS.index(change.direction), severity(change), step


def _line(origin: Origin | None) -> object:
    return origin and (origin.source.path, origin.source.label, (position := origin.position()) and position.line)


def _merged(groups: Iterable[Group]) -> list[Group]:
    """The same edit, made in the own files of several agents, is one cause."""
    merged: dict[object, Group] = {}
    for number, group in enumerate(groups):
        first = group.policies[0]
        is_own_file = group.places and first.kind == "policy" and not group.places[0].source.path.endswith(".toml")
        told = tuple((change.identity, change.reason, change.runtime_only) for change, _ in group.changes)
        key = (told, first.compared_with, first.renamed_from, first.accepted) if is_own_file else number
        if (kept := merged.setdefault(key, group)) is not group:
            kept.places.extend(group.places)
            kept.policies.extend(each for each in group.policies if each is not kept.policies[-1])
    return list(merged.values())


def _group(members: list[tuple[Change, Compared]]) -> Group:
    distinct: dict[object, tuple[Change, Compared]] = {}
    for change, policy in members:
        distinct.setdefault((change.identity, change.runtime_only), (change, policy))
    changes = sorted(distinct.values(), key=lambda member: _rank(member[0]))
    policies = {id(policy): policy for _, policy in members}
    place = _cause(members[0][0])
    return Group([place] if place else [], changes, list(policies.values()))


def _sorted_out(policies: Sequence[Compared]) -> Iterator[tuple[Section, object, Change, Compared]]:
    """A policy that came or went is told of in one place, and so are the two halves of a rename."""
    gone = {(each.workspace, each.name): each for each in policies if each.is_gone}
    renamed = {(each.workspace, each.renamed_from) for each in policies if each.renamed_from}
    for policy in policies:
        if not (policy.is_new or policy.is_gone):
            for change in policy.changes:
                yield _section(change.direction, policy), (_line(_cause(change)), policy.accepted), change, policy
        elif (policy.workspace, policy.name) not in renamed:
            old = gone.get((policy.workspace, policy.renamed_from))
            halves = [policy, old] if old and old.needs_acceptance else [policy]
            section = min((_section(each.verdict, each) for each in halves), key=SECTIONS.index)
            yield from ((section, id(policy), change, each) for each in halves for change in each.changes)


def grouped(policies: Sequence[Compared]) -> dict[Section, list[Group]]:
    by_cause: dict[Section, dict[object, list[tuple[Change, Compared]]]] = {section: {} for section in SECTIONS}
    for section, cause, change, policy in _sorted_out(policies):
        by_cause[section].setdefault(cause, []).append((change, policy))
    return {
        section: sorted(_merged(map(_group, causes.values())), key=_worst)
        for section, causes in by_cause.items()
        if causes
    }


def _worst(group: Group) -> tuple[int, ...]:
    return min(_rank(change)[1:3] for change, _ in group.changes)


_COLOURS: dict[Section, Colour | None] = {"wider": "red", "unknown": "yellow", "narrower": "green"}
_HEADINGS: dict[Section, str] = {
    "wider": "Wider",
    "unknown": "Cannot tell",
    "accepted": "Accepted",
    "narrower": "Narrower",
    "same": "Neither wider nor narrower",
}
# A reviewer must see what widens; the rest only needs to be there in outline.
_MOST_GROUPS: dict[Section, int] = {"wider": 100, "unknown": 100, "accepted": 100, "narrower": 8, "same": 5}
_MOST_CALLS = 2
_MOST_SETTINGS = 4
_NOT_POLICIES = {"settings": "the agents of home folders", "tests": "the policy tests"}
_WORST_FIRST = ("read-secrets", "change-permissions", "run-anything", "network", "write-files")
_HOW_ABLE = {
    "allow": "can now {}, unasked",
    "unknown": "may now be able to {}, unasked",
    "approve": "can now {}, if a person approves",
}
_ALL_IN_JSON = "--format json lists every one"


def _plain_code(text: str) -> str:
    return f"`{text}`"


def _markdown_code(text: str) -> str:
    return markdown_code(hide_credentials(text))


def _markdown_prose(text: str) -> str:
    """A reason can quote a rule, so anything but plain words goes into a code span."""
    return text if re.fullmatch(r"[A-Za-z ,;']+", text) else _markdown_code(text.replace("`", "'"))


def _who(policies: list[Compared], name: Code) -> str:
    def named(policy: Compared) -> str:
        if policy.kind == "workspace":
            return f"the workspace {name(policy.workspace or '.')}"
        what = name(policy.name) if policy.kind == "policy" else _NOT_POLICIES.get(policy.kind, "")
        return f"{what} in {name(policy.workspace)}" if what and policy.workspace else what

    return listing(filter(None, map(named, policies)), most=3)


def _place(report: DiffReport, origin: Origin) -> str:
    position = origin.position()
    return report.file_of(origin) + (f":{position.line}" if position else "")


def _heading(report: DiffReport, group: Group, name: Code) -> str:
    places = listing((name(_place(report, origin)) for origin in group.places), most=1)
    who = _who(group.policies, name)
    return f"{places}, for {who}" if places and who else places or who


def _details(group: Group, code: Code, prose: Code) -> Iterator[str]:
    calls = [member for member in group.changes if member[0].call]
    settings = [member for member in group.changes if not member[0].call]
    shown = {id(change) for change, _ in calls[:_MOST_CALLS] + settings[:_MOST_SETTINGS]}
    reasons = set()
    for change, policy in group.changes:
        if id(change) in shown:
            is_fresh = change.reason and change.reason not in reasons
            reasons.add(change.reason)
            yield sentence(change, policy, code) + (f": {prose(change.reason)}" if is_fresh else "")
    if len(group.changes) > len(shown):
        yield f"and {count(len(group.changes) - len(shown), 'more change')}"


def _by_reason(section: Section, groups: list[Group], code: Code) -> dict[str, list[Group]]:
    """A section's groups under their heading: those that were accepted have one for each reason."""
    found: dict[str, list[Group]] = {}
    for group in groups[: _MOST_GROUPS[section]]:
        reason = f": {code(clip(group.policies[0].accepted, 500))}" if section == "accepted" else ""
        found.setdefault(_HEADINGS[section] + reason, []).append(group)
    return found


def _left_out(section: Section, groups: list[Group]) -> list[str]:
    more = len(groups) - _MOST_GROUPS[section]
    return [f"and {count(more, 'more cause')}; {_ALL_IN_JSON}"] if more > 0 else []


def _conclusion(report: DiffReport) -> str:
    policies = [each for each in report.policies if each.kind == "policy"]
    total = count(len(policies), "policy", "policies")
    if report.verdict == "equivalent":
        return f"proved that nothing got wider or narrower in {total}"
    found = [each for each in report.policies if each.verdict == report.verdict]
    number = sum(each.kind == "policy" for each in found)
    others = [each for each in found if each.kind != "policy"]
    subjects = [f"{number} of {total}"] * bool(number) + [count(len(others), "other change")] * bool(others)
    what = " and ".join(subjects) if number else count(len(others), "change") + " outside the policies"
    said = {
        "wider": f"{what} got wider" if number else f"{what} can let more through",
        "unknown": f"cannot tell what {what} can now let through",
        "narrower": f"proved that nothing got wider; {what} got narrower"
        if number
        else "proved that nothing got wider",
    }[report.verdict]
    return f"{said}, and all of it is accepted" if report.passes and report.verdict != "narrower" else said


def _abilities(report: DiffReport, name: Code, code: Code) -> list[tuple[str, str]]:
    """What can now be done, and the plainest way to do it."""
    able: dict[tuple[Level, Ability], list[tuple[Compared, Route]]] = {}
    for policy in report.policies:
        # Whoever can run anything can do the rest in the same way, which goes without saying.
        running = {(each.after, each.route.origin) for each in policy.opens if each.ability == "run-anything"}
        for opened in policy.opens:
            if opened.ability == "run-anything" or (opened.after, opened.route.origin) not in running:
                able.setdefault((opened.after, opened.ability), []).append((policy, opened.route))
    lines = []
    for level, ability in sorted(able, key=lambda key: (-LOOSENESS[key[0]], _WORST_FIRST.index(key[1]))):
        policies, routes = zip(*able[level, ability], strict=True)
        said = _HOW_ABLE[level].format(IN_WORDS[ability].replace(" its ", " their " if policies[1:] else " its "))
        way = route_in_words(routes[0], code) + ONLY_AT_RUN_TIME * routes[0].runtime_only
        lines.append((f"{_who(list(policies), name)} {said}", f"by {way}" if routes[0].call else way))
    if skipped := [each for each in report.policies if not each.is_audited]:
        lines.append(
            (f"not worked out for {_who(skipped, name)}", f"{code('contenox-render audit')} shows what they can do")
        )
    return lines


def _how_to_accept(report: DiffReport, code: Code) -> list[str]:
    command = f'contenox-render diff --base {shlex.quote(report.revision)} --accept "REASON"'
    return [f"If this is intended: {code(command)}"] if report.revision and not report.passes else []


def print_diff(console: Console, report: DiffReport) -> None:
    console.line(f"{report.verdict}: {_conclusion(report)}", "bold")
    if abilities := _abilities(report, str, _plain_code):
        console.line()
    for said, way in abilities:
        console.line(said, "red")
        console.line(f"    {way}")
    for section, groups in grouped(report.policies).items():
        for heading, shown in _by_reason(section, groups, str).items():
            console.line()
            console.line(heading, _COLOURS.get(section))
            for group in shown:
                console.line(f"  {_heading(report, group, str)}")
                console.lines(f"    {line}" for line in _details(group, _plain_code, str))
        console.lines(f"  {line}" for line in _left_out(section, groups))
    for line in _how_to_accept(report, str):
        console.lines(("", line))


def markdown_diff(report: DiffReport) -> str:
    code, conclusion = _markdown_code, _conclusion(report)
    lines = [f"## Agent permissions: {report.verdict}", "", f"{conclusion[0].upper()}{conclusion[1:]}."]
    if abilities := _abilities(report, code, code):
        lines += ["", *(f"- **{said}**: {way}" for said, way in abilities)]
    for section, groups in grouped(report.policies).items():
        for heading, shown in _by_reason(section, groups, _markdown_prose).items():
            lines += ["", f"### {heading}", ""]
            for group in shown:
                lines.append(f"- {_heading(report, group, code)}")
                lines += [f"  - {line}" for line in _details(group, code, _markdown_prose)]
        lines += [f"- {line}" for line in _left_out(section, groups)]
    for line in _how_to_accept(report, code):
        lines += ["", line]
    return "\n".join(lines) + "\n"
