"""A diff as text or Markdown."""

import re
import shlex
from collections.abc import Iterator

from contenox_render.analysis.diff.comparison import Compared
from contenox_render.analysis.reach.questions import IN_WORDS
from contenox_render.analysis.reach.routes import LOOSENESS, Level, Route
from contenox_render.analysis.reach.wording import route_in_words
from contenox_render.model.origin import Origin
from contenox_render.model.policy_tests import Ability
from contenox_render.model.text import clip, count, hide_credentials, listing
from contenox_render.operations.diff import DiffReport
from contenox_render.report.code_span import markdown_code
from contenox_render.report.console import Colour, Console
from contenox_render.report.diff_groups import Group, Section, grouped
from contenox_render.report.diff_words import ONLY_AT_RUN_TIME, Code, sentence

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
