"""Routes through the shell: which commands a rule admits, and what further arguments make of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.analysis.reach.command_effects import Way, Words, ways_to
from contenox_render.analysis.reach.gate import Args, Gate
from contenox_render.analysis.reach.questions import Question
from contenox_render.analysis.reach.routes import Opening
from contenox_render.analysis.reach.vouches import Vouch, Vouches
from contenox_render.model.policy import NAME_OPERATORS, Rule, is_wider, list_entries
from contenox_render.targets.contenox.engine.allowlist import Allowlist
from contenox_render.targets.contenox.engine.glob import glob_matches
from contenox_render.targets.contenox.tool_checks import ALLOWED_COMMANDS, program_refusal

# Tried first where a rule admits any program, as they make the plainest examples.
_EVERYDAY = ("cat", "tee", "touch", "curl", "sh", "python3", "env", "head", "cp", "wget", "find", "git", "awk", "perl")
_ANY_OTHER: Words = ("some-program",)


class CommandOpenings(NamedTuple):
    openings: list[Opening]
    vouches: list[Vouch]
    """Those that rule a command out."""


def _allowlist(rule: Rule) -> Allowlist | None:
    return next((Allowlist(each.value) for each in rule.when if each.op == "command_prefix_allowlist"), None)


def _base_name(program: str) -> str:
    return program.rpartition("/")[2]


class _Shell:
    def __init__(self, gate: Gate, question: Question, vouches: Vouches) -> None:
        self.gate, self.question, self.vouches = gate, question, vouches
        self.listed = gate.access.entries(gate.tool[0], ALLOWED_COMMANDS)
        """With this list, a call is one of its programs and some arguments, and nothing else."""
        self.excused: list[Vouch] = []

    def programs(self, rule: Rule) -> list[Words]:
        """What a rule without an allowlist may decide."""
        if not self.listed:
            named = [
                name for each in rule.when if each.op in (*NAME_OPERATORS, "eq") for name in list_entries(each.value)
            ]
            asked = self.question.words[:1]
            return [*((name,) for name in dict.fromkeys((*asked, *named, *_EVERYDAY))), _ANY_OTHER]
        programs = sorted(self.listed, key=lambda name: (name not in self.question.words[:1], name not in _EVERYDAY))
        for key, op, value in rule.when:
            if op in NAME_OPERATORS:
                programs = [name for name in programs if _base_name(name) in list_entries(value)]
            elif key == "command" and op == "eq":
                programs = [name for name in programs if _base_name(name) == _base_name(value.strip())]
            elif key == "command" and op == "glob" and "/" not in value and "**" not in value:
                programs = [name for name in programs if glob_matches(value, name)]
        return [(name,) for name in programs]

    def is_taken_earlier(self, words: Words, position: int) -> bool:
        """Whether every call that starts with the words meets an earlier rule, or fares no worse by one."""
        rule = self.gate.options[position].rule
        for _, earlier in self.gate.options[:position]:
            if len(earlier.when) != 1 or earlier.when[0].key != "command" or self.gate.evaluator.may_turn_down(earlier):
                continue
            _, op, value = earlier.when[0]
            no_stricter = not is_wider(rule.action, earlier.action)
            # Without the tool's own list, a `command` such as "git push a/b" gets past a list of names.
            if op in NAME_OPERATORS and (self.listed or no_stricter) and _base_name(words[0]) in list_entries(value):
                return True
            # One more argument such as ";" keeps a call off every allowlist.
            if (
                op == "command_prefix_allowlist"
                and (no_stricter or _allowlist(rule))
                and Allowlist(value).covering(words)
            ):
                return True
        return False

    def calls(self, way: Way, rule: Rule) -> Iterator[Args]:
        program, *arguments = way.argv
        yield {"command": program, "args": arguments}
        if any(each.op == "no_command_substitution" for each in rule.when):
            yield {"command": program, "args": [*arguments, "$(id)"]}

    def opening(self, words: Words, position: int) -> Opening | None:
        if program_refusal(self.gate.access, words[0]) or self.is_taken_earlier(words, position):
            return None
        vouch = self.vouches.for_command(words)
        ways, unshown = ways_to(self.question, words, vouch)
        # For an untracked file, a way that shows only what git holds must not hide that there may be a better one.
        may_do_better = self.question.untracked and unshown and not unshown.only_tracked
        for way in (each for each in ways if not (each.only_tracked and may_do_better)):
            if passed := self.gate.first_to_pass(self.calls(way, self.gate.options[position].rule)):
                return Opening(passed[0], way.means, passed[1], words, only_tracked=way.only_tracked)
        if unshown is None and vouch and ways_to(self.question, words, None)[1]:
            self.excused.append(vouch)
        return unshown and Opening(position, unshown.means, None, words, unshown.doubt, unshown.only_tracked)

    def openings(self, position: int) -> Sequence[Opening]:
        """One for each entry of an allowlist. Any other rule admits so much that its plainest will do."""
        rule = self.gate.options[position].rule
        if allowlist := _allowlist(rule):
            return list(filter(None, (self.opening(words, position) for words in dict.fromkeys(allowlist.entries))))
        found = []
        for words in self.programs(rule):
            if opening := self.opening(words, position):
                if opening.call and opening.means == "command" and not opening.only_tracked:
                    return [opening]
                found.append(opening)
        found.sort(key=lambda each: (each.only_tracked, each.call is None, each.means == "build"))
        return found[:1] + [each for each in found[1:] if each.call and not found[0].call][:1]


def command_openings(gate: Gate, question: Question, vouches: Vouches) -> CommandOpenings:
    shell = _Shell(gate, question, vouches)
    return CommandOpenings([each for position in gate.positions() for each in shell.openings(position)], shell.excused)
