"""Judging a shell line, which Claude Code always hands to a shell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.model.policy import NAME_OPERATORS, Call, Condition, Rule, list_entries
from contenox_render.shell.plain import plain_words
from contenox_render.targets.contenox.axes import SHELL_TOOL
from contenox_render.targets.contenox.engine.conditions import Arguments, all_hold
from contenox_render.targets.contenox.engine.evaluator import Decision
from contenox_render.targets.contenox.engine.shell_call import NO, YES
from contenox_render.targets.portable_policy import PortablePolicy, Ruling, strictest

# The runtime calls no word with a backslash, a tilde or a brace literal. In these places, no shell expands one.
_ONLY_LITERAL_WORDS = (
    r"""(?>(?:[^\\'"*?\[{}~$`#]|\\.|'[^']*+'|"(?>(?:[^"\\$`]|\\.)*)"|(?<=[\w^}])~|(?<=@)\{[\w-]++\})*)"""
)
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class _Line(NamedTuple):
    words: list[str] | None
    """Only of one simple command whose words are all literal."""
    is_parsed: bool = True


def _read(line: str) -> _Line:
    if words := plain_words(line):
        return _Line(words)
    from contenox_render.shell.parse import parse  # A plain command does without the parser.

    script = parse(line)
    if script.doubt or script.obstacle or len(script.commands) != 1:
        return _Line(None, script.parsed)
    found = script.commands[0].words
    words = [word.text or "" for word in found]
    is_literal = all(word.literal for word in found) or (found[0].literal and re.fullmatch(_ONLY_LITERAL_WORDS, line))
    # The evaluator would split a program's name at its blanks, where the shell does not.
    return _Line(words if is_literal and words[0].split() == words[:1] else None)


def _shell_rules(policy: PortablePolicy) -> Iterator[tuple[int, Rule]]:
    return ((number, rule) for number, rule in enumerate(policy.evaluator.policy.rules) if rule.covers(*SHELL_TOOL))


def _words_miss_a_name(policy: PortablePolicy, whole: Call, split: Call) -> bool:
    """Whether the line runs a listed program that its words do not show, as `sh -c 'shred x'` does."""
    in_line, in_words = Arguments(whole.args), Arguments(split.args)
    lists = (each for _, rule in _shell_rules(policy) for each in rule.when if each.op in NAME_OPERATORS)
    met = (each for each in lists if all_hold([each._replace(key="command")], in_line) != NO)
    entries = ([Condition("command", each.op, name)] for each in met for name in list_entries(each.value))
    return any(all_hold(entry, in_line) != NO and all_hold(entry, in_words) != YES for entry in entries)


def _substitution_rulings(policy: PortablePolicy, line: str) -> Iterator[Ruling]:
    """That rule is keyed on `args`, so a whole line would never meet it by itself."""
    arguments = Arguments({"command": line, "args": [""], "shell": True})
    for number, rule in _shell_rules(policy):
        if any(each.op == "no_command_substitution" for each in rule.when):
            truth = all_hold(rule.when, arguments)
            if truth != NO:
                yield policy.ruling(Decision(rule.action, number, truth.certain))


def _call_rulings(policy: PortablePolicy, call: Call) -> Iterator[Ruling]:
    decision = policy.evaluator.decide(call)
    yield policy.ruling(decision)
    rule = policy.evaluator.rule(decision)
    if policy.has_trusted_binaries and rule and any(each.op == "command_prefix_allowlist" for each in rule.when):
        yield Ruling("approve", "only contenox can check the program against trusted_binaries")


def judge_line(policy: PortablePolicy, line: str) -> Ruling:
    words, is_parsed = _read(line)
    whole = Call(*SHELL_TOOL, {"command": line, "shell": True})
    calls = [whole]
    if words:
        split = Call(*SHELL_TOOL, {"command": words[0], "args": words[1:]})
        calls = [whole, split] if _words_miss_a_name(policy, whole, split) else [split]
    rulings = [ruling for call in calls for ruling in _call_rulings(policy, call)]
    # A shell runs what comes before a syntax error, and the evaluator sees no command in such a line.
    unread = [] if is_parsed else [Ruling("approve", "the line cannot be parsed")]
    # contenox's parser takes a carriage return for a blank, so a `#` after it hides what bash would run.
    if re.search(_CONTROL_CHARACTER, line):
        unread.append(Ruling("approve", "the line holds a control character"))
    return strictest(*rulings, *_substitution_rulings(policy, line), *unread)
