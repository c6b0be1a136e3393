"""Write a diff as Markdown for a pull request: a table of abilities before and after, then every change."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.cli.diff_text import (
    HEADINGS,
    WORST_FIRST,
    accept_command,
    by_reason,
    conclusion,
    coverage,
    group_heading,
    item_lines,
    opened_abilities,
    place,
    who,
)
from contenox_render.diff.change import AbilityChange, Compared
from contenox_render.diff.diff import DiffReport
from contenox_render.diff.grouping import Group, Section, count_changes, grouped
from contenox_render.model.text import clip, count, listing, markdown_code
from contenox_render.reach.questions import IN_WORDS
from contenox_render.reach.routes import Level

# GitHub drops a step's whole summary if it is over 1 MiB. The rest is left for the action's own table and logs.
MOST_BYTES = 900_000

_LONGEST_TEXT = 2000
_ROWS_SHOWN, _MOST_ROWS = 10, 200
_GROUPS_SHOWN, _CHANGES_SHOWN, _NAMES_SHOWN = 8, 5, 5
_OPEN, _CLOSE = "<details>", "</details>"

_LEVELS: dict[Level, str] = {"allow": "yes", "unknown": "maybe", "approve": "asks", "deny": "no"}
_LEGEND = {
    "yes": "without asking",
    "sandboxed": "without asking, inside a sandbox",
    "maybe": "could not be ruled out",
    "asks": "a person must approve",
}
_MEANINGS: dict[Section, str] = {
    "wider": "Agents may do more than before.",
    "unknown": "These changes may let agents do more, so a person has to check them.",
    "accepted": "These let agents do more, or may. `.contenox/accepted.toml` says that they are intended.",
    "narrower": "Agents may do less than before.",
    "same": "These changes do not affect what agents are allowed to do.",
}
_COUNTED_AS: dict[Section, str] = {"unknown": "to check by hand", "same": "with no effect on permissions"}


class _Line(NamedTuple):
    text: str = ""
    is_change: bool = False


def _code(text: str) -> str:
    return markdown_code(clip(text, _LONGEST_TEXT))


def _prose_word(word: str) -> str:
    opening, closing = word[: len(word) - len(word.lstrip("("))], word[len(word.rstrip(",;:.)")) :]
    core = word[len(opening) : len(word) - len(closing)]
    is_plain = re.fullmatch(r"(?:[A-Za-z0-9][A-Za-z0-9'-]*)?", core)
    return word if is_plain else opening + _code(re.sub(r"^`(.+)`$", r"\1", core)) + closing


def _prose(text: str) -> str:
    """Keep a reason from being read as Markdown. It can quote users' text, so all but plain words become code."""
    return " ".join(map(_prose_word, re.findall(r"`[^`]+`\S*|\S+", clip(text, _LONGEST_TEXT))))


def _folded(summary: str, lines: Sequence[_Line], indent: str = "") -> Iterator[_Line]:
    if lines:
        yield from (_Line(), _Line(f"{indent}{_OPEN}<summary>{summary}</summary>"), _Line(), *lines)
        yield from (_Line(), _Line(indent + _CLOSE), _Line())


def _words(ability: AbilityChange) -> tuple[str, str]:
    before, after = (
        "sandboxed" if is_confined else _LEVELS[level]
        for level, is_confined in zip((ability.before, ability.after), ability.confined, strict=True)
    )
    return before, after


def _cell(ability: AbilityChange) -> str:
    before, after = _words(ability)
    if before == after:
        return after
    return f"**{before} → {after}** ⚠️" if ability.is_opened else f"{before} → {after}"


def _row(policies: list[Compared], note: str, cells: Sequence[str]) -> _Line:
    names = (who(policies, _code, _NAMES_SHOWN) + note).replace("|", "\\|")
    return _Line(f"| {names} | {' | '.join(cells)} |")


def _note(policy: Compared) -> str:
    if not policy.compared_with:
        return ""
    other = _code(policy.compared_with)
    return f" (new, compared with {other})" if policy.is_new else f" (removed, so {other} applies)"


def _ability_table(report: DiffReport) -> Iterator[_Line]:
    """Yield a row for each policy that changed. Policies with equal results share one."""
    audited = sorted((each for each in report.policies if each.abilities), key=lambda each: -len(each.opens))
    alike: dict[tuple[str, tuple[str, ...]], list[Compared]] = {}
    for policy in audited:
        ordered = sorted(policy.abilities, key=lambda each: WORST_FIRST.index(each.ability))
        alike.setdefault((_note(policy), tuple(map(_cell, ordered))), []).append(policy)
    if not alike:
        return
    titles = " | ".join(IN_WORDS[ability].capitalize() for ability in WORST_FIRST)
    head = [_Line(f"| Policy | {titles} |"), _Line("|---" * (1 + len(WORST_FIRST)) + "|")]
    rows = [_row(policies, *key) for key, policies in alike.items()]
    yield from (_Line(), _Line("### What an agent can do, before → after"), _Line(), *head, *rows[:_ROWS_SHOWN])
    if more := rows[_ROWS_SHOWN:_MOST_ROWS]:
        cut = f" of {len(rows) - _ROWS_SHOWN}" if len(rows) > _MOST_ROWS else ""
        yield from _folded(count(len(more), "more row") + cut, head + more)
    used = {word for policy in audited for each in policy.abilities for word in _words(each)}
    legend = [f"*{word}*: {meaning}." for word, meaning in _LEGEND.items() if word in used]
    if any(policy.opens for policy in audited):
        legend.append("⚠️ marks what got looser, and the list entries below that cause it.")
    yield from (_Line(), _Line(" ".join([*legend, "A cell with no arrow did not change."])))


def _group(report: DiffReport, group: Group) -> Iterator[_Line]:
    yield _Line(f"- {group_heading(report, group, _code, _NAMES_SHOWN)}")
    lines = []
    for said, item in zip(item_lines(group.items, _code, _prose), group.items, strict=True):
        names = who(item.policies, _code) if len(item.policies) < len(group.policies) else ""
        lines.append(
            _Line(f"  - {'⚠️ ' * item.change.opens_an_ability}{said}{names and f'; for {names}'}", is_change=True)
        )
    shown = len(lines) if len(lines) <= _CHANGES_SHOWN + 1 else _CHANGES_SHOWN
    yield from lines[:shown]
    yield from _folded(count(len(lines) - shown, "more change"), lines[shown:], "  ")
    if len(group.policies) > _NAMES_SHOWN + 1:
        names = who(group.policies, _code, None)
        yield from _folded(f"All {len(group.policies)} policies", [_Line(f"  {names}")], "  ")
    if len(group.places) > 2:
        places = listing(place(report, origin, _code) for origin in group.places)
        yield from _folded(f"All {len(group.places)} files", [_Line(f"  {places}")], "  ")


def _section(report: DiffReport, section: Section, groups: list[Group]) -> Iterator[_Line]:
    for reason, part in by_reason(section, groups).items():
        heading = f"### {HEADINGS[section]}" + (reason and f": {_prose(reason)}")
        yield from (_Line(), _Line(heading), _Line(), _Line(_MEANINGS[section]), _Line())
        shown, rest = part[:_GROUPS_SHOWN], part[_GROUPS_SHOWN:]
        yield from (line for group in shown for line in _group(report, group))
        folded = [line for group in rest for line in _group(report, group)]
        yield from _folded(count(count_changes(rest), "more change"), folded)


def _opening(report: DiffReport, sections: dict[Section, list[Group]]) -> Iterator[_Line]:
    summary, is_accepted = conclusion(report, _code), report.passes and report.verdict in ("wider", "unknown")
    yield from (
        _Line(f"## Agent permissions: {report.verdict}{', and accepted' * is_accepted}"),
        _Line(),
        _Line(f"{summary[0].upper()}{summary[1:]}."),
    )
    if report.verdict in ("wider", "unknown"):
        yield _Line(f"A policy is a set of rules for what an AI agent may do. This covers {coverage(report, _code)}.")
    yield from _ability_table(report)
    if abilities := opened_abilities(report, _code, _code):
        yield from (_Line(), *(_Line(f"- **{said}**: {way}") for said, way in abilities))
    if totals := [f"{count_changes(groups)} {_COUNTED_AS.get(name, name)}" for name, groups in sections.items()]:
        yield from (_Line(), _Line(f"**Changes:** {', '.join(totals)}."))


def _within_limit(lines: list[_Line]) -> list[_Line]:
    """Cut the report where it would be too large for GitHub, close what is folded there, and say so at both ends."""
    size = 0
    indents: list[str] = []
    for at, line in enumerate(lines):
        size += len(line.text.encode(errors="backslashreplace")) + 1
        if size > MOST_BYTES:
            lost = count(sum(each.is_change for each in lines[at:]), "change")
            notice = _Line(f"**This report was cut to fit GitHub, and lacks {lost}.** `--format json` has them all.")
            closing = [each for indent in reversed(indents) for each in (_Line(), _Line(indent + _CLOSE))]
            return [*lines[:2], notice, _Line(), *lines[2:at], *closing, _Line(), notice]
        text = line.text.lstrip()
        if text.startswith(_OPEN):
            indents.append(line.text.removesuffix(text))
        elif text == _CLOSE:
            indents.pop()
    return lines


def markdown_diff(report: DiffReport) -> str:
    sections = grouped(report.policies)
    body = (line for section, groups in sections.items() for line in _section(report, section, groups))
    lines = [line.text for line in _within_limit([*_opening(report, sections), *body])]
    if command := accept_command(report):
        how = (
            "If all of this is intended, run this in the workspace, with a reason, and commit the file that it writes:"
        )
        lines += ["", "### To accept these changes", "", how, "", _code(command)]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"
