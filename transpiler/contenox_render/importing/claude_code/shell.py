"""Translate Claude Code's rules on commands into the shell grant, its lists and standing denies."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from contenox_render.edit.grants import prefix_condition
from contenox_render.engine.glob import glob_matcher
from contenox_render.importing.claude_code import ledger as built_ins
from contenox_render.importing.claude_code.command_denies import CommandDeny, command_deny
from contenox_render.importing.claude_code.command_rules import (
    Prefix,
    Start,
    Stop,
    StopIndex,
    Words,
    prefix_for,
    reads_files,
    shows_tracked_files,
    stop_for,
    subcommands,
    why_dead,
)
from contenox_render.importing.claude_code.files import PathDenies
from contenox_render.importing.claude_code.ledger import Ledger, Meant, in_words, strictest
from contenox_render.importing.claude_code.path_rules import any_of
from contenox_render.importing.draft import DraftEnvelope, DraftGrant, ImportResult, Standing
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.braces import expand_braces
from contenox_render.model.credentials import holds_credential
from contenox_render.model.policy import PARTICIPLES, Action, Condition
from contenox_render.model.text import listing
from contenox_render.shell.catalogue import catalogue, program_for

_LISTS: dict[Action, str] = {"deny": "blacklist", "approve": "ask_always"}
_POWERSHELL = ("pwsh *", "powershell *", "powershell.exe *")
_EVERYDAY_WORDS = (".", "build", "test", "tests", "lint", "check", "dev", "start", "main", "src")


def _program(entry: Words) -> str:
    return posixpath.basename(entry[0])


def _rules_by_program(prefixes: Iterable[Words]) -> list[Standing]:
    """One standing rule for each program, on all of its prefixes."""
    by_program: dict[str, list[str]] = {}
    for words in prefixes:
        by_program.setdefault(_program(words), []).append(" ".join(words))
    return [Standing(*SHELL_TOOL, prefix_condition(texts)) for texts in by_program.values()]


def _stops(ledger: Ledger) -> Iterator[tuple[Meant, Stop]]:
    for rule in ledger.on(*built_ins.SHELL_TOOLS):
        if rule.spec and (why := why_dead(rule.spec)):
            ledger.mark_dead(rule.written, why)
        if rule.restricts and rule.spec is None and rule.tool == "Monitor":
            ledger.settle(rule, "carried", "contenox has no such tool")
        elif rule.restricts:
            specs = [rule.spec] if rule.spec else _POWERSHELL if rule.tool == "PowerShell" else ["*"]
            # `*git push*` can only be asked about in general, but where it starts a command it can be denied.
            inner = re.fullmatch(r"\* ?(([\w.-]+) .*)", rule.spec or "") if rule.action == "deny" else None
            stops = map(stop_for, [*specs, inner[1]] if inner and program_for([inner[2]]) else specs)
            yield from ((rule, Stop(s.head, s.is_open) if holds_credential(s.program) else s) for s in stops)


class _Obstacles(NamedTuple):
    """What keeps an entry off the allowlist."""

    starts: list[Start]
    """Of the denies and asks on commands."""
    path_deny: Meant | None


class _Shell:
    def __init__(self, ledger: Ledger, draft: DraftEnvelope, paths: PathDenies) -> None:
        self.ledger, self.draft, self.paths = ledger, draft, paths
        self.stops = list(_stops(ledger))
        self.allows = [r for r in ledger.on(*built_ins.SHELL_TOOLS) if not r.restricts and not why_dead(r.spec or "")]
        self.allows_all = any(rule[2:] == ("Bash", None) for rule in self.allows)
        unlistable = (s for rule, s in self.stops if not s.program or (s.program_glob and rule.action != "deny"))
        path_deny = next(iter(paths.reading or paths.writing), None)
        self.against_all = _Obstacles([stop.start for stop in unlistable], path_deny)
        """The rules that no list could enforce under a grant of allow."""
        loosest: Action = "allow" if self.allows_all and not any(self.against_all) else ledger.asking
        self.grant = DraftGrant(strictest([loosest, *(r.action for r, _ in self.stops if r[2:] == ("Bash", None))]))
        words = {*_EVERYDAY_WORDS, *(word for each in catalogue() for word in each[1:])}
        words |= {word for rule in self.allows for word in re.findall(r"[\w.-]+", rule.spec or "")}
        self.everyday_words = "\n".join(words)
        self.denies = self._narrow_denies()
        self.listed = self._listed_programs()
        """The programs for `blacklist` and `ask_always`, each with its action."""
        self.denied_prefixes = self._denied_prefixes()
        self.index = StopIndex(stop for _, stop in self.stops)
        self.first_rules = {stop.start: rule for rule, stop in reversed(self.stops)}
        self.whole = {(stop.program, rule.action) for rule, stop in self.stops if stop.is_whole}
        self.can_deny_operands = self._can_deny_operands()
        self.entries: dict[Words, None] = {}
        self.costs: dict[Start | str, list[Meant]] = {}
        """The allows that were lost to the stops with this start, or to the listing of this program."""

    def _is_rare(self, glob: str) -> bool:
        """A deny on arguments applies to every command, so it must not match ordinary ones such as `build`."""
        longest = max(re.findall(r"[\w.-]+", glob) or [""], key=len) if not re.search(r"[{\[]", glob) else ""
        return longest not in self.everyday_words or not any(map(glob_matcher(glob), self.everyday_words.split("\n")))

    def _narrow_denies(self) -> dict[Stop, CommandDeny]:
        """The denies that standing rules can cover. A program that is blacklisted anyway needs none."""
        stops = [stop for rule, stop in self.stops if rule.action == "deny" and self.grant.action != "deny"]
        found = {stop: command_deny(stop, self._is_rare) for stop in stops}
        blacklisted = {stop.program for stop, deny in found.items() if deny is None}
        # Claude Code also denies `rm` of a file that may not be edited, which only the blacklist can do here.
        blacklisted |= built_ins.CHECKED_WRITERS if self.paths.writing else set()
        # Under a grant of allow the program must ask as well, and where nothing asks, that is the blacklist.
        if self.grant.action == "allow" and self.ledger.asking == "deny":
            return {}
        return {stop: deny for stop, deny in found.items() if deny is not None and stop.program not in blacklisted}

    def _denied_prefixes(self) -> dict[Words, Start]:
        return {prefix: stop.start for stop, deny in self.denies.items() for prefix in deny.prefixes}

    def _is_narrow(self, rule: Meant, stop: Stop) -> bool:
        return rule.action == "deny" and stop in self.denies

    def _listed_programs(self) -> dict[str, Action]:
        listed: dict[str, Action] = {}
        for rule, stop in self.stops if self.grant.action != "deny" else ():
            # A standing deny misses a call whose words hold ; | & > or <, so such a call must at least ask.
            action: Action = "approve" if self._is_narrow(rule, stop) else rule.action
            if stop.program and (stop.is_whole or action != self.grant.action):
                listed[stop.program] = strictest([action, listed.get(stop.program, "allow")])
        if listed and self.grant.action == "allow":
            listed |= {wrapper: self.ledger.asking for wrapper in built_ins.SEEN_THROUGH if wrapper not in listed}
        return listed

    def _can_deny_operands(self) -> bool:
        """Whether a standing rule can deny every command that names an unreadable file."""
        globs = self.paths.unreadable
        names = (posixpath.basename(each.removesuffix("/**")) for glob in globs for each in expand_braces(glob))
        is_vague = any("*" in name and "." not in name for name in names)
        return bool(globs) and not is_vague and all(map(self._is_rare, any_of(globs)))

    def _path_deny_bypassed_by(self, entry: Words) -> Meant | None:
        program = _program(entry)
        if program in built_ins.SEEN_THROUGH or program in built_ins.CHECKED_WRITERS:
            return next(iter(self.paths.reading or self.paths.writing), None)
        is_checked = program in built_ins.CHECKED_LISTERS and not self.can_deny_operands
        return self.paths.reading[0] if self.paths.reading and (is_checked or reads_files(entry)) else None

    def _obstacles(self, entry: Words) -> _Obstacles | None:
        """The denies and asks that an allowlist entry would bypass, or that leave it nothing to allow."""
        program = _program(entry)
        # An entry may not overlap even a standing deny: that misses a chain such as `git log && git push`.
        starts = list(self.index.starts if program in built_ins.SEEN_THROUGH else self.index.overlapping(entry))
        prefixes = ((program, *entry[1:length]) for length in range(2, len(entry) + 1))
        starts += filter(None, map(self.denied_prefixes.get, prefixes))
        found = _Obstacles(list(dict.fromkeys(starts)), self._path_deny_bypassed_by(entry))
        return found if any(found) else None

    def _keep_subcommands(self, entry: Words) -> list[Words]:
        kept = [words for words in subcommands(entry) if not self._obstacles(words)]
        self.entries |= dict.fromkeys(kept)
        return kept

    def _charge(self, rule: Meant, causes: Iterable[Start | str]) -> None:
        for cause in causes:
            self.costs.setdefault(cause, []).append(rule)

    def _drop(self, rule: Meant, obstacles: _Obstacles, kept: Sequence[Words]) -> None:
        self._charge(rule, obstacles.starts)
        if obstacles.starts:
            why = f"it would bypass {in_words([self.first_rules[obstacles.starts[0]]])}"
        else:
            why = f"with a file as its argument, it would bypass {in_words(filter(None, [obstacles.path_deny]))}"
        instead = f"; allowed instead: {listing(map(' '.join, kept), most=3)}" if kept else ""
        self.ledger.settle(rule, "dropped", why + instead)

    def _allow_all(self, rule: Meant) -> None:
        kept = [words for program in self.listed for words in self._keep_subcommands((program,))]
        self._charge(rule, (stop.start for _, stop in self.stops if stop.program in self.listed and not stop.is_whole))
        if self.grant.action != "allow":
            self._drop(rule, self.against_all, kept)
        elif self.listed:
            self.ledger.settle(rule, "stricter", "commands are allowed, except the listed programs and wrappers")
        else:
            self.ledger.settle(rule, "carried", "every command is allowed")

    def _allow_prefix(self, rule: Meant, prefix: Prefix) -> None:
        program = _program(prefix.words)
        if self.grant.action == "allow" and program not in self.listed:
            self.ledger.settle(rule, "carried", "the grant allows it")
        elif program in built_ins.ASKS_DESPITE_A_PREFIX | built_ins.LOOKED_PAST:
            self.ledger.settle(rule, "dropped", "it would run anything here, where Claude Code checks what it runs")
        elif obstacles := self._obstacles(prefix.words):
            self._drop(rule, obstacles, self._keep_subcommands(prefix.words))
        else:
            self.entries[prefix.words] = None
            if prefix.is_whole:
                is_leaky = self.paths.reading and shows_tracked_files(prefix.words)
                leak = "; as in Claude Code, it can show a denied file that git tracks" if is_leaky else ""
                self.ledger.settle(rule, "carried", f"it is allowlisted{leak}")
            else:
                self.ledger.settle(rule, "stricter", "an allowlist entry ends at a whole word")

    def _allow_line(self, rule: Meant, line: str, why_not: str) -> None:
        """An allow that cannot be an entry is still carried if a broader one covers it."""
        words = line.partition("*")[0].split(" ")[: -1 if "*" in line else None]
        is_plain = words and not re.search(r"[;&|<>$`'\"\\()=]", line)
        is_granted = self.grant.action == "allow" and is_plain and posixpath.basename(words[0]) not in self.listed
        if is_granted or (is_plain and any(tuple(words[: at + 1]) in self.entries for at in range(len(words)))):
            self.ledger.settle(rule, "carried", "a broader allow covers it")
        else:
            self.ledger.settle(rule, "dropped", why_not)

    def _allow(self) -> None:
        lines = []
        for rule in self.allows:
            if rule.tool != "Bash":
                self.ledger.settle(rule, "dropped", "contenox has no such tool")
            elif rule.spec is None:
                self._allow_all(rule)
            elif isinstance(prefix := prefix_for(rule.spec), Prefix):
                self._allow_prefix(rule, prefix)
            else:
                lines.append((rule, rule.spec, prefix))
        for words in (tuple(command.split()) for command in built_ins.UNASKED_COMMANDS):
            sees_files = words[0] in built_ins.CHECKED_LISTERS or shows_tracked_files(words)
            if not self._obstacles(words) and not (self.paths.reading and sees_files):
                self.entries[words] = None
        for line in lines:
            self._allow_line(*line)
        for rule in filter(self.ledger.is_dropped, self.allows):
            # With its program on the blacklist, it is not even asked about.
            program = stop_for(rule.spec or "").program
            self._charge(rule, [program] if self.listed.get(program) == "deny" else [])

    @cached_property
    def _costs_in_words(self) -> dict[Start | str, str]:
        """Valid once every allow is settled."""
        return {cause: f"; it costs {in_words(allows)}" for cause, allows in self.costs.items()}

    @cached_property
    def _allowlisted_programs(self) -> set[str]:
        """Valid once every allow is settled."""
        return set(map(_program, self.entries))

    def _settle_narrow_deny(self, rule: Meant, deny: CommandDeny, cost: str) -> None:
        denied = [" ".join(prefix) for prefix in deny.prefixes]
        denied += [f"any command with an argument like {deny.argument_glob}"] if deny.argument_glob else []
        if not denied:
            self.ledger.settle(rule, "stricter", f"it spans several commands, so such a line asks{cost}")
            return
        rest = ", and other endings of the last word ask" if deny.misses_longer_words else ""
        fate: ImportResult = "carried" if deny.is_exact and not cost else "stricter"
        self.ledger.settle(rule, fate, f"always_deny has {listing(denied, most=4)}{rest}{cost}")

    def _settle_stop(self, rule: Meant, stop: Stop) -> None:
        costs = self._costs_in_words
        cost = costs.get(stop.start) or (costs.get(stop.program, "") if rule.action == "deny" else "")
        action = self.listed.get(stop.program, self.grant.action)
        if self._is_narrow(rule, stop):
            self._settle_narrow_deny(rule, self.denies[stop], cost)
        elif stop.program_glob and rule.action == "deny" and action != self.grant.action:
            self.ledger.settle(rule, "carried" if stop.is_whole else "stricter", f"{stop.program}* is denied{cost}")
        elif stop.program in self.listed and (stop.program, action) in self.whole:
            self.ledger.settle(rule, "carried", f"{stop.program} is in {_LISTS[action]}")
        elif stop.program in self.listed:
            kept = stop.program in self._allowlisted_programs
            why = f"all of {stop.program} is {PARTICIPLES[action]}{', but for its allowed subcommands' * kept}"
            self.ledger.settle(rule, "stricter", why + cost)
        elif action == rule.action and rule[2:] == ("Bash", None):
            self.ledger.settle(rule, "carried", f"every command is {PARTICIPLES[action]}")
        elif action == rule.action:
            why = f"it is {PARTICIPLES[action]}, as is whatever is not allowlisted"
            self.ledger.settle(rule, "stricter" if cost else "carried", why + cost)
        elif action == "deny":
            self.ledger.settle(rule, "carried", "every command is denied")
        else:
            why = "it can match any command, so every command asks"
            self.ledger.settle(rule, "stricter", why + cost)

    def _fill_lists(self) -> None:
        for action, key in _LISTS.items():
            self.grant.extend(key, [program for program, each in self.listed.items() if each == action])
        shortest = [e for e in self.entries if not any(e[:length] in self.entries for length in range(1, len(e)))]
        needed = [entry for entry in shortest if self.grant.action != "allow" or _program(entry) in self.listed]
        exceptions = dict.fromkeys(entry for entry in needed if self.listed.get(_program(entry)) == "deny")
        self.grant.extend("prefix_allowlist", [" ".join(entry) for entry in needed if entry not in exceptions])
        self.draft.always_allow += _rules_by_program(exceptions)
        if exceptions:
            programs = listing(dict.fromkeys(map(_program, exceptions)), most=8)
            self.draft.comments["always_allow"] = f"Tried before the blacklist, which has the rest of {programs}."
        if any(self.listed.get(_program(entry)) == "approve" for entry in needed):
            self.draft.comments["shell.ask_always"] = "Their allowlisted subcommands are meant to run unasked."
            self.draft.meant["shell.ask_always"] = "allowlist-beats-ask"

    def _denied_arguments(self) -> list[str]:
        """Globs for the arguments that no command may have."""
        globs = [deny.argument_glob for deny in self.denies.values() if deny.argument_glob]
        takes_files = self.can_deny_operands and {stop.program for stop in self.denies} & built_ins.CHECKED_WRITERS
        if self.paths.reading and (takes_files or self._allowlisted_programs & built_ins.CHECKED_LISTERS):
            globs += any_of(self.paths.unreadable)
        return globs

    def _add_standing_denies(self) -> None:
        named = [stop.program_glob for rule, stop in self.stops if stop.program_glob and rule.action == "deny"]
        conditions = [Condition("args", "glob", glob) for glob in self._denied_arguments()]
        if conditions and not self.draft.always_deny:
            self.draft.comments["always_deny"] = "A rule on args refuses every command that has such an argument."
        conditions += (Condition("command", "glob", glob) for glob in any_of(named) if self.grant.action != "deny")
        prefixes = self.denied_prefixes
        shortest = (each for each in prefixes if not any(each[:length] in prefixes for length in range(2, len(each))))
        self.draft.always_deny += (Standing(*SHELL_TOOL, condition) for condition in conditions)
        self.draft.always_deny += _rules_by_program(shortest)

    def translate(self) -> None:
        self._allow()
        for rule, stop in self.stops:
            self._settle_stop(rule, stop)
        self._fill_lists()
        self._add_standing_denies()
        self.draft.axes["shell"] = self.grant


def import_shell(ledger: Ledger, draft: DraftEnvelope, paths: PathDenies) -> None:
    """Add the rules on commands to the draft. `paths` are the denies that no command may bypass."""
    _Shell(ledger, draft, paths).translate()
