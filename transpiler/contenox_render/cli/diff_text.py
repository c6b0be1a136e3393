"""Print a diff for a terminal, and word the parts of it that the Markdown report shares."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from contenox_render.cli.console import Colour, Console
from contenox_render.diff.change import Compared
from contenox_render.diff.diff import DiffReport
from contenox_render.diff.grouping import Group, Item, Section, count_changes, grouped
from contenox_render.diff.wording import ONLY_AT_RUN_TIME, Code, backquoted, sentence
from contenox_render.model.origin import Origin
from contenox_render.model.policy_tests import Ability
from contenox_render.model.text import clip, count, listing
from contenox_render.reach.questions import IN_WORDS
from contenox_render.reach.routes import LOOSENESS, Level, Route, route_in_words
from contenox_render.runtimes.by_name import runtime_title

HEADINGS: dict[Section, str] = {
    "wider": "Wider",
    "unknown": "Cannot tell",
    "accepted": "Accepted",
    "narrower": "Narrower",
    "same": "Neither wider nor narrower",
}
WORST_FIRST: tuple[Ability, ...] = ("read-secrets", "change-permissions", "run-anything", "network", "write-files")

_COLOURS: dict[Section, Colour | None] = {"wider": "red", "unknown": "yellow", "narrower": "green"}
# A reviewer must see what widens. The rest only needs to be there in outline.
_MOST_GROUPS: dict[Section, int] = {"wider": 12, "unknown": 12, "accepted": 12, "narrower": 6, "same": 4}
_MOST_CALLS = 2
_MOST_SETTINGS = 4
_MOST_ENTRIES_NAMED = 6
_NOT_POLICIES = {"settings": "agents in people's home folders", "tests": "the policy tests"}
_HOW_ABLE = {
    "confined": "can now {} inside the sandbox, without asking",
    "allow": "can now {} without asking",
    "unknown": "may now be able to {} without asking",
    "approve": "can now {}, if a person approves",
}


def who(policies: Iterable[Compared], name: Code, most: int | None = 3) -> str:
    """List some policies by name. For a file, whose path is shown anyway, say what it is for."""

    def named(policy: Compared) -> str:
        if policy.kind == "workspace":
            return f"the workspace {name(policy.workspace or '.')}"
        what = (
            name(policy.name)
            if policy.kind == "policy"
            else _NOT_POLICIES.get(policy.kind, runtime_title(policy.runtime))
        )
        return f"{what} in {name(policy.workspace)}" if what and policy.workspace else what

    return listing(filter(None, map(named, policies)), most=most)


def place(report: DiffReport, origin: Origin, name: Code) -> str:
    """Name a file and line. One that exists only in the base revision is marked so."""
    position, file = origin.position(), report.file_of(origin)
    is_old = bool(report.revision) and file.startswith(f"{report.revision}:")
    file = file.removeprefix(f"{report.revision}:") if is_old else file
    return name(file + (f":{position.line}" if position else "")) + " before the change" * bool(is_old and position)


def group_heading(report: DiffReport, group: Group, name: Code, most: int = 3) -> str:
    places = listing((place(report, origin, name) for origin in group.places), most=1)
    policies = who(group.policies, name, most)
    return f"{places}, for {policies}" if places and policies else places or policies


def item_lines(items: Iterable[Item], code: Code, prose: Code) -> Iterator[str]:
    """Yield a sentence for each change. A reason that several share is given once."""
    reasons = {""}
    for change, policies in items:
        said = sentence(change, policies[0], code)
        yield said if change.reason in reasons else f"{said}: {prose(change.reason)}"
        reasons.add(change.reason)


def by_reason(section: Section, groups: Iterable[Group]) -> dict[str, list[Group]]:
    """Split the accepted groups by the reason that was given. Any other section has one part, with no reason."""
    found: dict[str, list[Group]] = {}
    for group in groups:
        found.setdefault(clip(group.policies[0].accepted, 500) if section == "accepted" else "", []).append(group)
    return found


def coverage(report: DiffReport, name: Code) -> str:
    """Say which runtimes were compared, and for one that follows only some policies, which."""
    return listing(
        runtime_title(runtime) + (f" (which follows {listing(map(name, policies), most=3)})" if policies else "")
        for runtime, policies in report.runtimes.items()
    )


def conclusion(report: DiffReport, name: Code) -> str:
    """Sum up the report in one sentence, without its full stop."""
    policies = [each for each in report.policies if each.kind == "policy"]
    total = count(len(policies), "policy", "policies")
    if report.verdict == "equivalent":
        return f"proved that nothing got wider or narrower in {total}, for {coverage(report, name)}"
    verdict = report.verdict
    found = [each for each in report.policies if each.verdict == verdict]
    number = sum(each.kind == "policy" for each in found)
    files = count(len(found) - number, "other file" if number else "file")
    if report.verdict == "narrower":
        narrower = f"; {number} of {total} got narrower" if number else ""
        return f"proved that nothing got wider, for {coverage(report, name)}{narrower}"
    what = " and ".join([f"{number} of {total}"] * bool(number) + [files] * (len(found) > number))
    if report.verdict == "unknown":
        said = f"cannot tell what the change to {what} lets agents do"
    else:
        said = f"{what} got wider" if number else f"the change to {what} can let agents do more"
    return f"{said}, and all of it is accepted" if report.passes else said


def opened_abilities(report: DiffReport, name: Code, code: Code) -> list[tuple[str, str]]:
    """Return what agents can now do that they could not before, each with the plainest way to do it."""
    able: dict[tuple[Level, bool, Ability], list[tuple[Compared, Route]]] = {}
    for policy in report.policies:
        # Whoever can run anything outside a sandbox can do the rest in the same way, which goes without saying.
        running = [each for each in policy.opens if each.ability == "run-anything" and not each.confined[1]]
        implied = {(each.after, each.routes[0].origin) for each in running}
        for opened in policy.opens:
            if opened.ability == "run-anything" or (opened.after, opened.routes[0].origin) not in implied:
                key = opened.after, opened.confined[1], opened.ability
                able.setdefault(key, []).append((policy, opened.routes[0]))
    lines = []
    for level, is_confined, ability in sorted(
        able, key=lambda key: (-LOOSENESS[key[0]], key[1], WORST_FIRST.index(key[2]))
    ):
        policies, routes = zip(*able[level, is_confined, ability], strict=True)
        doing = IN_WORDS[ability].replace(" its ", " their " if policies[1:] else " its ")
        said = _HOW_ABLE["confined" if is_confined else level].format(doing)
        way = route_in_words(routes[0], code) + ONLY_AT_RUN_TIME * routes[0].runtime_only
        lines.append((f"{who(policies, name)} {said}", f"for example by {way}" if routes[0].call else way))
    if skipped := [each for each in report.policies if not each.is_audited]:
        way = f"they name too many tools; {code('contenox-render audit')} shows what they can do"
        lines.append((f"abilities were not worked out for {who(skipped, name)}", way))
    return lines


def accept_command(report: DiffReport) -> str:
    """Return the command that accepts this report's changes, or nothing if there is no need or no way."""
    chosen = "".join(f" --in {runtime}" for runtime in report.chosen)
    command = f'contenox-render diff --base {shlex.quote(report.revision)}{chosen} --accept "REASON"'
    return command if report.revision and not report.passes else ""


def _left_out(items: Sequence[Item]) -> str:
    """Count the changes that are not shown. Name their list entries: all that open an ability, and a few more."""
    entries = {item.change.edit.entry: False for item in items if item.change.edit}
    entries |= {item.change.edit.entry: True for item in items if item.change.edit and item.change.opens_an_ability}
    named = [entry for at, (entry, opens) in enumerate(entries.items()) if opens or at < _MOST_ENTRIES_NAMED]
    among = f"{':' if len(named) == len(items) else ', among them'} {listing(map(backquoted, named))}" if named else ""
    return f"and {count(len(items), 'more change')}{among}"


def _group_lines(group: Group) -> Iterator[str]:
    calls = [item for item in group.items if item.change.call]
    settings = [item for item in group.items if not item.change.call]
    shown = set(map(id, calls[:_MOST_CALLS] + settings[:_MOST_SETTINGS]))
    yield from item_lines((item for item in group.items if id(item) in shown), backquoted, str)
    if rest := [item for item in group.items if id(item) not in shown]:
        yield _left_out(rest)


def _print_section(console: Console, report: DiffReport, section: Section, groups: list[Group]) -> None:
    shown, rest = groups[: _MOST_GROUPS[section]], groups[_MOST_GROUPS[section] :]
    for reason, part in by_reason(section, shown).items():
        console.line()
        console.line(HEADINGS[section] + (reason and f": {reason}"), _COLOURS.get(section))
        for group in part:
            console.line(f"  {group_heading(report, group, str)}")
            console.lines(f"    {line}" for line in _group_lines(group))
    if rest:
        console.line(f"  {_left_out([item for group in rest for item in group.items])}")
        console.line(f"  --format markdown lists all {count_changes(groups)}")


def print_diff(console: Console, report: DiffReport) -> None:
    console.line(f"{report.verdict}: {conclusion(report, str)}", "bold")
    if abilities := opened_abilities(report, str, backquoted):
        console.line()
    for said, way in abilities:
        console.line(said, "red")
        console.line(f"    {way}")
    for section, groups in grouped(report.policies).items():
        _print_section(console, report, section, groups)
    if command := accept_command(report):
        console.lines(("", f"If this is intended: {command}"))
