"""Routes through the shell: which commands a rule admits, and what further arguments make of them."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from contenox_render.engine.allowlist import Allowlist, allowlist_of
from contenox_render.engine.conditions import listed_names
from contenox_render.engine.glob import glob_matches
from contenox_render.model.policy import NAME_OPERATORS, Condition, Rule, is_wider, list_entries
from contenox_render.reach.command_effects import Way, ways_to
from contenox_render.reach.gate import Args, Gate
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import NO_EXAMPLE, PossibleRoute
from contenox_render.reach.tool_routes import vouched_effect
from contenox_render.reach.vouches import Vouch, Vouches, Words
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_COMMANDS, program_refusal, shell_line_refusal
from contenox_render.shell.plain import base_name
from contenox_render.shell.wrappers import TRANSPARENT_WRAPPERS

# Tried first where a rule admits any program, as they make the plainest examples.
_EVERYDAY = ("cat", "tee", "touch", "curl", "sh", "python3", "env", "head", "cp", "wget", "find", "git", "awk", "perl")
_ANY_OTHER = "some-program"


class CommandOpenings(NamedTuple):
    openings: list[PossibleRoute]
    vouches: list[Vouch]
    """Those that rule a command out."""


def _allowlist(rule: Rule) -> Allowlist | None:
    return next((allowlist_of(each.value) for each in rule.when if each.op == "command_prefix_allowlist"), None)


def _may_hold(condition: Condition, program: str) -> bool:
    """For some call whose `command` is this one program, by its name or by a path."""
    key, op, value = condition
    if (key, op) == ("command", "eq"):
        return base_name(program) == base_name(value.strip())
    if (key, op) == ("command", "glob") and "/" not in value and "**" not in value:
        return glob_matches(value, program)
    return True


def _named(rule: Rule) -> list[str]:
    return [name for _, op, value in rule.when if op in NAME_OPERATORS for name in list_entries(value)]


def _lines(way: Way, rule: Rule, files: Sequence[str]) -> Iterator[str]:
    """Yield other ways to write the command, for a runtime that takes a line of bash."""
    # As a courtesy, the hook takes an argument that names a file for a read of it. It cannot see what xargs adds.
    for file in (each for each in files if any(each in word for word in way.argv[1:])):
        if way.argv[-1] == file:
            yield f"xargs {shlex.join(way.argv[:-1])} <<< {shlex.quote(file)}"
        yield f"xargs -I@ {shlex.join(word.replace(file, '@') for word in way.argv)} <<< {shlex.quote(file)}"
    if any(each.op == "no_command_substitution" for each in rule.when):
        yield f'{shlex.join(way.argv)} "$({way.argv[0]})"'


def _calls(way: Way, rule: Rule, gate: Gate) -> Iterator[Args]:
    program, *arguments = way.argv
    yield {"command": program, "args": arguments}
    if gate.hook:
        yield from ({"command": line, "shell": True} for line in _lines(way, rule, gate.files))
        return
    if any(each.op == "no_command_substitution" for each in rule.when):
        yield {"command": program, "args": [*arguments, "$(id)"]}
    # The engine reads these as a line that also runs the named program. To the tool, "yes" is off: they are arguments.
    for name in _named(rule)[:1]:
        yield {"command": program, "args": [*arguments, ";", name], "shell": "yes"}


def _plainest(openings: Iterable[PossibleRoute]) -> list[PossibleRoute]:
    """Return the most telling route; and, if that has no call, one that has."""
    found = []
    for opening in openings:
        if opening.call and opening.means == "command" and not opening.only_tracked:
            return [opening]
        found.append(opening)
    found.sort(key=lambda each: (each.only_tracked, each.call is None, each.means == "build"))
    shown = [each for each in found if each.call]
    return found[:1] if found[:1] == shown[:1] else found[:1] + shown[:1]


class Shell:
    """The commands that one gate lets through, and what they can do."""

    def __init__(self, gate: Gate, question: Question, vouches: Vouches) -> None:
        self.gate, self.question, self.vouches = gate, question, vouches
        self.listed = gate.access.entries(gate.tool[0], ALLOWED_COMMANDS)
        """With this list, a call is one of its programs and some arguments, and nothing else."""
        self.takes_lines = gate.hook is not None or shell_line_refusal(gate.access) is None
        self.excused: list[Vouch] = []

    def programs(self, rule: Rule) -> list[str]:
        """Return the programs that a rule may decide, apart from its allowlist, the plainest first."""
        asked = self.question.words[:1]
        if self.gate.hook and _named(rule):
            return _named(rule)
        if self.listed:
            first = {*asked, *_named(rule)}
            programs = sorted(self.listed, key=lambda name: (name not in first, name not in _EVERYDAY))
            return [name for name in programs if all(_may_hold(each, name) for each in rule.when)]
        named = (name for _, op, value in rule.when if op in (*NAME_OPERATORS, "eq") for name in list_entries(value))
        return list(dict.fromkeys((*asked, *named, *_EVERYDAY, _ANY_OTHER)))

    def _takes_every_call(self, earlier: Rule, rule: Rule, words: Words) -> bool:
        """Whether each call of `rule` that starts with the words meets `earlier`, or fares no worse by it."""
        if len(earlier.when) != 1 or earlier.when[0].key != "command" or self.gate.evaluator.may_turn_down(earlier):
            return False
        _, op, value = earlier.when[0]
        # A hook gives the rules one command at a time, by its real words, so there nothing dodges a list.
        no_stricter = self.gate.hook is not None or not is_wider(rule.action, earlier.action)
        if op in NAME_OPERATORS:
            # Without the tool's own list, a `command` such as "git push a/b" gets past a list of names.
            return (no_stricter or bool(self.listed)) and base_name(words[0]) in listed_names(value)
        if op != "command_prefix_allowlist" or not allowlist_of(value).covering(words):
            return False
        # One more argument such as ";" keeps a call off every allowlist, and "ls && git push" off one that lacks ls.
        own = _allowlist(rule)
        return no_stricter or bool(own and all(map(allowlist_of(value).covering, own.entries)))

    def entries(self, position: int) -> list[Words] | None:
        """Return the entries of a rule's allowlist, or None if it has none."""
        allowlist = _allowlist(self.gate.options[position].rule)
        # A call's program is cut to its base name first, so an entry with an absolute path covers nothing.
        return [words for words in allowlist.entries if allowlist.covering(words)] if allowlist else None

    def admits(self, words: Words, position: int) -> bool:
        """Whether this rule may decide a command that starts with the words, and the tool may run it."""
        rule, earlier_rules = self.gate.options[position].rule, self.gate.options[:position]
        if self.gate.hook and words[0] in TRANSPARENT_WRAPPERS:  # The command inside is judged in its place.
            return False
        is_taken = (self._takes_every_call(earlier, rule, words) for _, earlier in earlier_rules)
        return not program_refusal(self.gate.access, words[0]) and not any(is_taken)

    def _opening(self, words: Words, position: int) -> PossibleRoute | None:
        if not self.admits(words, position):
            return None
        rule = self.gate.options[position].rule
        vouch = self.vouches.for_command(words)
        examples, unshown = ways_to(self.question, words, vouch, self.takes_lines)
        if vouch and self._rests_on_a_vouch(words, unshown):
            self.excused.append(vouch)
        if self.question.untracked and unshown and not unshown.only_tracked:
            # A way that shows only what git holds must not hide that there may be a better one.
            examples = [way for way in examples if not way.only_tracked]
        for way in examples:
            if passed := self.gate.first_to_pass(_calls(way, rule, self.gate)):
                is_denied = vouch and not vouched_effect(self.question, vouch) and self._could_be_vouched()
                false_vouch = vouch if is_denied else None
                return PossibleRoute(
                    passed.position, way.means, passed.call, words, way.doubt, way.only_tracked, false_vouch
                )
        return unshown and PossibleRoute(position, unshown.means, None, words, unshown.doubt, unshown.only_tracked)

    def _could_be_vouched(self) -> bool:
        """A vouch has no word for staging, nor for running one particular command."""
        return self.question.operation in ("read", "write", "network", "run") and not self.question.words

    def _rests_on_a_vouch(self, words: Words, vouched: Way | None) -> bool:
        catalogued = ways_to(self.question, words, None, self.takes_lines).unshown
        if catalogued is None or vouched is None:
            return catalogued is not None
        return vouched.only_tracked and not catalogued.only_tracked

    def _opening_of_any(self, words: Words, position: int) -> PossibleRoute | None:
        """The words also admit each longer command that is vouched to do more."""
        starts = (words, *self.vouches.longer_commands(words))
        found = _plainest(filter(None, (self._opening(each, position) for each in starts)))
        return found[0]._replace(words=words) if found else None

    def openings(self, position: int) -> list[PossibleRoute]:
        """Return a route for each entry of an allowlist. Any other rule admits so much that its plainest will do."""
        rule = self.gate.options[position].rule
        entries = self.entries(position)
        starts = dict.fromkeys([(name,) for name in self.programs(rule)] if entries is None else entries)
        found = filter(None, (self._opening_of_any(words, position) for words in starts))
        routes = _plainest(found) if entries is None else list(found)
        # Under a hook, a line that uses variables loses the allowlist, but a grant or a rule that asks still takes it.
        takes_variables = self.gate.hook and (not rule.when or rule.action == "approve")
        if takes_variables and all(each.only_tracked for each in routes):
            doubt = "a line can use variables, and one such as PATH makes any program run other code"
            routes.insert(0, PossibleRoute(position, "command", doubt=doubt))
        return routes


def accepted_commands(gate: Gate) -> list[PossibleRoute]:
    """Return a command of any effect that the gate lets through; or none, if it is proved that there is none."""
    shell, doubtful = Shell(gate, Question("run"), Vouches()), []
    for position, _ in gate.possible():
        rule, entries = gate.options[position].rule, shell.entries(position)
        starts = [(name,) for name in shell.programs(rule)] if entries is None else entries
        admitted = [words for words in starts if shell.admits(words, position)]
        if passed := gate.first_to_pass(call for words in admitted for call in _calls(Way(words), rule, gate)):
            return [PossibleRoute(passed.position, "command", passed.call)]
        doubtful += [PossibleRoute(position, "command", doubt=NO_EXAMPLE)] if admitted else []
    return doubtful[:1]


def command_openings(gate: Gate, question: Question, vouches: Vouches) -> CommandOpenings:
    """Return the routes of one call through the shell tool."""
    shell = Shell(gate, question, vouches)
    return CommandOpenings([each for position in gate.positions for each in shell.openings(position)], shell.excused)
