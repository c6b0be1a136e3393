"""Judge one simple command by a policy's shell rules, given the arguments that it will really get."""

from collections.abc import Iterator, Sequence

from contenox_render.engine.allowlist import Allowlist, allowlist_of
from contenox_render.engine.conditions import Arguments, all_hold, first_match
from contenox_render.engine.shell_call import NO, YES, ShellCall, Truth
from contenox_render.runtimes.hooks.requests import JUDGED_AS, Ruling, strictest
from contenox_render.runtimes.hooks.rules import READS_FILES, HookPolicy, HookRule, code
from contenox_render.shell.plain import base_name
from contenox_render.shell.wrappers import plain_spelling


class _Words(ShellCall):
    """A command whose words the shell has already told apart, so that a mark such as `;` in one is only text."""

    def __init__(self, words: Sequence[str], *, is_substitution: bool = False) -> None:
        super().__init__({})
        self._known, self._is_substitution = words, is_substitution

    def runs_any(self, names: frozenset[str]) -> Truth:
        return YES if base_name(self._known[0]) in names else NO

    def substitutes(self) -> Truth:
        return YES if self._is_substitution else NO

    def allowlisted(self, allowlist: Allowlist) -> Truth:
        return YES if allowlist.covering(self._known) else NO


def _arguments(words: Sequence[str], *, is_substitution: bool = False) -> Arguments:
    values = {"command": words[0], "args": list(words[1:]) or ([""] if is_substitution else [])}
    return Arguments(values, _Words(words, is_substitution=is_substitution))


def _has(rule: HookRule, operator: str) -> bool:
    return any(condition.op == operator for condition in rule.when)


class CommandJudge:
    """The shell rules of one policy."""

    def __init__(self, policy: HookPolicy) -> None:
        self.policy = policy
        self._rules = policy.rules_for(JUDGED_AS["run"])
        self._without_allowlist = [each for each in self._rules if each[1].action != "allow" or not each[1].when]

    def by_grant(self, subject: str) -> Ruling:
        """Return the shell's own grant: what holds for a command that no list names."""
        return self.policy.ruling(next((index for index, rule in self._rules if not rule.when), None), subject)

    def by_words(self, words: Sequence[str], fixed: int, lost_because: str = "") -> Ruling:
        """Return the ruling on a command. Only its first `fixed` words can put it on the allowlist."""
        index, _ = first_match(self._rules, _arguments(words))
        ruling = self._ruling(index, words)
        if index is not None and ruling.action == "allow" and self.policy.rules[index].when:
            if self.policy.has_trusted_binaries and _has(self.policy.rules[index], "command_prefix_allowlist"):
                ruling = Ruling("approve", f"only contenox can check {code(words[0])} against trusted_binaries")
            if not lost_because and fixed < len(words):
                earlier, _ = first_match(self._rules, _arguments(words[:fixed]))
                is_covered = self._ruling(earlier, words).action == "allow"
                lost_because = "" if is_covered else f"{code(words[fixed])} is filled in when the line runs"
            if lost_because:
                unlisted = self._ruling(first_match(self._without_allowlist, _arguments(words))[0], words)
                why = f"{unlisted.why}: {lost_because}, so the allowlist does not apply"
                ruling = strictest(ruling, unlisted._replace(why=why))
        return strictest(ruling, *self.by_name(words), *self._by_allowed_commands(words[0]))

    def by_name(self, words: Sequence[str]) -> Iterator[Ruling]:
        """Yield the denies and asks that name a command, however its program is spelt."""
        plain = plain_spelling(words)
        for spelling in (words, plain) if plain != list(words) else (words,):
            index, _ = first_match(self._rules, _arguments(spelling))
            if index is not None and (rule := self.policy.rules[index]).when and rule.action != "allow":
                yield self._ruling(index, spelling)
        denied = self.policy.denied_commands
        if denied and not {words[0], base_name(words[0]), plain[0]}.isdisjoint(denied.value):
            yield denied.ruling("deny", code(words[0]))

    def by_substitution(self, words: Sequence[str]) -> Iterator[Ruling]:
        """Yield what the policy says of a substitution in this command, if it says anything."""
        rules = [each for each in self._rules if _has(each[1], "no_command_substitution")]
        index, _ = first_match(rules, _arguments(words or [""], is_substitution=True))
        if index is not None:
            yield self.policy.ruling(index, "a substitution such as $(...)")

    def by_added_words(self, words: Sequence[str]) -> Iterator[Ruling]:
        """Yield an ask if a rule denies this program, or asks about it, for words that `xargs` could add."""
        plain = plain_spelling(words)
        # A rule on an option such as `--hard` names no program. Where any command may run, it is not meant for `grep`.
        only_reads = self.policy.effect_of(words) <= READS_FILES and self.by_grant("").action == "allow"
        for index, rule in self._rules:
            if only_reads and all(each.op == "eq" and each.value.startswith("-") for each in rule.when):
                continue
            on_words = [each for each in rule.when if each.op == "command_prefix_allowlist" or each.key == "args"]
            if rule.action == "allow" or not on_words or _has(rule, "no_command_substitution"):
                continue
            lists = (allowlist_of(each.value) for each in on_words if each.op == "command_prefix_allowlist")
            others = [each for each in rule.when if each not in on_words]
            if all(each.for_program(plain) for each in lists) and all_hold(others, _arguments(plain)).holds:
                why = f"`xargs` could give {code(words[0])} words that a rule names ({rule.key}, {rule.place})"
                yield Ruling("approve", why, rule.place, index)

    def _by_allowed_commands(self, program: str) -> Iterator[Ruling]:
        allowed = self.policy.allowed_commands
        if allowed and program not in allowed.value:
            yield allowed.ruling("approve", f"{code(program)}, which is not listed,")

    def _ruling(self, index: int | None, words: Sequence[str]) -> Ruling:
        program = base_name(words[0])
        is_named = index is not None and program in self.policy.rules[index].entry_places
        return self.policy.ruling(index, code(program if is_named else " ".join(words[:50])), program)
